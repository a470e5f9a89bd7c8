"""Views, Python steps, other formats, orientation and errors."""

import io
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps, PngImagePlugin
from timm.data import transforms as timm_transforms
from torchvision import transforms as v1
from torchvision.transforms import v2

import feedline as fl
from feedline import _core
from feedline.loader import pillow_match
from pictures import as_tensor, assert_identical, damage, encode, pillow_rgb, textured
from recipe_replay import make, program_of, python_steps, replay

IMAGE = textured(160, 120)
JPEG = encode(IMAGE)
NORMALIZE = v1.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.4))
CROP = [v1.RandomResizedCrop(24, (0.05, 0.3)), v1.RandomHorizontalFlip(), v1.ColorJitter(0.4, 0.4)]
TRAIN = v1.Compose([*CROP, v1.PILToTensor()])


def unchanged(value):
    return value


def test_no_transform_gives_rgb_bytes():
    program = program_of(None)
    for data in (JPEG, encode(IMAGE.convert("L")), encode(IMAGE, "WEBP")):
        assert_identical(make(program, data, 0)[0], as_tensor(pillow_rgb(data)))
    assert program.native.fixed_shape(0) is None
    assert (program.shape(0, 7, 5), program.dtypes) == ((3, 5, 7), [torch.uint8])


@pytest.mark.parametrize(
    ("steps", "fixed", "known"),
    [
        ([v1.Resize(30)], None, (3, 30, 40)),
        ([v1.Resize(30), v1.RandomCrop((8, 9)), v1.Grayscale()], [1, 8, 9], (1, 8, 9)),
        ([v1.RandomChoice([v1.Resize((8, 8)), v1.CenterCrop(8)])], [3, 8, 8], (3, 8, 8)),
        ([v1.RandomChoice([v1.Resize((8, 8)), v1.CenterCrop(9)])], None, None),
        ([v1.CenterCrop(8), v1.RandomApply([v1.Grayscale()])], None, None),
    ],
)
def test_a_shape_is_stated_only_where_it_is_certain(steps, fixed, known):
    program = program_of(v1.Compose([*steps, v1.ToTensor()]))
    assert (program.native.fixed_shape(0), program.shape(0, 160, 120)) == (fixed, known)


@pytest.mark.parametrize("subsampling", [0, 2])
def test_views_of_one_decode_equal_those_made_alone(subsampling):
    data = encode(IMAGE, subsampling=subsampling)
    outside = v1.Compose([v1.Pad(90), v1.RandomCrop(20), v1.RandomVerticalFlip(), v1.PILToTensor()])
    program = program_of(TRAIN, TRAIN, outside)
    for first in range(0, 60, 3):
        keys = range(first, first + 3)
        made = zip(make(program, data, *keys), program.run(data, "a.jpg", keys), strict=True)
        for view, (native, general) in enumerate(made):
            expected = as_tensor(replay(program, data, keys[view], view)[0])
            assert_identical(native, expected)
            assert_identical(general, expected)


def test_fast_views_share_a_reduced_decode_and_stay_close():
    data = encode(textured(60, 45).resize((640, 480)), quality=95)
    views = [v1.Compose([v1.RandomResizedCrop(s, (0.5, 1)), v1.PILToTensor()]) for s in (24, 64)]
    program = program_of(*views, precision="fast")
    exact = make(program_of(*views), data, 1, 2)
    general = program.run(data, "a.jpg", [1, 2])
    for view, made in enumerate(make(program, data, 1, 2)):
        assert 0 < (made.float() - exact[view]).abs().mean() < 4
        assert_identical(general[view], made)


@pytest.mark.parametrize("format", ["GIF", "BMP", "TIFF"])
def test_other_formats_are_declined_and_then_made_with_the_same_draws(format):
    data, program = encode(IMAGE, format), program_of(TRAIN)
    with pytest.raises(_core.Declined):
        make(program, data, 5)
    assert_identical(program.run(data, "a", [5])[0], as_tensor(replay(program, data, 5)[0]))
    assert program.size_of(data, "a") == IMAGE.size


