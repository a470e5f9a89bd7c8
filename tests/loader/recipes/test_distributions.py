"""Native draws follow the libraries' distributions. All streams are seeded, so no run differs."""

import collections
import random

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from timm.data import auto_augment as timm_policies
from timm.data import random_erasing as timm_erasing
from timm.data import transforms as timm_transforms
from torchvision import transforms as v1

from feedline.loader.recipes.timm_steps import _EFFECTS, _PLAIN_EFFECTS, _WARPS
from pictures import encode, textured
from recipe_replay import make, program_of

COUNT = 1500
LEAST_P = 1e-3
WIDTH, HEIGHT = 90, 60
IMAGE = Image.new("RGB", (WIDTH, HEIGHT))


@pytest.fixture(autouse=True)
def _seeds():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def drawn(*steps, count=COUNT):
    program = program_of(v1.Compose(steps))
    assert all(line.native for line in program.explain()[0])
    return [program.choices(0, WIDTH, HEIGHT, key) for key in range(count)]


def assert_alike(ours, theirs):
    """Column by column."""
    for mine, other in zip(np.array(ours).T, np.array(theirs).T, strict=True):
        assert stats.ks_2samp(mine, other, method="asymp").pvalue > LEAST_P


def assert_as_frequent(ours, theirs):
    counts = collections.Counter(ours), collections.Counter(theirs)
    assert counts[0].keys() == counts[1].keys()
    table = [[each[kind] for kind in counts[0]] for each in counts]
    assert stats.chi2_contingency(table).pvalue > LEAST_P


@pytest.mark.parametrize(
    "kind", [v1.RandomResizedCrop, timm_transforms.RandomResizedCropAndInterpolation]
)
@pytest.mark.parametrize("scale", [(0.08, 1), (0.8, 1)])
def test_resized_crops(kind, scale):
    step = kind(32, scale)
    theirs = [step.get_params(IMAGE, step.scale, step.ratio) for _ in range(COUNT)]
    assert_alike([calls[0][1] for calls in drawn(step)], theirs)


def test_crops_reach_every_corner():
    theirs = [v1.RandomCrop.get_params(IMAGE, (58, 87))[:2] for _ in range(COUNT)]
    ours = [tuple(calls[0][1][:2]) for calls in drawn(v1.RandomCrop((58, 87)))]
    assert_as_frequent(ours, theirs)


def test_timms_crops_that_pad_and_resizes_that_stretch():
    crop = timm_transforms.RandomCropOrPad((64, 88))
    theirs = [crop.get_params(IMAGE, crop.size) for _ in range(COUNT)]
    assert_as_frequent([(-pad[1][1], cut[1][1]) for pad, cut in drawn(crop)], theirs)

    options = {"random_scale_prob": 0.5, "random_scale_range": (0.5, 1), "random_scale_area": True}
    options |= {"random_aspect_prob": 0.7, "random_aspect_range": (0.8, 2)}
    resize = timm_transforms.ResizeKeepRatio(200, **options)
    theirs = [resize.get_params(IMAGE, resize.size, 0, **options) for _ in range(COUNT)]
    assert_alike([calls[0][1][:2] for calls in drawn(resize)], theirs)


def test_jitter_has_torchvisions_factors_in_every_order():
    step = v1.ColorJitter(0.4, (0.5, 2), 0.2, 0.1)
    names = ["brightness", "contrast", "saturation", "hue"]
    ours = drawn(step)
    theirs = [step.get_params(*(getattr(step, name) for name in names)) for _ in range(COUNT)]
    assert_alike([[dict(c)[name][0] for name in names] for c in ours], [t[1:] for t in theirs])
    assert_as_frequent(
        [tuple(names.index(name) for name, _ in calls) for calls in ours],
        [tuple(t[0].tolist()) for t in theirs],
    )


def test_affine_parameters():
    step = v1.RandomAffine((-10, 30), (0.1, 0.3), (0.5, 2), (-5, 9, 0, 20))
    settings = step.degrees, step.translate, step.scale, step.shear, IMAGE.size
    theirs = [np.hstack(step.get_params(*settings)) for _ in range(COUNT)]
    assert_alike([calls[0][1] for calls in drawn(step)], theirs)


def test_steps_happen_as_often_as_asked_and_apart_from_one_another():
    choice = v1.RandomChoice([v1.RandomInvert(1), v1.RandomEqualize(1)], [1, 3])
    ours = drawn(v1.RandomHorizontalFlip(0.3), v1.RandomApply([v1.Pad(1)], 0.6), choice)
    counts = collections.Counter(tuple(name for name, _ in calls) for calls in ours)
    chances = [
        (0.3 if "transpose" in names else 0.7)
        * (0.6 if "pad" in names else 0.4)
        * (0.25 if "invert" in names else 0.75)
        for names in counts
    ]
    assert stats.chisquare(list(counts.values()), np.array(chances) * COUNT).pvalue > LEAST_P


