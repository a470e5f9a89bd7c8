"""Things that training code does with Pillow. Prints what each one sees, as JSON.

A habit is a generator, so its record also shows how far it got before an exception.
"""

import copy
import hashlib
import io
import json
import pickle
import random
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFile, ImageFilter, ImageOps
from PIL.Image import open as bound_early
from torchvision import transforms as v1
from torchvision.transforms import functional, v2

from scripting import script

HABITS = {}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def habit(function):
    HABITS[function.__name__] = function
    return function


def photo(name="rgb.jpg"):
    return Image.open(io.BytesIO(Path(name).read_bytes()))


def attempt(action):
    try:
        return action()
    except Exception as error:
        return error


def describe(value):
    if isinstance(value, Image.Image):
        return [
            repr(type(value)),
            value.mode,
            value.size,
            repr(value.info),
            describe(value.tobytes()),
        ]
    if isinstance(value, torch.Tensor):
        layout = f"{type(value)} {value.dtype} {value.shape} {value.stride()}"
        return [layout, describe(value.double().numpy())]
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, value.flags.writeable, describe(value.tobytes())]
    if isinstance(value, bytes):
        return hashlib.sha1(value).hexdigest()
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    return re.sub(r"0x[0-9a-fA-F]+", "0x", repr(value))


@habit
def torchvision_folder():
    with open("rgb.jpg", "rb") as file:
        image = Image.open(file).convert("RGB")
    steps = [v1.RandomResizedCrop(64), v1.RandomHorizontalFlip(), v1.ToTensor()]
    yield v1.Compose([*steps, v1.Normalize(MEAN, STD)])(image)


@habit
def load_then_close():
    with io.BytesIO(Path("progressive.jpg").read_bytes()) as stream:
        image = bound_early(stream)
        image.load()
    yield image.fp, image.tile, image.format, image.getbands(), dict(image.getexif())
    yield image.convert("RGB").resize((50, 40), Image.BICUBIC)


@habit
def file_is_replaced_after_loading():
    Path("scratch.jpg").write_bytes(Path("rgb.jpg").read_bytes())
    with Image.open("scratch.jpg") as image:
        file = image.fp
        image.load()
        yield file.closed
    Path("scratch.jpg").write_bytes(b"gone")
    yield image


@habit
def many_crops_of_one_image():
    image = photo().convert("RGB")
    jitter = [v1.ColorJitter(0.4, 0.4), v1.RandomGrayscale(), v1.GaussianBlur(3)]
    for size in (96, 96, 32, 32):
        crop = v1.RandomResizedCrop(size, interpolation=v1.InterpolationMode.BICUBIC)
        yield v1.Compose([crop, *jitter, v1.ToTensor(), v1.Normalize(MEAN, STD)])(image)


@habit
def torchvision_augmentation():
    for T in (v1, v2):
        steps = [T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomGrayscale(0.5), T.RandomSolarize(99)]
        steps += [T.RandAugment(), T.TrivialAugmentWide(interpolation=2, fill=9), T.Pad(2, 7)]
        steps += [T.RandomRotation(30, 3, expand=True), T.RandomAffine(9, shear=9)]
        for name in ("rgb.jpg", "gray.jpg") * 3:
            yield [step(photo(name)) for step in steps]
            yield T.Compose([T.RandomResizedCrop(40), *steps, T.PILToTensor()])(photo(name))
    yield script(v1.Grayscale(3))(torch.ones(3, 2, 2))


