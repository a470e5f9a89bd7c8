"""For the parameters that it draws, each native step gives the library's pixels."""

import pytest
import timm.data
import torch
from timm.data import transforms as timm_transforms
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

from pictures import as_tensor, assert_identical, encode, pillow_rgb, textured
from recipe_replay import make, outside, program_of, python_steps, replay

BILINEAR, BICUBIC = InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
FILES = [
    encode(textured(67, 45)),
    encode(textured(38, 71, seed=1), "PNG"),
    encode(textured(50, 50, "L", seed=2)),
]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FILL = (9, 99, 199)

both_versions = pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])


def compiled(*steps, **options):
    program = program_of(v1.Compose([*steps, v1.PILToTensor()]), **options)
    assert python_steps(program) == {}
    return program


def fixed_steps(t):
    return [
        *(t.Resize(33, mode) for mode in InterpolationMode),
        t.Resize([60]),
        t.Resize((20, 90)),
        t.Resize(40, max_size=50),
        *([t.Resize(None, max_size=31)] if t is v2 else []),
        *(t.CenterCrop(size) for size in (30, 31, (80, 21), 99)),
        t.Pad(3),
        t.Pad((1, 2), fill=7),
        t.Pad([1, 2, 3, 4], fill=FILL),
        *(t.Pad((5, 0, 2, 9), padding_mode=mode) for mode in ("edge", "reflect", "symmetric")),
        t.RandomCrop((45 + 6, 67 + 4), padding=(1, 2, 3, 4), fill=FILL, pad_if_needed=False),
        t.RandomHorizontalFlip(1),
        t.RandomVerticalFlip(1),
        t.RandomVerticalFlip(0),
        t.Grayscale(),
        t.Grayscale(3),
        t.Compose([t.Grayscale(), t.RandomGrayscale(1), t.RandomEqualize(1)]),
        t.RandomGrayscale(1),
        t.RandomSolarize(99.5, 1),
        t.RandomPosterize(3, 1),
        t.RandomInvert(1),
        t.Compose([t.ColorJitter(contrast=(0.5, 0.5)), t.RandomAutocontrast(1)]),
        t.RandomEqualize(1),
        t.RandomAdjustSharpness(1.7, 1),
        t.ColorJitter(hue=(-0.25, -0.25)),
        t.RandomRotation((90, 90)),
        t.RandomRotation((17, 17), BICUBIC, fill=FILL),
        t.RandomAffine((8, 8), scale=(1.5, 1.5), shear=(4, 4, -7, -7), center=(3, 9), fill=5),
        torch.nn.Sequential(t.RandomApply([t.RandomInvert(1)], 1), torch.nn.Identity()),
        t.RandomChoice([t.Resize(9), t.Pad(1)], [0, 1]),
    ]


@pytest.mark.parametrize(
    "steps",
    [
        fixed_steps(v1),
        fixed_steps(v2),
        [
            v2.Compose([v2.Grayscale(), v2.RGB(), v2.Identity()]),
            v2.Pad(2, fill={"others": FILL}),
            *(timm_transforms.ResizeKeepRatio((30, 41), longest) for longest in (0, 0.4, 1)),
            timm_transforms.CenterCropOrPad((60, 41), fill=list(FILL)),
            timm_transforms.CenterCropOrPad(64, padding_mode="reflect"),
        ],
    ],
    ids=["v1", "v2", "others"],
)
def test_a_step_that_leaves_nothing_to_chance_equals_its_own_call(steps):
    for step in steps:
        program = compiled(step)
        for data in FILES[:1] if "RandomCrop(" in repr(step) else FILES:
            image = pillow_rgb(data)
            expected = as_tensor(step(image))
            assert torch.equal(make(program, data, 0)[0], expected), step
            assert program.shape(0, *image.size) in (expected.shape, None)


def random_steps(t):
    yield t.RandomResizedCrop((24, 31), interpolation=BICUBIC), {}
    yield t.RandomResizedCrop(16, scale=(0.9, 1), ratio=(3, 4)), {}
    yield t.RandomCrop(32), {}
    yield t.RandomCrop(60, padding=(1, 2, 3, 4), pad_if_needed=True, fill=FILL), {"fill": FILL}
    yield t.RandomCrop(60, 4, True, padding_mode="reflect"), {"padding_mode": "reflect"}
    yield t.ColorJitter(0.4, 0.4, 0.4, 0.1), {}
    yield t.RandomRotation(180, BILINEAR, fill=FILL), {"fill": FILL}
    for mode in (InterpolationMode.NEAREST, BILINEAR):
        affine = t.RandomAffine(40, (0.2, 0.1), (0.6, 1.4), (-9, 9, -20, 20), mode, fill=FILL)
        yield affine, {"fill": FILL, "affine": {"interpolation": mode}}
    yield t.RandomOrder([t.RandomApply([t.Pad(2)]), t.RandomGrayscale(0.5), t.Resize(20)]), {}
    yield timm_transforms.RandomResizedCropAndInterpolation(24, interpolation="random"), {}
    yield timm_transforms.RandomCropOrPad(55, padding_mode="edge"), {"padding_mode": "edge"}
    yield timm_transforms.ResizeKeepRatio(30, random_scale_prob=0.5, random_aspect_prob=0.5), {}


