import os
import re
import struct

import pytest
from torchvision import transforms as T

import feedline as fl
from pictures import encode, png, textured

TOP_LEFT = T.Compose([T.Resize(400), T.CenterCrop(2), T.ToTensor()])


def half(format):
    data = encode(textured(200, 200), format)
    return data[: len(data) * 3 // 4]


def jpeg_claiming(side):
    data = encode(textured(16, 16))
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


CASES = {
    "empty": (b"", "it is empty"),
    "html": (b"\n<!DOCTYPE html><title>404</title>", "HTML page"),
    "xml": (b"<?xml version='1.0'?><Error/>", "XML"),
    "json": (b'{"error": 1}', "JSON"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "other": (b"\x01\x02\x03" * 99, "starts with 01 02 03"),
    "jpeg header": (encode(textured(9, 9))[:30], "truncated"),
    "huge jpeg": (jpeg_claiming(60000), "60000 x 60000 pixels.*max_pixels"),
    "huge png": (png(2**31 - 1, 2**31 - 1, 8, 2, []), "past the limit.*max_pixels"),
    "huge ppm": (b"P6 60000 60000 255 ", "max_pixels"),
    **{f"cut {f}": (half(f), "truncated") for f in ("JPEG", "PNG", "WEBP", "GIF", "BMP")},
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("transform", [None, TOP_LEFT, lambda image: image], ids=["", "crop", "py"])
def test_the_error_names_the_file_and_the_cause(tmp_path, case, transform):
    data, cause = CASES[case]
    path = tmp_path / "bad photo.jpg"
    path.write_bytes(data)
    with pytest.raises(fl.DecodeError, match=f"{re.escape(str(path))}: .*{cause}"):
        fl.load_image(path, transform)
    with pytest.raises(fl.DecodeError, match=f"the {len(data)} bytes given: .*{cause}"):
        fl.load_image(data, transform)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP"])
def test_the_pixel_limit_is_adjustable(format):
    data = encode(textured(20, 10), format)
    assert fl.load_image(data, max_pixels=200).shape == (3, 10, 20)
    with pytest.raises(fl.DecodeError, match=r"20 x 10 pixels.*limit of 199"):
        fl.load_image(data, max_pixels=199)


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        (b"", "no known image format"),
        (jpeg_claiming(60000), "max_pixels"),
        (jpeg_claiming(16), "limit of 1 GiB"),
    ],
    ids=["zeros", "too many pixels", "too many bytes"],
)
def test_an_enormous_file_is_refused_without_reading_it(tmp_path, head, cause):
    path = tmp_path / "sparse.jpg"
    path.write_bytes(head)
    os.truncate(path, 1 << 40)
    with pytest.raises(fl.DecodeError, match=cause):
        fl.load_image(path)


def test_what_cannot_be_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in [
        (tmp_path / "missing", "No such file"),
        (tmp_path / os.fsdecode(b"latin \xe9"), "No such file"),
        (tmp_path, "Is a directory"),
        (tmp_path / "pipe", "Not a regular file"),
        ("/dev/zero", "Not a regular file"),
    ]:
        with pytest.raises(fl.StorageError, match=f"{re.escape(str(path))}: {cause}"):
            fl.load_image(path)
    with pytest.raises(fl.StorageError, match="null byte"):
        fl.load_image("a\0b")


def test_wrong_arguments():
    with pytest.raises(TypeError, match="path or bytes, not int"):
        fl.load_image(3)
    with pytest.raises(ValueError, match='"exact" or "fast"'):
        fl.load_image(b"", precision="quick")
    with pytest.raises(ValueError, match="max_pixels"):
        fl.load_image(b"", max_pixels=0)


def test_an_error_in_the_users_transform_stays_their_own():
    with pytest.raises(ZeroDivisionError):
        fl.load_image(encode(textured(9, 9)), lambda image: 1 / 0)
