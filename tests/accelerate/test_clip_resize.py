"""torchvision's v1 resize of a uint8 clip is the oracle."""

from types import SimpleNamespace

import pytest
import torch
from torch.utils.data import DataLoader
from torchvision.transforms import InterpolationMode, _functional_tensor, functional

from feedline import _core
from feedline.accelerate import clip_resize, float_resize
from feedline.accelerate.float_resize import noise
from scripting import script

ORIGINAL = _functional_tensor.resize


@pytest.fixture(autouse=True)
def _any_clip_is_large_enough(monkeypatch):
    if float_resize._group() is None:
        pytest.skip("this build of torch sums in an order that the engine lacks")
    monkeypatch.setattr(clip_resize, "_LEAST_SAMPLES", 0)


def assert_same(ours, theirs):
    assert (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride())
    assert torch.equal(ours, theirs)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("size", [[28, 56], [2, 3], [150, 201], [71, 33], [17, 130], [71, 130]])
def test_a_clip_and_its_crop_equal_torchvisions(mode, layout, size):
    whole = noise(5, 3, 71, 130).contiguous(memory_format=layout)
    for clip in (whole, whole[1:, :, 3:-9, 7:-2]):
        assert_same(clip_resize.resize(ORIGINAL, clip, size, mode), ORIGINAL(clip, size, mode))


def test_every_instruction_set_comes_as_near_as_its_rounding_allows(target):
    """One that cannot fuse a product fails the proof, and then torch does the work."""
    down, across = (float_resize._axis(*sides, "bicubic", 4) for sides in ((45, 19), (70, 37)))
    image = noise(3, 45, 70)
    theirs = torch.stack([float_resize._by_torch(plane, (19, 37), "bicubic") for plane in image])
    torch.testing.assert_close(float_resize.Resizer((19, 37), down, across)(image), theirs)


def test_another_order_of_summing_fails_the_proof():
    proven = [float_resize._proven((45, 130), (31, 17), "bicubic", group) for group in (1, 4, 99)]
    assert sum(each is not None for each in proven) <= 1


@pytest.mark.parametrize(
    ("clip", "options"),
    [
        (noise(4, 3, 20, 20).float(), ()),
        (noise(4, 1, 20, 20), ()),
        (noise(3, 20, 20), ()),
        (noise(3, 4, 20, 20).transpose(0, 1), ()),
        (noise(1, 3, 20, 20).expand(4, -1, -1, -1), ()),
        (noise(4, 3, 20, 20), ("nearest",)),
        (noise(4, 3, 20, 20), ("bicubic", False)),
    ],
    ids=["floats", "gray", "an image", "CTHW", "a still", "nearest", "aliased"],
)
def test_anything_else_is_left_to_torchvision(clip, options):
    assert clip_resize.resize(ORIGINAL, clip, [9, 9], *options) is None


def test_a_torchvision_that_rounds_otherwise_keeps_the_work():
    def truncating(clip, *options):
        return ORIGINAL(clip.float(), *options).clamp(0, 255).byte()

    assert clip_resize.resize(truncating, noise(4, 3, 20, 20), [9, 9]) is None


def test_only_a_worker_uses_the_engine_and_torchscript_sees_none_of_it(monkeypatch):
    clip, frames, native = noise(4, 3, 30, 40), [], _core.resample_to_floats

    def resize_and_count(clip):
        frames.clear()
        return functional.resize(clip, [9, 9], InterpolationMode.BICUBIC), len(frames)

    expected, _ = resize_and_count(clip)
    monkeypatch.setattr(_core, "resample_to_floats", lambda *all: frames.append(native(*all)))
    monkeypatch.setattr(_functional_tensor, "resize", ORIGINAL)  # So that it is put back.
    clip_resize.install(_functional_tensor, SimpleNamespace(on=True))

    assert resize_and_count(clip)[1] == 0
    options = {"num_workers": 1, "multiprocessing_context": "fork"}
    *_, (resized, count) = DataLoader([clip] * 2, None, collate_fn=resize_and_count, **options)
    assert count == len(clip)
    assert_same(resized, expected)
    assert_same(script(_functional_tensor.resize)(clip, [9, 9], "bicubic"), expected)


def test_taps_outside_the_input_are_refused():
    with pytest.raises(ValueError, match="outside the input"):
        _core.FloatAxis(4, [3], [[0.5, 0.5]], [1])
    axis = _core.FloatAxis(4, [2], [[0.5, 0.5]], [1])
    with pytest.raises(ValueError, match="do not fit"):
        float_resize.Resizer((1, 1), axis, axis)(noise(1, 4, 3))