@pytest.mark.parametrize("place", range(6))
def test_a_python_step_changes_no_native_draw(place):
    steps = [CROP[0], CROP[2], v1.RandomRotation(30), v1.ToTensor(), NORMALIZE]
    program = program_of(v1.Compose([*steps[:place], unchanged, *steps[place:]]))
    assert program.native is None
    assert program.dtypes == [torch.float32 if place < 4 else None]
    assert list(python_steps(program)) == ["unchanged", *(["Normalize"] if place == 4 else [])]
    expected = make(program_of(v1.Compose(steps)), JPEG, 3)[0]
    assert_identical(program.run(JPEG, "a.jpg", [3])[0], expected)


@pytest.mark.parametrize(
    ("steps", "reasons"),
    [
        ([v1.Resize(20)], {}),
        ([lambda i: i.convert("RGBA"), v1.Resize(20), v1.ToTensor()], {"lambda": "does not know"}),
        ([np.array, v1.ToTensor(), NORMALIZE], {"array": "does not know"}),
        ([unchanged, v1.RandomVerticalFlip(1)], {"unchanged": "", "RandomVerticalFlip": "copy"}),
        ([v1.FiveCrop(9), lambda crops: crops[3]], {"FiveCrop": "no native", "lambda": ""}),
        ([v1.RandomApply([v1.Lambda(unchanged)], 1)], {"RandomApply": "it holds unchanged"}),
        ([v1.RandomRotation((9, 9), expand=True)], {"RandomRotation": "expand"}),
        ([v1.functional.to_tensor, NORMALIZE], {"to_tensor": "", "Normalize": "none comes before"}),
        ([v1.Pad(-3)], {"Pad": "-3"}),
        ([v1.ToTensor(), NORMALIZE, v1.CenterCrop(130)], {}),
        ([v1.ToTensor(), v1.Resize(50)], {"Resize": "Put it before ToTensor"}),
        ([v1.ToTensor(), v1.ConvertImageDtype(torch.float64)], {"ConvertImageDtype": "float32"}),
        (
            [v2.ToImage(), v2.RandomResizedCrop(20, (2, 2), (1, 1)), v2.ToDtype(torch.float32)],
            {"RandomResizedCrop": "Put it before ToImage", "ToDtype": "cannot be fused"},
        ),
    ],
)
def test_what_is_not_native_gives_the_librarys_result_and_says_why(steps, reasons):
    transform = v1.Compose(steps)
    program = program_of(transform)
    found = {step.split()[0]: reason for step, reason in python_steps(program).items()}
    assert found.keys() == reasons.keys()
    assert all(words in found[step] for step, words in reasons.items())
    assert_identical(program.run(JPEG, "a.jpg", [0])[0], transform(pillow_rgb(JPEG)))


def test_a_python_step_gets_the_erased_tensor_in_torchvisions_layout():
    steps = [v1.PILToTensor(), v1.RandomErasing(1, value=(1, 2, 3))]
    made = program_of(v1.Compose([*steps, unchanged])).run(JPEG, "a.jpg", [0])[0]
    assert made.stride() == v1.Compose(steps)(IMAGE).stride()
    assert_identical(made, make(program_of(v1.Compose(steps)), JPEG, 0)[0])


def test_converting_to_rgb_is_known_by_what_it_does():
    def _convert_to_rgb(picture):
        """As open_clip has it."""
        return picture.convert("RGB")

    internvl = v1.Lambda(lambda img: img.convert("RGB") if img.mode != "RGB" else img)
    assert program_of(v1.Compose([_convert_to_rgb, internvl, v1.ToTensor()])).native
    for other in (lambda i: i.convert("L"), lambda _: IMAGE.convert("RGB")):
        assert not program_of(v1.Compose([other, v1.ToTensor()])).native


def test_subclassed_hooked_and_patched_objects_run_as_python(monkeypatch):
    class Mine(v1.RandAugment):
        def forward(self, image):
            return "mine"

    hooked, own = v1.RandAugment(), v1.TrivialAugmentWide()
    hooked.register_forward_hook(lambda *_: "mine")
    own.forward = lambda _: "mine"
    monkeypatch.setattr(timm_transforms.ResizeKeepRatio, "__call__", lambda *_: "mine")
    program = program_of(Mine(), hooked, own, timm_transforms.ResizeKeepRatio(9))
    assert program.run(JPEG, "a.jpg", range(4)) == ["mine"] * 4


def test_a_step_that_pillow_computes_differently_runs_as_python(monkeypatch):
    monkeypatch.setattr(pillow_match, "matches", lambda operation: operation != "enhance")
    assert list(python_steps(program_of(TRAIN))) == ["ColorJitter"]


