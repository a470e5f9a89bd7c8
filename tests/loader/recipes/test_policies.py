"""Every operation of the augmentation policies, at every magnitude, against the library's own."""

import random

import pytest
from PIL import Image
from timm.data import auto_augment as timm_policies
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.autoaugment import _apply_op

from feedline import _core
from pictures import encode, textured
from recipe_replay import make, program_of

IMAGE = textured(23, 17)
FILL = (9, 99, 199)

both_versions = pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])


def results(step, image, keys):
    """The pixels for each set of choices that these keys lead to."""
    program, data = program_of(v1.Compose([step, v1.PILToTensor()])), encode(image, "PNG")
    by_choices = {repr(program.choices(0, *image.size, key)): key for key in range(keys)}
    made = (make(program, data, key)[0] for key in by_choices.values())
    return {tensor.permute(1, 2, 0).numpy().tobytes() for tensor in made}


def table_of(step, bins, image):
    if isinstance(step, v2.Transform):
        rows = step._AUGMENTATION_SPACE.items()
        return {name: (f(bins, image.height, image.width), signed) for name, (f, signed) in rows}
    if isinstance(step, v1.TrivialAugmentWide):
        return step._augmentation_space(bins)
    return step._augmentation_space(bins, (image.height, image.width))


def variants(step, image, name, row, index):
    """torchvision's result for each sign."""
    values, signed = row
    magnitude = 0.0 if values is None or values.ndim == 0 else float(values[index])
    for value in {magnitude, -magnitude} if signed else {magnitude}:
        if isinstance(step, v2.Transform):
            yield step._apply_image_or_video_transform(
                image, name, value, step.interpolation, step._fill
            )
        else:
            yield _apply_op(image, name, value, step.interpolation, step.fill)


def every_variant(step, image, indices):
    return {
        variant.tobytes()
        for name, row in table_of(step, 31, image).items()
        for index in indices
        for variant in variants(step, image, name, row, index)
    }


@both_versions
def test_randaugment_gives_just_torchvisions_results_at_each_magnitude(t):
    modes = [InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC]
    for magnitude in range(31):
        step = t.RandAugment(1, magnitude, interpolation=modes[magnitude % 3], fill=FILL)
        assert results(step, IMAGE, 300) == every_variant(step, IMAGE, [magnitude]), magnitude


@both_versions
def test_shifts_that_land_on_whole_pixels_are_torchvisions(t):
    image = textured(331, 5)
    for magnitude in (1, 9, 17, 30):
        step = t.RandAugment(1, magnitude)
        assert results(step, image, 300) == every_variant(step, image, [magnitude]), magnitude


@both_versions
def test_trivialaugment_gives_just_torchvisions_results(t):
    step, image = t.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR), textured(35, 34)
    assert results(step, image, 10_000) == every_variant(step, image, range(31))


@both_versions
@pytest.mark.parametrize("policy", v1.AutoAugmentPolicy)
def test_autoaugment_gives_just_torchvisions_results(t, policy):
    step = t.AutoAugment(policy, fill=FILL)
    table, expected = table_of(step, 10, IMAGE), set()
    for entries in getattr(step, "policies", None) or step._policies:
        images = [IMAGE]
        for name, chance, index in entries:
            changed = [v for i in images for v in variants(step, i, name, table[name], index)]
            images = (changed if chance > 0 else []) + (images if chance < 1 else [])
        expected |= {image.tobytes() for image in images}
    ours = results(step, IMAGE, 4000)
    # The least likely pairs may not come up.
    assert ours <= expected and len(ours) > 0.9 * len(expected)


@pytest.mark.parametrize("name", sorted(set(timm_policies.NAME_TO_OP) - {"GaussianBlurRand"}))
def test_timms_operations_give_just_timms_results_at_each_magnitude(name, monkeypatch):
    for magnitude in (*range(11), 2.5, 14, 25):
        hparams = {"translate_const": 9, "img_mean": FILL, "magnitude_max": 20}
        step = timm_policies.AugmentOp(name, 1, magnitude, hparams)
        expected = set()
        for coin, resample in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            monkeypatch.setattr(random, "random", lambda coin=coin: coin)
            monkeypatch.setattr(random, "choice", lambda modes, index=resample: modes[index])
            expected.add(step(IMAGE).tobytes())
        assert results(step, IMAGE, 24) == expected, magnitude


def test_a_policy_with_an_operation_of_the_users_runs_as_python():
    step = timm_policies.rand_augment_transform("rand-m9-n1-p1.0", {}, ["Invert"])
    step.ops[0].aug_fn = lambda image, **_: image.transpose(Image.Transpose.ROTATE_90)
    program = program_of(step)
    assert not program.explain()[0][0].native
    assert program.run(encode(IMAGE), "a.jpg", [0])[0].size == (17, 23)


def test_an_op_cannot_be_built_with_nothing_to_choose_from():
    with pytest.raises(ValueError, match="too few"):
        _core.Op.pick([_core.Op.to_rgb()], [0], 1, True)