@habit
def augmentation_by_hand():
    shear, calls = (1, 0.3, 0, 0, 1, 0), []
    actions = [
        ImageOps.autocontrast,
        ImageOps.equalize,
        ImageOps.invert,
        lambda image: ImageOps.autocontrast(image, 5),
        lambda image: ImageOps.equalize(image=image),
        lambda image: ImageOps.posterize(image, 0),
        lambda image: ImageOps.expand(image, (1, 2), "teal"),
        lambda image: ImageOps.expand(image, -3),
        lambda image: ImageOps.expand(image, (1, 2, 3)),
        lambda image: image.point(lambda value: calls.append(value) or value * 1.5),
        lambda image: image.point(lambda value: 255 // value),
        lambda image: image.point(lambda value: value // 2),
        lambda image: image.point([7] * 256),
        lambda image: image.transform((50, 60), Image.AFFINE, shear, 3, fillcolor=(1, 2, 3)),
        lambda image: image.transform((50, 60), Image.AFFINE, shear, fillcolor=300),
        lambda image: image.transform((50, 60), Image.AFFINE, shear, Image.LANCZOS),
        lambda image: image.transform((50, 60), Image.AFFINE, ("1", *shear[1:])),
        lambda image: image.transform((0, 60), Image.AFFINE, shear),
        lambda image: image.rotate(33, 2, True, (4, 5), (6, 7), "red"),
        lambda image: image.filter(ImageFilter.GaussianBlur(1.3)),
        lambda image: image.filter(ImageFilter.GaussianBlur((1, 2))),
        lambda image: image.filter(ImageFilter.GaussianBlur(-1)),
        lambda image: ImageEnhance.Contrast(image).enhance("2"),
        lambda image: functional.adjust_hue(image, 0.6),
        lambda image: functional.adjust_hue(image, 0.1) is image,
    ]
    for name in ("rgb.jpg", "gray.jpg", "alpha.png", "a.webp", "cut.jpg"):
        yield [attempt(lambda act=act, name=name: act(photo(name))) for act in actions]
    yield len(calls)


@habit
def enhancers_are_objects():
    for name in ("Brightness", "Color", "Contrast", "Sharpness"):
        make, image = getattr(ImageEnhance, name), photo().convert("RGB")
        enhancer = make(image)
        yield enhancer.enhance(0.5), enhancer.enhance(factor=1), enhancer.image is image
        image.paste("red", (0, 0, 50, 50))
        yield enhancer.enhance(1.5), enhancer.degenerate
        yield sorted(vars(pickle.loads(pickle.dumps(make(photo().convert("RGB"))))))
        enhancer = make(photo())
        enhancer.degenerate = Image.new("RGB", enhancer.image.size, "blue")
        yield enhancer.enhance(0.5), make(photo("gray.jpg")).enhance(2)


@habit
def long_and_branching_chains():
    image = photo().resize((20, 20))
    access = (shared := ImageOps.equalize(image)).load()
    yield [shared.rotate(degrees) for degrees in (10, 20, 30)]
    access[0, 0] = (1, 2, 3)
    yield shared.rotate(5)
    for _ in range(150):
        image = image.rotate(1, Image.BILINEAR)
    yield image


@habit
def tiles():
    large = photo().convert("RGB").resize((192, 128))
    yield [functional.to_tensor(large.crop((x, 64, x + 64, 128))) for x in (0, 64, 128)]


@habit
def v2_pipelines():
    tail = [v2.ToImage(), v2.ToDtype(torch.bfloat16, scale=True), v2.Normalize(MEAN, STD)]
    transform = v2.Compose([v2.RandomResizedCrop(48), v2.RandomVerticalFlip(), *tail])
    yield transform(photo().convert("RGB"))
    yield transform(photo().convert("RGB"), 7)
    yield transform({"image": photo()})["image"]
    yield v2.Compose([v2.PILToTensor()])(photo("gray.jpg"))


@habit
def dispatch_by_class():
    image = photo().convert("RGB")
    yield type(image) is Image.Image, type(photo()).__name__, repr(image)
    yield v2.Pad(3, fill={Image.Image: 200, "others": 0})(image)


@habit
def copies_pickles_and_comparisons():
    for make in (photo, lambda: photo().crop((1, 2, 30, 40))):
        loaded = make()
        loaded.load()
        yield copy.deepcopy(loaded), copy.copy(make()), copy.deepcopy(make())
        yield sorted(
            key for key in vars(copy.deepcopy(loaded)) if "im" not in key and "feed" not in key
        )
        yield pickle.dumps(make()), pickle.loads(pickle.dumps(loaded))
        yield (
            make() == make(),
            make() == photo("gray.jpg"),
            make() == pickle.loads(pickle.dumps(make())),
        )


@habit
def changes_in_place():
    parent = photo().convert("RGB")
    child, clone = parent.crop((0, 0, 40, 40)), copy.deepcopy(parent)
    ImageDraw.Draw(parent).line((0, 0, 30, 30), "red")
    parent.info["note"] = 1
    yield parent, child, clone, parent.resize((20, 20))
    child.putalpha(9)
    yield child
    resized = parent.resize((70, 70))
    parent.paste("blue", (0, 0, 90, 90))
    yield resized


@habit
def pixel_access():
    image = photo()
    pixels = image.load()
    pixels[1, 1] = (1, 2, 3)
    yield pixels[5, 6], image.getpixel((1, 1)), image.crop((0, 0, 4, 4))
    yield attempt(lambda: pixels[9999, 0])
    closed = photo()
    pixels = closed.load()
    closed.close()
    yield pixels[3, 3]
    shrunk = photo()
    pixels = shrunk.load()
    shrunk.thumbnail((20, 20))
    yield pixels[100, 100]
    locked = photo().copy()
    locked.readonly = 1
    yield attempt(lambda: locked.load().__setitem__((0, 0), (1, 2, 3)))


@habit
def closed_images():
    image = photo()
    derived = image.convert("RGB")
    image.close()
    yield derived, attempt(image.load), attempt(lambda: image.resize((99, 99))), attempt(image.copy)
    with open("rgb.jpg", "rb") as file:
        unloaded = Image.open(file)
    yield attempt(lambda: unloaded.convert("RGB"))
    with Image.open("rgb.jpg") as unloaded:
        pass
    yield attempt(unloaded.load)


@habit
def ways_out():
    def image():
        return photo().resize((33, 21))

    yield np.asarray(image()), np.array(photo("gray.jpg")), image().tobytes("raw", "BGR")
    yield image().im.size, image().split(), image().histogram(), image().getextrema()
    yield image().filter(ImageFilter.BLUR), ImageEnhance.Color(image()).enhance(0.3)
    yield image().rotate(30), image().convert("HSV"), image().convert("P"), image().readonly
    square = Image.new("RGB", (40, 40))
    square.paste(image(), (2, 3))
    saved = io.BytesIO()
    photo().save(saved, "JPEG", quality="keep")
    yield square, saved.getvalue()


@habit
def order_of_operations():
    for name in ("palette.png", "alpha.png", "gray.jpg", "cmyk.jpg", "deep.png", "a.gif", "a.webp"):
        yield attempt(lambda name=name: photo(name).resize((40, 30), Image.BICUBIC).convert("RGB"))
        yield v1.Compose([v1.Resize(30), v1.ToTensor()])(photo(name).convert("RGB"))
    yield photo().resize((40, 30)).convert("L"), photo().convert("L").resize((40, 30))
    yield v1.Compose([v1.ToTensor(), v1.Normalize([0.5], [0.5])])(photo("gray.jpg"))


@habit
def exif_only_when_asked():
    yield photo("turned.jpg").convert("RGB")
    yield ImageOps.exif_transpose(photo("turned.jpg")).resize((20, 30))
    image = photo("turned.jpg")
    ImageOps.exif_transpose(image, in_place=True)
    yield image


@habit
def drafts_and_thumbnails():
    image = photo()
    image.draft("L", (40, 30))
    yield image.convert("RGB")
    for image in (photo(), photo().convert("RGB")):
        image.thumbnail((30, 30))
        yield image


@habit
def odd_arguments():
    for box in [
        (-5, -5, 20.5, 21.5),
        [1, 2, 3, 4],
        (5, 5, 5, 5),
        (9, 0, 3, 5),
        (1, 2, 3),
        None,
        "abcd",
    ]:
        yield attempt(lambda box=box: photo().crop(box))
    yield attempt(lambda: photo().crop(np.array([1, 2, 30, 40])))
    sizes = [(0, 5), (-1, 5), (5.0, 5), np.array([7, 9]), iter((7, 9)), (np.int64(4), True), 7]
    for size in [*sizes, (2**40, 1)]:
        yield attempt(lambda size=size: photo().resize(size))
    for options in [
        {"resample": 77},
        {"resample": 2.0},
        {"box": (0.5, 1.5, 60.25, 50)},
        {"box": (0, 0, 999, 9)},
        {"box": (4, 4, 4, 4)},
        {"reducing_gap": 2},
        {"reducing_gap": 0.5},
        {"colour": 1},
        *({"resample": each} for each in Image.Resampling),
    ]:
        yield attempt(lambda options=options: photo().resize((13, 11), **options))
    yield attempt(lambda: photo().transpose(9)), attempt(lambda: photo().convert("nope"))
    yield photo().convert(), photo().convert(mode="L"), photo().convert("L", (1, 0, 0, 0))
    yield attempt(lambda: photo().no_such_attribute), hasattr(photo().copy(), "n_frames")


@habit
def errors_in_tensor_steps():
    yield attempt(lambda: v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, (0, 0, 0))])(photo()))
    yield attempt(lambda: v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, STD)])(photo("gray.jpg")))
    yield attempt(lambda: v1.Compose([v1.ToTensor(), v1.ToTensor()])(photo()))
    yield attempt(lambda: v1.Compose([v1.ToTensor()])(photo("cut.jpg")))
    yield v1.Compose([])(3), attempt(lambda: v1.Compose([v1.ToTensor()])(None))


