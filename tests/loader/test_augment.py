"""The engine's augmentation equals the installed Pillow's and torchvision's, on every target."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from torchvision.transforms import functional, v2

from feedline import _core
from feedline.loader import pillow_bridge, pillow_match
from pictures import encode, noise, pillow_rgb, textured

OPS = ("lookup", "enhance", "hue", "autocontrast", "equalize", "affine", "gaussian_blur", "pad")
BLACK = (0, 0, 0)
SIDES = st.integers(1, 4) | st.integers(1, 70)
MODES = st.sampled_from(["RGB", "L"])
FILTERS = st.sampled_from([0, 2, 3])
COLOURS = st.tuples(*[st.integers(0, 255)] * 3) | st.just((128, 128, 128))


def numbers(bound):
    """With tenths, which put points on or beside the edges of pixels."""
    return st.floats(-bound, bound) | st.integers(-10 * bound, 10 * bound).map(lambda n: n / 10)


def on_every_target(source, plan):
    try:
        for target in reversed(_core.targets()):
            _core.use_target(target)
            yield _core.render_bytes(source, plan, False)
    finally:
        _core.use_target(_core.targets()[0])


def assert_renders(source, plan, expected):
    assert (plan.size, plan.channels) == (expected.size, len(expected.mode))
    assert set(on_every_target(source, plan)) == {expected.tobytes()}


def ink(image, colour):
    return colour[0] if image.mode == "L" else colour


# Each of these draws a step, and gives the image and the plan after it.


def lookup(draw, image, plan):
    table = noise(256, plan.channels, "L", draw(st.integers(0, 9))).tobytes()
    threshold, bits = draw(st.floats(-1, 257)), draw(st.integers(1, 8))
    return [
        (image.point(list(table)), plan.lookup(table)),
        (ImageOps.invert(image), plan.invert()),
        (ImageOps.solarize(image, threshold), plan.solarize(threshold)),
        (ImageOps.posterize(image, bits), plan.posterize(bits)),
    ][draw(st.integers(0, 3))]


def enhance(draw, image, plan):
    kind, factor = draw(st.sampled_from(_core.Enhancement)), draw(numbers(3) | numbers(10**6))
    enhancer = getattr(ImageEnhance, pillow_bridge.ENHANCERS[kind])
    return enhancer(image).enhance(factor), plan.enhance(kind, factor)


def hue(draw, image, plan):
    factor = draw(st.floats(-0.5, 0.5))
    return functional.adjust_hue(image, factor), plan.shift_hue(factor)


def autocontrast(draw, image, plan):
    return ImageOps.autocontrast(image), plan.autocontrast()


def equalize(draw, image, plan):
    return ImageOps.equalize(image), plan.equalize()


def affine(draw, image, plan):
    a, b, d, e = (draw(numbers(2)) for _ in range(4))
    c, f = draw(numbers(20)), draw(numbers(20))
    shapes = [(a, b, c, d, e, f), (a, 0, c, 0, e, f), (a, b, c, 0, 1, 3), (1, 0, -2, d, e, f)]
    # The last is too large for Pillow's fixed point.
    matrix = draw(st.sampled_from([*shapes, (a, b, c, d, 30000, -15000 + f)]))
    size, resample, fill = draw(st.tuples(SIDES, SIDES)), draw(FILTERS), draw(COLOURS)
    return (
        image.transform(size, Image.Transform.AFFINE, matrix, resample, fillcolor=ink(image, fill)),
        plan.affine(*size, matrix, resample, fill),
    )


def rotate(draw, image, plan):
    degrees = draw(numbers(400) | st.integers(-30, 30).map(lambda n: 15 * n) | st.just(-1e-20))
    resample, fill = draw(FILTERS), draw(COLOURS)
    rotated = image.rotate(degrees, resample, fillcolor=ink(image, fill))
    return rotated, plan.rotate(degrees, resample, fill)


def gaussian_blur(draw, image, plan):
    radius = abs(draw(numbers(3) | numbers(100) | numbers(10**4)))
    return image.filter(ImageFilter.GaussianBlur(radius)), plan.gaussian_blur(radius)


def pad(draw, image, plan):
    margins = draw(st.tuples(*[st.integers(0, 20)] * 4))
    mode, fill = draw(st.sampled_from(_core.PadMode)), draw(COLOURS)
    padded = functional.pad(image, margins, ink(image, fill), mode.name.lower())
    return padded, plan.pad(margins, mode, fill)


def crop(draw, image, plan):
    left, top = (draw(st.integers(-2, side - 1)) for side in image.size)
    box = left, top, left + draw(SIDES), top + draw(SIDES)
    return image.crop(box), plan.crop(*box)


def transpose(draw, image, plan):
    method = draw(st.sampled_from(Image.Transpose))
    return image.transpose(method), plan.transpose(method)


def convert(draw, image, plan):
    mode = draw(MODES)
    return image.convert(mode), plan.convert(len(mode))


def resize(draw, image, plan):
    size = draw(st.tuples(SIDES, SIDES))
    return image.resize(size, 2), plan.resize(*size, 2, pillow_match.pass_order())


AUGMENTATIONS = [lookup, enhance, hue, autocontrast, equalize, affine, rotate, gaussian_blur, pad]


def check_chain(draw, steps):
    make = draw(st.sampled_from([noise, textured]))
    first = image = make(draw(SIDES), draw(SIDES), draw(MODES))
    source = pillow_bridge.snapshot(image)
    plan = source.plan()
    for step in steps:
        image, plan = step(draw, image, plan)
    assert_renders(source, plan, image)
    assert pillow_bridge.replay(first, plan).tobytes() == image.tobytes()


@pytest.mark.parametrize("step", AUGMENTATIONS)
@given(st.data())
def test_one_step(step, data):
    check_chain(data.draw, [step])


@settings(max_examples=2 * settings().max_examples)
@given(st.data())
def test_any_chain_of_steps(data):
    steps = st.sampled_from([*AUGMENTATIONS, crop, crop, transpose, convert, resize])
    check_chain(data.draw, data.draw(st.lists(steps, min_size=2, max_size=5)))


@pytest.mark.parametrize("step", AUGMENTATIONS)
@settings(max_examples=settings().max_examples // 5)
@given(st.data())
def test_a_window_of_gray_that_passes_for_rgb(step, data):
    def gray(draw, image, plan):
        return image.convert("L").convert("RGB"), plan.convert(1).convert(3)

    check_chain(data.draw, [gray, step, crop])


@pytest.mark.parametrize("resample", [0, 2, 3])
@pytest.mark.parametrize(
    "matrix", [(1, 0.3, 0, 0, 1, 0), (1, 0, 0, 0.1, 1, -9.5), (0.9, 0.1, 0) * 2]
)
def test_long_rows(matrix, resample):
    image = textured(301, 270)
    source = pillow_bridge.snapshot(image)
    expected = image.transform(image.size, Image.Transform.AFFINE, matrix, resample)
    assert_renders(source, source.plan().affine(*image.size, matrix, resample, BLACK), expected)


def test_every_hue():
    levels = np.arange(256, dtype=np.uint8)
    sides = np.meshgrid(levels, levels, np.uint8([0, 77]))
    faces = [np.stack(sides[turn:] + sides[:turn], -1).reshape(256, 512, 3) for turn in range(3)]
    image = Image.fromarray(np.concatenate(faces))
    source = pillow_bridge.snapshot(image)
    assert_renders(source, source.plan().shift_hue(0.07), functional.adjust_hue(image, 0.07))


@pytest.mark.parametrize("blur", [functional.gaussian_blur, v2.functional.gaussian_blur])
@pytest.mark.parametrize(
    ("size", "kernel", "sigma"),
    [((99, 80), (23, 9), (2.0, 0.7)), ((5, 3), (9, 5), (3.0, 3.0)), ((1, 40), (1, 3), (0.1, 0.1))],
)
def test_a_kernel_blur_is_rarely_off_and_then_by_one(blur, size, kernel, sigma):
    image = noise(*size)
    source = pillow_bridge.snapshot(image)
    (ours,) = set(on_every_target(source, source.plan().kernel_blur(*kernel, *sigma)))
    errors = abs(np.frombuffer(ours, np.uint8) - np.array(blur(image, kernel, sigma), int).ravel())
    assert errors.max() <= 1
    assert errors.mean() < 1e-3


@pytest.mark.parametrize("op", OPS)
def test_a_probe_accepts_this_pillow_and_not_one_that_differs(op, monkeypatch):
    assert pillow_match.matches(op)
    replay = pillow_bridge.replay
    monkeypatch.setattr(pillow_bridge, "replay", lambda *args: ImageOps.mirror(replay(*args)))
    assert not pillow_match.matches.__wrapped__(op)


def test_fast_reduces_only_if_the_augmentation_follows_the_resize():
    data = encode(textured(200, 160))
    source, order = _core.open_bytes(data, 1 << 20), pillow_match.pass_order()
    before = source.plan().rotate(20, 2, BLACK).resize(40, 32, 2, order)
    expected = pillow_bridge.replay(pillow_rgb(data), before).tobytes()
    assert _core.render_bytes(source, before, True) == expected

    small = source.plan().resize(40, 32, 2, order)
    reduced = _core.render_bytes(source, small, True)
    assert reduced != _core.render_bytes(source, small, False)
    expected = pillow_bridge.image_of(reduced, small).rotate(20, 2).tobytes()
    assert _core.render_bytes(source, small.rotate(20, 2, BLACK), True) == expected


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, 1e300])
@pytest.mark.parametrize(
    "add",
    [
        lambda plan, x: plan.enhance(_core.Enhancement.COLOUR, x),
        lambda plan, x: plan.shift_hue(x),
        lambda plan, x: plan.affine(5, 5, (1, 0, x, 0, 1, 0), 3, BLACK),
        lambda plan, x: plan.affine(5, 5, (1, 0, 0, x, 1, 0), 0, BLACK),
        lambda plan, x: plan.rotate(x * x, 0, BLACK),
        lambda plan, x: plan.gaussian_blur(x),
        lambda plan, x: plan.kernel_blur(3, 3, 1, x),
    ],
)
def test_a_wild_number_is_declined(add, bad):
    with pytest.raises(_core.Declined):
        add(_core.Plan(10, 10, 3), bad)


@pytest.mark.parametrize(
    "add",
    [
        lambda plan: plan.lookup(bytes(512)),
        lambda plan: plan.convert(1).lookup(bytes(768)),
        lambda plan: plan.posterize(9),
        lambda plan: plan.rotate(9, Image.Resampling.LANCZOS, BLACK),
        lambda plan: plan.affine(0, 5, (1, 0, 0, 0, 1, 0), 0, BLACK),
        lambda plan: plan.gaussian_blur(-1),
        lambda plan: plan.kernel_blur(4, 3, 1, 1),
        lambda plan: plan.kernel_blur(3, 21, 1, 1),
        lambda plan: plan.pad((0, -1, 0, 0), _core.PadMode.EDGE, BLACK),
        lambda plan: plan.pad((2**31 - 1,) * 4, _core.PadMode.EDGE, BLACK),
    ],
)
def test_a_step_that_cannot_run_is_declined(add):
    with pytest.raises(_core.Declined):
        add(_core.Plan(10, 10, 3))