@both_versions
def test_a_random_step_equals_the_functions_for_what_it_drew(t):
    for step, options in random_steps(t):
        program = compiled(step)
        for key in range(9):
            data = FILES[key % 3]
            image, _ = replay(program, data, key, functional=t.functional, **options)
            assert torch.equal(make(program, data, key)[0], as_tensor(image)), (step, key)


@both_versions
def test_torchvisions_blur_is_native_only_where_a_last_bit_may_change(t):
    blur = t.GaussianBlur((5, 9), (0.1, 2))
    assert 'precision="fast"' in python_steps(program_of(blur))["GaussianBlur"]
    program = compiled(blur, precision="fast")
    for key in range(6):
        image, _ = replay(program, FILES[0], key, functional=t.functional, kernel=[5, 9])
        error = (make(program, FILES[0], key)[0].int() - as_tensor(image)).abs()
        assert error.max() <= 1 and error.float().mean() < 0.002


def endings():
    normalize = v1.Normalize(MEAN, STD)
    yield [v1.ToTensor(), normalize]
    yield [v1.PILToTensor(), v1.ConvertImageDtype(torch.float16), normalize]
    yield [v2.ToImage(), v2.ToDtype(torch.bfloat16, True), v2.Normalize(MEAN, STD)]
    yield [v1.Grayscale(), v1.ToTensor(), v1.Normalize([0.5], [0.2])]
    yield [v1.ToTensor(), v1.RandomHorizontalFlip(1), normalize, v1.CenterCrop(31)]
    yield [timm_transforms.MaybeToTensor(), normalize]
    yield [timm_transforms.MaybePILToTensor()]
    yield [timm_transforms.ToTensor(torch.float16)]
    yield [timm_transforms.ToTensor(torch.float32)]
    yield [timm_transforms.ToNumpy()]


@pytest.mark.parametrize("steps", list(endings()))
def test_the_values_are_those_of_the_users_own_conversion(steps):
    transform = v1.Compose(steps)
    program = program_of(transform)
    for data in FILES:
        expected = torch.as_tensor(transform(pillow_rgb(data))).as_subclass(torch.Tensor)
        for made in (make(program, data, 0)[0], program.run(data, "a.jpg", [0])[0]):
            assert_identical(made, expected)
            assert made.is_contiguous()


@both_versions
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("value", [0, 3.7, (1, 20.5, 3)])
def test_erasing_writes_torchvisions_constants(t, dtype, value):
    to_tensor = t.Compose([t.PILToTensor(), t.ConvertImageDtype(dtype)])
    program = program_of(t.Compose([to_tensor, t.RandomErasing(1, value=value), v2.ToPureTensor()]))
    for key in range(3):
        image, [box] = replay(program, FILES[0], key)
        values = torch.tensor(value, dtype=torch.float32).reshape(-1, 1, 1)
        expected = t.functional.erase(to_tensor(image), *box, values)
        assert_identical(make(program, FILES[0], key)[0], expected)


@pytest.mark.parametrize(
    "options",
    [
        {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"},
        {"auto_augment": "rand-m7-mstd101-n3-tweights", "interpolation": "random"},
        {"auto_augment": "original-mstd0.5", "re_prob": 1, "re_count": 3},
        {"auto_augment": "3a", "color_jitter": 0.3, "grayscale_prob": 0.2},
        {"train_crop_mode": "rkrr", "vflip": 0.5},
    ],
)
def test_timms_training_recipes_are_native_and_equal_timms_functions(options):
    transform = timm.data.create_transform(
        32, is_training=True, **{"interpolation": "bicubic", **options}
    )
    program = program_of(transform)
    assert program.native.fixed_shape(0) == [3, 32, 32]
    for key in range(30):
        data = FILES[key % 3]
        image, boxes = replay(program, data, key, fill=(124, 116, 104), padding_mode="reflect")
        expected = v1.Normalize(MEAN, STD)(v1.ToTensor()(image))
        made = make(program, data, key)[0]
        assert_identical(outside(made, boxes), outside(expected, boxes))
        assert_identical(program.run(data, "a.jpg", [key])[0], made)


@pytest.mark.parametrize("size", [32, (3, 24, 40)])
@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
def test_timms_evaluation_recipes_are_native_and_equal(size, crop_mode):
    transform = timm.data.create_transform(size, interpolation="bicubic", crop_mode=crop_mode)
    program = program_of(transform)
    for data in FILES:
        assert_identical(make(program, data, 0)[0], transform(pillow_rgb(data)))


@pytest.mark.parametrize("weights", ["ResNet50_Weights.DEFAULT", "Swin_T_Weights.DEFAULT"])
def test_the_transforms_of_a_models_weights_are_native(weights):
    preset = models.get_weight(weights).transforms()
    program = program_of(preset)
    assert python_steps(program) == {}
    for file in FILES:
        assert_identical(make(program, file, 0)[0], preset(pillow_rgb(file)))
    assert "ImageClassification" in python_steps(program_of(v1.Compose([v1.ToTensor(), preset])))
