import pytest
import torch
from PIL import Image
from torchvision import transforms as T

import feedline as fl
from pictures import assert_identical, cjpeg, encode, noise


def both(data, steps, seed=0, **options):
    transform = T.Compose([*steps, T.PILToTensor()])
    for precision in ("exact", "fast"):
        torch.manual_seed(seed)
        yield fl.load_image(data, transform, precision, **options)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("side", [100, 40, 20])
def test_fast_shows_the_same_part_of_the_image(orientation, subsampling, side):
    """The picture is smooth, so a wrong offset of half a result pixel would show."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = noise(9, 7, "L").resize((803, 597)).convert("RGB")
    data = encode(image, quality=95, subsampling=subsampling, exif=exif)
    for seed in range(3):
        steps = [T.RandomHorizontalFlip(), T.RandomResizedCrop(side, scale=(0.3, 1))]
        exact, fast = both(data, steps, seed, exif=True)
        assert 0 < (exact.float() - fast.float()).abs().mean() < 1


@pytest.mark.parametrize("sampling", ["4x2", "2x4", "4x1", "1x4", "3x2", "1x2"])
def test_fast_stays_close_at_rare_subsamplings(sampling):
    data = cjpeg(noise(9, 7).resize((803, 597)), "-quality", "95", "-sample", sampling)
    exact, fast = both(data, [T.CenterCrop(500), T.Resize(120)])
    assert (exact.float() - fast.float()).abs().mean() < 1


@pytest.mark.parametrize(
    "steps",
    [
        [T.Resize(101)],
        [T.CenterCrop(30)],
        [T.CenterCrop(400), T.Resize(20)],
        [T.Resize(20, T.InterpolationMode.NEAREST)],
    ],
    ids=["shrinks too little", "no resize", "pads", "nearest"],
)
def test_fast_is_exact_where_it_has_nothing_to_gain(steps):
    assert_identical(*both(encode(noise(300, 200)), steps))
