"""Colour, rotation and crops are those of `ffmpeg -pix_fmt rgb24`."""

import random
import struct

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

import feedline as fl
from feedline import _core
from playback import assert_frames, read
from videos import H264, displayed, ffmpeg, make_video

LOSSLESS = "-c:v libx264 -preset ultrafast -qp 0"


def noisy(path, pixel_format, options="", size=(112, 80), codec=LOSSLESS):
    """Two frames whose samples take every value, also those out of range."""
    source = f"nullsrc=s={size[0]}x{size[1]},format={pixel_format}"
    top = 2 ** (int(pixel_format[-4:-2]) if pixel_format.endswith("le") else 8)
    filters = f"{source},geq=random(1)*{top}:random(1)*{top}:random(1)*{top}"
    ffmpeg("-f", "lavfi", "-i", filters, "-frames:v", 2, *f"{codec} {options}".split(), path)
    return path


def with_matrix(path, a, b, c, d):
    content = bytearray(path.read_bytes())
    entries = [round(value * 65536) for value in (a, b, 0, c, d)]
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, *entries)
    path.write_bytes(content)
    return path


def assert_crops(path):
    expected = torch.from_numpy(displayed(path).copy()).permute(0, 3, 1, 2)
    assert torch.equal(fl.load_video(path, [0, 1]), expected)
    draw = random.Random(0)
    for seed in range(12):
        crop = v2.RandomCrop([draw.randint(1, side) for side in expected.shape[2:]])
        torch.manual_seed(seed)
        clip = fl.load_video(path, [0, 1], crop)
        torch.manual_seed(seed)
        assert torch.equal(clip, crop(expected))


@pytest.mark.parametrize("colour_range", ["tv", "pc"])
@pytest.mark.parametrize("matrix", ["unknown", "bt470bg", "bt709", "bt2020nc", "smpte240m"])
def test_the_matrix_and_the_range_are_honoured(matrix, colour_range, tmp_path):
    tags = f"-vf setparams=range={colour_range}:colorspace={matrix}"
    assert_crops(noisy(tmp_path / "video.mp4", "yuv420p", tags))


@pytest.fixture(scope="module")
def subsampled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subsampled")
    paths = [noisy(folder / f"{name}.mp4", name, size=(78, 46)) for name in ("yuv420p", "yuv422p")]
    return {path: displayed(path) for path in paths}


def test_every_instruction_set_converts_alike(subsampled, target):
    for path, expected in subsampled.items():
        assert_frames(_core.open_video_file(path), [0, 1], expected)


@pytest.mark.parametrize(
    ("pixel_format", "size"),
    [
        ("yuv422p", (112, 80)),
        ("yuv444p", (112, 80)),
        ("yuv420p10le", (118, 86)),
        ("yuv422p12le", (112, 80)),
        ("yuv420p", (61, 47)),
        ("yuv420p", (61, 48)),
        ("yuv420p", (83, 48)),
        ("yuv410p", (64, 48)),
        ("gbrp", (61, 47)),
        ("gray", (61, 47)),
    ],
)
def test_crops_of_other_formats_upright_and_turned(pixel_format, size, tmp_path):
    path = noisy(tmp_path / "video.mov", pixel_format, size=size, codec="-c:v ffv1")
    assert_crops(path)
    assert_crops(with_matrix(path, 0, 1, -1, 0))


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_a_stream_may_crop_any_side(pixel_format, tmp_path):
    crop = "-bsf:v h264_metadata=crop_left=6:crop_top=2:crop_right=4:crop_bottom=8"
    assert_crops(noisy(tmp_path / "video.mp4", pixel_format, crop))


TURNS = [(0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0)]
REFLECTIONS = [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0)]


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_every_turn_and_reflection(pixel_format, tmp_path):
    path = noisy(tmp_path / "video.mp4", pixel_format)
    for matrix in [*TURNS, *REFLECTIONS]:
        assert_crops(with_matrix(path, *matrix))


def test_a_slant_is_refused(tmp_path):
    path = with_matrix(make_video(tmp_path / "video.mp4"), 0.7071, 0.7071, -0.7071, 0.7071)
    with pytest.raises(fl.DecodeError, match=r"video\.mp4.*angle of 45 degrees"):
        fl.load_video(path, [0])


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p", "yuv444p", "yuv420p10le"])
def test_fast_stays_near_exact(pixel_format, tmp_path, target):
    path = tmp_path / "video.mp4"
    colours = "n=4:c0=red:c1=white:c2=blue:c3=black"
    scene = f"-f lavfi -i gradients=s=256x192:x0=9:y0=9:x1=240:y1=170:{colours}"
    ffmpeg(*f"{scene} -frames:v 2 -pix_fmt {pixel_format} {LOSSLESS}".split(), path)
    video = _core.open_video_file(with_matrix(path, *TURNS[0]))
    assert np.abs(read(video, [1], fast=True).astype(int) - read(video, [1])).mean() < 1.5
    for side in (80, 40):
        shrink = v2.Compose([v2.CenterCrop((201, 171)), v2.Resize((side, side))])
        exact, fast = (fl.load_video(path, [0, 1], shrink, each) for each in ("exact", "fast"))
        assert 0 < (exact.float() - fast.float()).abs().mean() < 1.5


@pytest.mark.parametrize(
    "options",
    [f"{H264} -x264-params open-gop=1", "-c:v libx265 -x265-params log-level=none:keyint=12"],
)
def test_fast_frames_are_ffmpegs_without_deblocking_whatever_else_is_read(options, tmp_path):
    path = make_video(tmp_path / "video.mp4", options)
    expected = displayed(path, "-skip_loop_filter", "all")
    assert not np.array_equal(expected, displayed(path))
    for frames in [*([frame] for frame in range(30)), list(range(0, 30, 4))]:
        clip = fl.load_video(path, frames, precision="fast")
        assert np.array_equal(clip.permute(0, 2, 3, 1), expected[frames])