def stages_of_loading(data):
    image = Image.open(io.BytesIO(data))
    yield "opened"
    image = image.convert("RGB")
    yield "converted"
    image = image.crop((3, 2, 30, 12))
    yield "cropped"
    yield image


@habit
def truncated_files():
    data = Path("cut.jpg").read_bytes()
    yield attempt(lambda: photo("cut.jpg").resize((0, 0))), attempt(photo("cut.jpg").load)
    image = photo("cut.jpg")
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        tolerated = image.convert("RGB")
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
    yield tolerated
    yield from stages_of_loading(data)


@habit
def damaged_files():
    for path in sorted(Path("damaged").iterdir()):
        yield record(lambda path=path: stages_of_loading(path.read_bytes()))


@habit
def the_pixel_limit_is_read_at_each_call():
    image = photo().convert("RGB")
    early = image.crop((0, 0, 50, 50))
    before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 1000
    try:
        yield attempt(photo), attempt(lambda: image.crop((0, 0, 50, 50)))
        yield image.crop((0, 0, 40, 40)), early
    finally:
        Image.MAX_IMAGE_PIXELS = before


@habit
def streams_that_go_on():
    for name in ("rgb.jpg", "large.jpg"):
        stream = io.BytesIO(Path(name).read_bytes() + bytes(3_000_000))
        yield Image.open(stream).resize((9, 9)), stream.tell(), stream.closed