def test_python_steps_draw_from_the_key_on_any_thread():
    def draw(value):
        earlier = value if isinstance(value, list) else []
        return [*earlier, random.random(), np.random.rand(), torch.rand(()).item()]

    program = program_of(v1.Compose([draw, draw]))
    alone = [program.run(JPEG, "a.jpg", [key])[0] for key in range(8)]
    assert len({value for values in alone for value in values}) == 8 * 6
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda key: program.run(JPEG, "a", [key])[0], range(8))) == alone


def tagged(orientation, format="JPEG", endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x010F], exif[0x0112] = "a camera's maker", orientation
    return encode(textured(24, 16), format, exif=exif)


def upright(data):
    return as_tensor(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


@pytest.mark.parametrize("endian", "<>")
def test_a_jpeg_is_turned_upright_natively_and_only_when_asked(endian):
    program = program_of(None, exif=True)
    for orientation in range(10):
        data = tagged(orientation, endian=endian)
        assert_identical(make(program, data, 0)[0], upright(data))
        assert program.size_of(data, "a.jpg") == upright(data).shape[:0:-1]
        assert make(program_of(None), data, 0)[0].shape == (3, 16, 24)


def test_an_orientation_kept_elsewhere_is_left_to_pillow():
    xmp = b'http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation="6"/>'
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="6"/>')
    program = program_of(None, exif=True)
    for data in (
        JPEG[:2] + b"\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp + JPEG[2:],
        encode(IMAGE, "PNG", pnginfo=text),
        tagged(6, "PNG"),
        tagged(8, "WEBP"),
    ):
        with pytest.raises(_core.Declined):
            make(program, data, 0)
        assert_identical(program.run(data, "a", [0])[0], upright(data))
    for format in ("JPEG", "PNG", "WEBP"):
        assert make(program, encode(IMAGE, format), 0)[0].shape == (3, 120, 160)


@pytest.mark.filterwarnings("ignore")
def test_damaged_tags_give_pillows_orientation_or_none():
    chance, data, answers = random.Random(0), tagged(6), 0
    start = data.index(b"Exif")
    for _ in range(1500):
        changed = bytearray(data)
        changed[start + chance.randrange(50)] = chance.choice((0, 1, 3, 18, chance.randrange(256)))
        _core.read_orientation(damage(data, chance)[: chance.randrange(120)])
        if (ours := _core.read_orientation(changed)) is not None:
            theirs = Image.open(io.BytesIO(changed)).getexif().get(0x0112)
            assert ours == (theirs or 1)
            answers += 1
    assert answers > 300


@pytest.mark.parametrize("exif", [False, True])
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_python_step_that_turns_the_image_turns_it_once(exif, format):
    program = program_of(v1.Compose([ImageOps.exif_transpose, v1.PILToTensor()]), exif=exif)
    data = tagged(6, format)
    assert_identical(program.run(data, "a", [0])[0], upright(data))


@pytest.mark.parametrize(
    ("data", "step", "message"),
    [
        (b"", v1.Pad(1), "Cannot decode shard.tar/7.jpg: it is empty"),
        (b"<html>", v1.Pad(1), "shard.tar/7.jpg: it holds an HTML page"),
        (JPEG[:2000], v1.Pad(1), "shard.tar/7.jpg: it is truncated"),
        (encode(textured(300, 300)), v1.Pad(1), "shard.tar/7.jpg.*300 x 300.*max_pixels"),
        (JPEG, v1.RandomCrop(130), "7.jpg for the field 'image'.*130 x 130.*160 x 120.*pad_if"),
        (encode(textured(9000, 1)), v2.Resize(2000), "7.jpg.*9000 x 1 pixels into 18000000"),
        (encode(textured(9000, 1)), v2.Resize(9, max_size=20), "7.jpg.*into 20 x 0"),
    ],
    ids=range(7),
)
def test_what_cannot_be_made_is_declined_and_then_named(data, step, message):
    program = program_of(v1.Compose([step, v1.ToTensor()]), max_pixels=50_000)
    with pytest.raises((_core.Declined, _core.TooLarge)):
        make(program, data, 0)
    with pytest.raises(fl.DecodeError, match=message):
        program.run(data, "shard.tar/7.jpg", [0])


def test_a_list_of_steps_is_refused_with_the_remedy():
    with pytest.raises(TypeError, match="Compose"):
        program_of(CROP)
