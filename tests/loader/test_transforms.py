"""A seeded call gives torchvision's result, and leaves the generator where torchvision does."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import feedline as fl
from feedline import _core
from feedline.loader.canvas import UndecodedCanvas
from pictures import SHARED, assert_identical, encode, pillow_rgb, textured

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
DATA = encode(textured(97, 64))
SIDES = st.integers(1, 80)
SIZES = st.one_of(SIDES, st.tuples(SIDES, SIDES))
MODES = st.sampled_from(InterpolationMode)
FLOATS = st.sampled_from([torch.float32, torch.float16, torch.bfloat16])


def assert_same(data, transform, seed=0):
    torch.manual_seed(seed)
    try:
        expected = transform(pillow_rgb(data))
    except (ValueError, TypeError, RuntimeError) as error:
        torch.manual_seed(seed)
        with pytest.raises(type(error)) as raised:
            fl.load_image(data, transform)
        assert str(raised.value) == str(error)
        return
    state = torch.get_rng_state()
    torch.manual_seed(seed)
    assert_identical(fl.load_image(data, transform), expected)
    assert torch.equal(torch.get_rng_state(), state)


def geometry(T):
    margin = st.integers(0, 9)
    padding = st.none() | margin | st.tuples(margin, margin) | st.tuples(*[margin] * 4)
    return st.one_of(
        st.builds(T.Resize, SIZES, MODES),
        st.builds(T.Resize, SIDES, max_size=st.integers(1, 100)),
        st.builds(
            T.RandomResizedCrop,
            SIZES,
            st.sampled_from([(0.08, 1.0), (0.9, 1.0), (1, 1), (2.0, 3.0)]),
            st.sampled_from([(3 / 4, 4 / 3), (1, 1), (0.1, 10), (3.0, 4.0)]),
            MODES,
        ),
        st.builds(T.CenterCrop, SIZES),
        st.builds(T.RandomCrop, SIZES, padding, st.booleans(), st.sampled_from([0, 0, 0, 9])),
        st.builds(T.RandomHorizontalFlip, st.sampled_from([0.0, 0.5, 1.0])),
        st.builds(T.RandomVerticalFlip),
    )


def tails(T):
    normalize = st.builds(T.Normalize, st.just(MEAN), st.just(STD), st.booleans())
    if T is v1:
        cast = st.builds(v1.ConvertImageDtype, FLOATS)
        first = st.builds(v1.PILToTensor) | st.builds(v1.ToTensor)
    else:
        cast = st.builds(v2.ToDtype, FLOATS | st.just(torch.uint8), st.booleans())
        cast |= st.builds(v2.ToPureTensor)
        first = st.builds(v2.PILToTensor) | st.builds(v2.ToImage) | st.builds(v2.ToTensor)
    rest = st.lists(st.one_of(cast, normalize, geometry(T)), max_size=4)
    return st.builds(lambda head, tail: [head, *tail], first, rest)


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("part", ["geometry", "tensor", "mixed"])
@given(
    data=st.data(), width=st.integers(1, 120), height=st.integers(1, 120), seed=st.integers(0, 99)
)
def test_any_pipeline(T, part, data, width, height, seed):
    step = geometry(T)
    if part == "mixed":
        step |= st.sampled_from([T.ColorJitter(0.4, 0.4), T.Grayscale(), T.RandomRotation(20)])
    steps = data.draw(st.lists(step, min_size=1, max_size=1 if part == "tensor" else 4))
    if part != "geometry":
        steps += data.draw(tails(T))
    image = textured(width, height, data.draw(st.sampled_from(["RGB", "L"])))
    assert_same(encode(image), T.Compose(steps), seed)


def augmentation(T):
    amount = st.sampled_from([0, 0.4])
    fill = st.sampled_from([0, 0, 99.5, (1, 2, 3), [7], None, 300, (1, 2)])
    margin = st.integers(-1, 30)
    padding = margin | st.tuples(margin, margin) | st.tuples(*[margin] * 4)
    modes = st.sampled_from(["constant", "edge", "reflect", "symmetric"])
    filters = st.sampled_from([InterpolationMode(m) for m in ("nearest", "bilinear", "bicubic")])
    step = st.one_of(
        st.builds(T.ColorJitter, amount, amount, amount, amount),
        st.builds(T.Grayscale, st.sampled_from([1, 3, 2])),
        st.builds(T.RandomGrayscale, st.just(0.5)),
        st.builds(T.Pad, padding, fill.filter(lambda value: value is not None), modes),
        st.builds(T.RandomSolarize, st.floats(0, 256)),
        st.builds(T.RandomPosterize, st.integers(1, 8)),
        st.builds(T.RandomAdjustSharpness, st.floats(0, 3)),
        st.sampled_from([T.RandomInvert(), T.RandomAutocontrast(), T.RandomEqualize()]),
        st.builds(T.RandAugment, st.integers(0, 6), st.integers(0, 30), st.just(31), filters, fill),
        st.builds(T.TrivialAugmentWide, st.integers(2, 40), filters | MODES, fill),
        st.sampled_from([T.RandomResizedCrop(20), T.GaussianBlur(1), T.RandomRotation(9)]),
    )
    return step | st.builds(T.RandomApply, st.lists(step, min_size=1, max_size=3))


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data(), width=SIDES, height=SIDES, seed=st.integers(0, 999))
def test_any_augmentation(T, data, width, height, seed):
    steps = data.draw(st.lists(augmentation(T), min_size=1, max_size=5))
    image = textured(width, height, data.draw(st.sampled_from(["RGB", "L"])))
    assert_same(encode(image), T.Compose([*steps, T.PILToTensor()]), seed)


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
def test_policies_and_jitter_run_natively(T, monkeypatch):
    jitter = T.RandomApply([T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomGrayscale(), T.Pad(2)])
    transform = T.Compose([T.RandAugment(3), T.TrivialAugmentWide(), jitter, T.PILToTensor()])
    monkeypatch.setattr(UndecodedCanvas, "to_image", None)
    for seed in range(60):
        assert_same(DATA, transform, seed)


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
def test_a_gaussian_blur_is_native_only_if_fast(T, monkeypatch):
    transform = T.Compose([T.GaussianBlur((9, 5)), T.PILToTensor(), T.RandomErasing(1)])
    assert_same(DATA, transform)
    torch.manual_seed(0)
    expected = transform(pillow_rgb(DATA))
    monkeypatch.setattr(UndecodedCanvas, "to_image", None)
    torch.manual_seed(0)
    assert (fl.load_image(DATA, transform, "fast").int() - expected).abs().max() <= 1


def recipe(T, dtype=torch.float32):
    crop = [T.RandomResizedCrop((37, 41)), T.RandomHorizontalFlip()]
    if T is v1:
        return T.Compose([*crop, T.ToTensor(), T.Normalize(MEAN, STD), T.ConvertImageDtype(dtype)])
    return T.Compose([*crop, T.ToImage(), T.ToDtype(dtype, scale=True), T.Normalize(MEAN, STD)])


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_output_types(target, T, dtype):
    for seed in range(4):
        assert_same(DATA, recipe(T, dtype), seed)
        assert_same(DATA, T.Compose([recipe(T, dtype), lambda x: x - x.mean()]), seed)


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
def test_known_steps_never_reach_pillow_or_run_as_python(T, monkeypatch):
    front = [T.Resize(50), T.CenterCrop(60), T.RandomCrop(56, 2), T.RandomVerticalFlip()]
    transform = T.Compose([*front, recipe(T)])
    fl.load_image(DATA, transform)
    monkeypatch.setattr(Image, "open", None)
    monkeypatch.setattr(Image, "frombytes", None)
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        assert fl.load_image(DATA, transform).shape == (3, 37, 41)
    finally:
        sys.setprofile(None)
    assert not [file for file in files if "torchvision/transforms" in file]


def test_a_tensor_crop_decodes_only_its_region(monkeypatch):
    transform = v2.Compose([v2.ToImage(), v2.RandomResizedCrop(20, scale=(0.1, 0.2))])
    sizes, render = [], _core.render
    monkeypatch.setattr(_core, "render", lambda *a: sizes.append(a[1].size) or render(*a))
    assert_same(DATA, transform)
    assert sizes[0][0] * sizes[0][1] < 97 * 64 / 4


def test_changes_to_a_transform_take_effect():
    transform = recipe(v1)
    assert_same(DATA, transform)
    transform.transforms[0].size = (12, 12)
    transform.transforms[3].mean = torch.tensor([0.1, 0.2, 0.3])
    assert_same(DATA, transform)
    transform.transforms[3].mean[0] = 0.9
    assert_same(DATA, transform)


def test_subclasses_and_hooks_run_as_python():
    class Halving(v1.Resize):
        def forward(self, image):
            return image.reduce(2)

    hooked = v1.Resize(10)
    hooked.register_forward_hook(lambda module, inputs, output: output.rotate(45))
    assert_same(DATA, v1.Compose([Halving(5), hooked, v1.ToTensor()]))


@pytest.mark.parametrize(
    "tail",
    [
        v1.Normalize(MEAN, (0, 1, 1)),
        v1.Normalize((0.5, 0.5), (1, 1)),
        v1.Normalize(0.5, 0.25),
        v1.Normalize(torch.linspace(0, 1, 64 * 97).view(1, 64, 97), (1,)),
        v2.ToDtype({torch.Tensor: torch.float16}),
        torch.nn.Sequential(v1.Normalize(MEAN, STD), v1.RandomErasing(1)),
    ],
)
def test_unusual_tails(tail):
    assert_same(DATA, v1.Compose([v1.ToTensor(), tail]))


def test_a_replaced_method_is_honoured(monkeypatch):
    transform = recipe(v1)
    assert_same(DATA, transform)
    transform.transforms[0].get_params = lambda *_: (1, 2, 30, 40)
    assert_same(DATA, transform)
    monkeypatch.setattr(v1.RandomResizedCrop, "get_params", staticmethod(lambda *_: (0, 0, 9, 9)))
    assert_same(DATA, recipe(v1))


def test_a_step_behind_a_tensor_crop_rounds_as_it_would():
    standardise = v1.Compose(
        [v1.ToTensor(), v1.RandomCrop(200), lambda x: (x - x.mean()) / x.std()]
    )
    for seed in range(5):
        assert_same(encode(textured(300, 260)), standardise, seed)


def test_another_default_dtype():
    torch.set_default_dtype(torch.float64)
    try:
        for seed in range(5):
            assert_same(DATA, recipe(v1), seed)
    finally:
        torch.set_default_dtype(torch.float32)


def test_torchvisions_warning_is_kept():
    with pytest.warns(UserWarning, match="Anti-alias"):
        fl.load_image(DATA, v1.Resize(9, antialias=False))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fl.load_image(DATA, v1.Resize(9))


def test_results_are_never_overwritten_and_buffers_are_reused():
    transform = recipe(v1)
    kept = [fl.load_image(DATA, transform) for _ in range(20)]
    copies = [tensor.clone() for tensor in kept]
    for round in range(2):
        torch.manual_seed(0)
        before = _core.system_allocations()
        for _ in range(50):
            fl.load_image(DATA, transform).zero_()
        assert round == 0 or _core.system_allocations() == before
    assert all(map(torch.equal, kept, copies))


def test_threads_share_the_engine():
    transform = v1.Compose([v1.Resize(40), v1.ToTensor()])
    files = [encode(textured(200 + n, 150, seed=n)) for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda data: fl.load_image(data, transform), files * 20))
    for data, result in zip(files * 20, results, strict=True):
        assert_identical(result, transform(pillow_rgb(data)))


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared photos")
def test_real_photos():
    transform = v1.Compose([v1.RandomResizedCrop(224), *recipe(v1).transforms[1:]])
    for seed, path in enumerate(sorted([*SHARED.glob("photos/*/*"), *SHARED.glob("coco/*")])):
        assert_same(path.read_bytes(), transform, seed)
