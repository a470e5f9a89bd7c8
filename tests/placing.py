"""Data, transforms and comparisons for the tests of devices."""

import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2

import feedline as fl
import pictures
from videos import H264, make_video

MEAN, STD = (0.5, 0.4, 0.3), (0.2, 0.3, 0.4)
BICUBIC, LANCZOS = v1.InterpolationMode.BICUBIC, v1.InterpolationMode.LANCZOS


def ending(dtype=torch.float32):
    return [v2.ToImage(), v2.ToDtype(dtype, scale=True), v2.Normalize(MEAN, STD)]


def recipe(*steps, dtype=torch.float32):
    return v2.Compose([*steps, *ending(dtype)])


TRAIN = recipe(v2.RandomResizedCrop((18, 22)), v2.RandomHorizontalFlip(), v2.RandomVerticalFlip())
# All of these go wholly to the device.
GEOMETRIES = {
    "train": TRAIN,
    "evaluate": v1.Compose(
        [v1.Resize(20, BICUBIC), v1.CenterCrop(17), v1.ToTensor(), v1.Normalize(MEAN, STD)]
    ),
    "enlarge": recipe(v2.CenterCrop(7), v2.Resize(21, LANCZOS), dtype=torch.bfloat16),
    "nearest": recipe(v2.RandomHorizontalFlip(), v2.Resize((9, 13), 0), dtype=torch.float16),
    "black margins": recipe(v2.Resize(12), v2.RandomCrop(15, padding=9), v2.RandomVerticalFlip()),
    "no resize": recipe(v2.RandomCrop(16, padding=20), v2.RandomHorizontalFlip()),
    "bytes": v2.Compose([v2.RandomResizedCrop(10), v2.PILToTensor()]),
    "flip the tensor": v2.Compose([v2.Resize((8, 9)), *ending(), v2.RandomHorizontalFlip()]),
    "any shape": recipe(fl.PatchBudget(6, patch_size=8)),
}


def write_images(root):
    """Eight JPEGs of every orientation, then a gray one, a CMYK one, a PNG and a GIF."""
    folder = root / "class"
    folder.mkdir()
    for number in range(8):
        exif = Image.Exif()
        exif[0x0112] = number + 1
        image = pictures.textured(30 + 7 * number, 90 - 9 * number, seed=number)
        options = {"subsampling": number % 3, "progressive": number == 5, "exif": exif}
        image.save(folder / f"a{number}.jpg", quality=90, **options)
    pictures.textured(41, 33, "L").save(folder / "b.jpg")
    pictures.textured(41, 33).convert("CMYK").save(folder / "c.jpg")
    pictures.noise(37, 45).save(folder / "d.png")
    pictures.textured(41, 33).save(folder / "e.gif")
    return fl.folder(root)


def write_videos(root):
    """Two that NVDEC takes, one of 4:4:4, and an image."""
    folder = root / "class"
    folder.mkdir()
    make_video(folder / "a.mp4", size=(64, 48))
    vp9 = "-c:v libvpx-vp9 -deadline realtime -pix_fmt yuv420p"
    make_video(folder / "b.webm", vp9, frames=21, size=(48, 80))
    make_video(folder / "c.mp4", H264.replace("yuv420p", "yuv444p"), size=(64, 48))
    pictures.textured(64, 48).save(folder / "d.jpg")
    return fl.folder(root)


def loader_of(source, field, batch_size=4, **options):
    fields = {"x": field, "label": fl.Value("label"), "key": fl.Text("__key__")}
    return fl.Loader(source, fields, batch_size, **{"threads": 2, "seed": 3, **options})


def assert_same(got, wanted, atol=0):
    assert type(got) is type(wanted)
    if isinstance(wanted, torch.Tensor):
        torch.testing.assert_close(got.cpu(), wanted, rtol=0, atol=atol)
    elif isinstance(wanted, dict):
        assert list(got) == list(wanted)
        assert_same(list(got.values()), list(wanted.values()), atol)
    elif isinstance(wanted, list | tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair, atol)
    else:
        assert got == wanted


def placed_like_the_cpu(source, field, placement, atol=0, device=None, **options):
    """The loader, after an epoch whose batches equal those of the placement "cpu"."""
    loader = loader_of(source, field, placement=placement, device=device, **options)
    assert_same(list(loader), list(loader_of(source, field, **options)), atol)
    loader.close()
    return loader
