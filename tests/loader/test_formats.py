import io
import random

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import transforms as T

import feedline as fl
from feedline import _core
from pictures import (
    SHARED_IMAGES,
    as_tensor,
    assert_identical,
    damage,
    encode,
    noise,
    pillow_rgb,
    png,
    png_chunk,
    textured,
)

pytestmark = pytest.mark.filterwarnings("ignore:Palette images with Transparency")


def expected_rgb(data):
    with Image.open(io.BytesIO(data)) as image:
        if image.format == "PNG" and image.mode.startswith("I"):
            return Image.fromarray((np.array(image) >> 8).astype(np.uint8)).convert("RGB")
        return image.convert("RGB")


def assert_native_and_equal(data):
    source = _core.open_bytes(data, 10**6)
    expected = expected_rgb(data)
    assert _core.render_bytes(source, source.plan().convert(3), False) == expected.tobytes()
    assert_identical(fl.load_image(data), as_tensor(expected))


PNG_KINDS = [(bits, 0, 1) for bits in (1, 2, 4, 8, 16)] + [(bits, 3, 1) for bits in (1, 2, 4, 8)]
PNG_KINDS += [(bits, *kind) for bits in (8, 16) for kind in ((2, 3), (4, 2), (6, 4))]


@pytest.mark.parametrize(("bits", "colour_type", "samples"), PNG_KINDS)
@pytest.mark.parametrize("transparent", [False, True])
def test_every_kind_of_png(bits, colour_type, samples, transparent):
    rng = random.Random(0)
    rows = [rng.randbytes((37 * bits * samples + 7) // 8) for _ in range(11)]
    extra = png_chunk(b"gAMA", (30000).to_bytes(4, "big"))
    if colour_type == 3:
        extra += png_chunk(b"PLTE", rng.randbytes(3 << bits))
    if transparent and colour_type < 4:
        extra += png_chunk(b"tRNS", b"\0\1" * samples)
    assert_native_and_equal(png(37, 11, bits, colour_type, rows, extra))


def test_an_interlaced_png_equals_its_plain_twin():
    pixels = np.array(noise(21, 13))
    passes = (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)
    rows = [r.tobytes() for x, y, dx, dy in (*passes, (0, 1, 1, 2)) for r in pixels[y::dy, x::dx]]
    data = png(21, 13, 8, 2, rows, interlaced=True)
    assert_native_and_equal(data)
    assert_identical(fl.load_image(data), as_tensor(pixels))


@pytest.mark.parametrize("transform", [None, lambda image: T.PILToTensor()(image)])
def test_16_bit_gray_png_is_scaled_not_clipped(transform):
    data = png(3, 1, 16, 0, [bytes.fromhex("0000 8040 ffff")])
    assert fl.load_image(data, transform).tolist() == [[[0, 128, 255]]] * 3


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("lossless", [False, True])
def test_webp(mode, lossless):
    assert_native_and_equal(encode(textured(51, 33, mode), "WEBP", lossless=lossless))


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF"])
def test_an_animation_gives_its_first_frame(format):
    data = encode(noise(20, 9), format, save_all=True, append_images=[noise(20, 9, seed=1)])
    assert_identical(fl.load_image(data), as_tensor(pillow_rgb(data)))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM"])
def test_the_content_decides_the_format(tmp_path, format):
    path = tmp_path / "my photo ü.JPEG"
    path.write_bytes(data := encode(textured(30, 20), format))
    transform = T.Compose([T.Resize(11), T.ToTensor()])
    for given in (path, str(path), data, bytearray(data), memoryview(data)):
        assert_identical(fl.load_image(given, transform), transform(pillow_rgb(data)))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_only_when_asked(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode(textured(50, 30), format, exif=exif)
    upright = ImageOps.exif_transpose(pillow_rgb(data))
    resize = T.Compose([T.Resize(17), T.PILToTensor()])
    by_hand = T.Compose([ImageOps.exif_transpose, resize])
    assert_identical(fl.load_image(data), as_tensor(pillow_rgb(data)))
    assert_identical(fl.load_image(data, resize, exif=True), resize(upright))
    assert_identical(fl.load_image(data, by_hand), resize(upright))
    assert_identical(fl.load_image(data, by_hand, exif=True), resize(upright))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_damaged_file_gives_pillows_pixels_or_an_error(format):
    intact, rng = encode(textured(31, 22), format), random.Random(0)
    errors = 0
    for _ in range(1500):
        data = damage(intact, rng)
        try:
            ours = fl.load_image(data, max_pixels=10**5)
        except fl.DecodeError as error:
            errors += 1
            if "max_pixels" not in str(error):
                with pytest.raises(Exception):  # noqa: B017
                    pillow_rgb(data)
            continue
        assert_identical(ours, as_tensor(pillow_rgb(data)))
    assert 100 < errors < 1500


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", SHARED_IMAGES, ids=lambda path: path.name)
def test_public_format_files(path):
    try:
        expected = expected_rgb(path.read_bytes())
    except (OSError, SyntaxError):
        with pytest.raises(fl.DecodeError, match=path.name):
            fl.load_image(path)
        return
    assert_identical(fl.load_image(path), as_tensor(expected))
    transform = T.Compose([T.RandomResizedCrop(40), T.ToTensor()])
    torch.manual_seed(0)
    ours = fl.load_image(path, transform)
    torch.manual_seed(0)
    assert_identical(ours, transform(expected))