@habit
def kept_tensors_stay_intact():
    transform = v1.Compose([v1.RandomCrop(64), v1.ToTensor()])
    kept = [transform(photo()) for _ in range(6)]
    kept[0].mul_(2)
    yield kept


@habit
def threads():
    image = photo().convert("RGB")
    with ThreadPoolExecutor(4) as pool:
        yield list(pool.map(lambda n: np.array(image.resize((20 + n, 20))), range(16)))
        yield list(pool.map(lambda n: image.getpixel((n, n)), range(16)))


@habit
def cached_images():
    cache = [photo(name).resize((70, 66)) for name in ("rgb.jpg", "a.webp") * 8]
    for _ in range(2):
        yield [v1.Compose([v1.RandomCrop(64), v1.ToTensor()])(image) for image in cache]


@habit
def patched_and_hooked_transforms():
    transform = v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, STD)])
    yield transform(photo())
    with mock.patch.object(v1.Normalize, "forward", lambda self, x: x + torch.rand(1)):
        yield transform(photo()), transform(photo())
    calls = []
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: calls.append(1)):
        yield transform(photo()), calls


@habit
def compiled_transforms():
    for T in (v1, v2):
        transform = T.Compose([T.CenterCrop(4), T.Normalize(MEAN, STD)])
        compiled = torch.compile(transform, backend="eager", fullgraph=True)
        yield describe(attempt(lambda f=compiled: f(torch.ones(3, 8, 8))))[:11]


@habit
def torchscript():
    scripted = script(torch.nn.Sequential(v1.CenterCrop([4]), v1.Normalize(MEAN, STD)))
    yield scripted(functional.to_tensor(photo()))
    yield pickle.loads(pickle.dumps(functional.to_tensor)) is functional.to_tensor


@habit
def public_format_files():
    for path in sys.argv[1:]:
        yield record(lambda path=path: stages_of_loading(Path(path).read_bytes()))
        yield attempt(lambda path=path: np.array(Image.open(path).resize((80, 70))))


def record(run):
    seen = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            seen.extend(describe(value) for value in run())
        except Exception as error:
            seen.append(f"raised {describe(error)}")
    return [*seen, [str(warning.message) for warning in caught]]


def main():
    results = {}
    for name, run in HABITS.items():
        torch.manual_seed(0)
        random.seed(0)
        results[name] = [*record(run), torch.rand(1).item(), random.random()]
    print(json.dumps(results))


if __name__ == "__main__":
    main()