@pytest.mark.parametrize("step", [v1.RandAugment(), v1.TrivialAugmentWide(), v1.AutoAugment()])
def test_torchvisions_policies_choose_operations_as_often(step, monkeypatch):
    ours = [name[:7] for calls in drawn(step) for name, _ in calls]
    theirs = []
    monkeypatch.setattr(v1.autoaugment, "_apply_op", lambda i, n, *_, **__: theirs.append(n) or i)
    for _ in range(COUNT):
        step(IMAGE)
    renamed = {"Color": "saturation", "ShearX": "shear_x", "ShearY": "shear_y"}
    renamed |= {"TranslateX": "shift_x", "TranslateY": "shift_y"}
    theirs = [renamed.get(name, name.lower())[:7] for name in theirs if name != "Identity"]
    assert_as_frequent(ours, theirs)
    assert len(ours) == pytest.approx(len(theirs), rel=0.06)


@pytest.mark.parametrize(
    "config", ["rand-m9-mstd0.5-inc1", "rand-m7-mstd101-n3-p0.9", "rand-m5-mstd3-n3-t3aw"]
)
def test_timms_randaugment_draws_the_same_operations_and_magnitudes(config):
    step = timm_policies.rand_augment_transform(config, {})
    ours = [[(name, values[0]) for name, values in calls] for calls in drawn(step, count=3000)]
    names = {**_EFFECTS, **_PLAIN_EFFECTS, **_WARPS, "posterize": "posterize"}
    theirs = []

    def recorder(name):
        if name == "desaturate":
            return lambda _, value, **__: theirs[-1].append(("saturation", 1 - value))
        return lambda _, value=0, **__: theirs[-1].append((names[name], value))

    for op in step.ops:
        op.aug_fn = recorder(op.aug_fn.__name__)
    for _ in range(3000):
        theirs.append([])
        step(IMAGE)
    assert_as_frequent(map(len, ours), map(len, theirs))
    ours, theirs = ([call for calls in each for call in calls] for each in (ours, theirs))
    assert_as_frequent([name for name, _ in ours], [name for name, _ in theirs])
    for kind in {name for name, _ in ours}:
        assert_alike(*([[round(v, 9)] for n, v in each if n == kind] for each in (ours, theirs)))


def test_timms_random_blur(monkeypatch):
    step = timm_policies.AugmentOp("GaussianBlurRand", 1, 7, {"magnitude_std": 2})
    ours, theirs = [calls[0][1] for calls in drawn(step)], []
    monkeypatch.setattr(Image.Image, "filter", lambda _, blur: theirs.append([blur.radius]))
    for _ in range(COUNT):
        step(IMAGE)
    assert_alike(ours, theirs)


def test_erased_boxes():
    step = v1.RandomErasing(1, (0.1, 0.7), (0.5, 3))
    tensor = torch.zeros(1, HEIGHT, WIDTH)
    theirs = [step.get_params(tensor, step.scale, step.ratio, [0.0])[:4] for _ in range(COUNT)]
    ours = [calls[0][1] for calls in drawn(v1.ToTensor(), step) if calls]
    assert_alike(ours, [box for box in theirs if box[2:] != (HEIGHT, WIDTH)])


def test_timm_erases_as_much_in_several_boxes():
    step = timm_erasing.RandomErasing(0.7, max_count=3, device="cpu")
    program = program_of(v1.Compose([v1.ToTensor(), step]))
    data = encode(Image.new("RGB", (24, 16), "white"), "PNG")
    ours = [[make(program, data, key)[0].sum()] for key in range(COUNT)]
    assert_alike(ours, [[step(torch.ones(3, 16, 24)).sum()] for _ in range(COUNT)])


def erased(step, dtype, key):
    program = program_of(v1.Compose([v1.PILToTensor(), v1.ConvertImageDtype(dtype), step]))
    [(_, box)] = program.choices(0, WIDTH, HEIGHT, key)
    tensor = make(program, encode(textured(WIDTH, HEIGHT)), key)[0]
    return v1.functional.crop(tensor, *map(int, box)).double().flatten(1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_erasing_noise_is_normal_and_independent(dtype):
    for step in (
        v1.RandomErasing(1, (0.3, 0.4), value="random"),
        timm_erasing.RandomErasing(1, 0.3, 0.4, mode="pixel"),
    ):
        noise = erased(step, dtype, 0)
        assert stats.kstest(noise.flatten(), "norm").pvalue > LEAST_P
        for one, other in ((noise[0], noise[1]), (noise[0, 1:], noise[0, :-1])):
            assert stats.pearsonr(one, other).pvalue > LEAST_P


def test_erasing_noise_is_cast_to_bytes_as_torch_casts_it():
    noise = erased(v1.RandomErasing(1, (0.3, 0.4), value="random"), torch.uint8, 0).flatten()
    assert_alike(noise[:, None].numpy(), torch.randn(5000, 1).to(torch.uint8).numpy())


def test_timms_random_colour_is_one_normal_value_for_each_channel():
    step = timm_erasing.RandomErasing(1, mode="rand")
    patches = [erased(step, torch.float32, key) for key in range(30)]
    assert all((patch == patch[:, :1]).all() for patch in patches)
    assert stats.kstest(torch.cat([patch[:, 0] for patch in patches]), "norm").pvalue > LEAST_P
