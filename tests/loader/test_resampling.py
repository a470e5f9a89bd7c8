"""The engine's geometry equals the installed Pillow's, on every target."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from feedline import _core
from feedline.loader import pillow_bridge, pillow_match
from pictures import noise

FILTERS = st.integers(0, 5)
SIDES = st.one_of(st.integers(1, 70), st.integers(1, 400))
MODES = st.sampled_from(["RGB", "L"])


def resized(plan, size, resample, box=None):
    return plan.resize(*size, resample, pillow_match.pass_order(), box)


def assert_renders(source, plan, expected):
    assert plan.size == expected.size
    assert _core.render_bytes(source, plan, False) == expected.tobytes()


def test_the_installed_pillow_is_one_that_the_engine_equals():
    assert pillow_match.pass_order() is not None
    assert pillow_match.decodes_jpeg_alike()


def test_the_probe_accepts_only_one_pass_order():
    assert sum(map(pillow_match._resizes_match, _core.PassOrder)) == 1


@given(SIDES, SIDES, st.tuples(SIDES, SIDES), FILTERS, MODES)
def test_resize(target, width, height, size, resample, mode):
    image = noise(width, height, mode)
    source = pillow_bridge.snapshot(image)
    assert_renders(source, resized(source.plan(), size, resample), image.resize(size, resample))


@pytest.mark.parametrize("resample", range(6))
def test_every_partial_vector(target, resample):
    for side in range(1, 67):
        image = noise(side, 67 - side, seed=side)
        source = pillow_bridge.snapshot(image)
        for size in ((67 - side, side), (side, side), (33, 67 - side)):
            plan = resized(source.plan(), size, resample)
            assert_renders(source, plan, image.resize(size, resample))


@pytest.mark.parametrize("resample", range(6))
@pytest.mark.parametrize(
    ("before", "after"),
    [((9000, 3), (2, 5)), ((3, 9000), (5, 2)), ((1, 1), (300, 2)), ((5, 501), (9, 500))],
)
def test_extreme_scales(target, before, after, resample):
    image = noise(*before)
    source = pillow_bridge.snapshot(image)
    assert_renders(source, resized(source.plan(), after, resample), image.resize(after, resample))


def draw_box(data, size):
    def span(side):
        ends = st.integers(0, 8 * side) if data.draw(st.booleans()) else st.integers(0, side)
        low, high = sorted(data.draw(st.lists(ends, min_size=2, max_size=2, unique=True)))
        return (low / 8.1, high / 8.1) if high > side else (low, high)

    (left, right), (top, bottom) = span(size[0]), span(size[1])
    return left, top, right, bottom


@given(st.data(), SIDES, SIDES, MODES)
def test_any_chain_of_steps(target, data, width, height, mode):
    image = noise(width, height, mode)
    source = pillow_bridge.snapshot(image)
    plan = source.plan()
    kinds = st.sampled_from(["crop", "resize", "box", "transpose", "convert"])
    for kind in data.draw(st.lists(kinds, min_size=1, max_size=6)):
        size = data.draw(st.tuples(st.integers(1, 90), st.integers(1, 90)))
        if kind == "crop":
            left, top = (data.draw(st.integers(-20, side + 3)) for side in image.size)
            box = left, top, left + size[0], top + size[1]
            image, plan = image.crop(box), plan.crop(*box)
        elif kind == "transpose":
            method = data.draw(st.sampled_from(Image.Transpose))
            image, plan = image.transpose(method), plan.transpose(method)
        elif kind == "convert":
            image = image.convert(data.draw(MODES))
            plan = plan.convert(len(image.mode))
        else:
            resample = data.draw(FILTERS)
            box = draw_box(data, image.size) if kind == "box" else None
            image, plan = image.resize(size, resample, box), resized(plan, size, resample, box)
    assert_renders(source, plan, image)


@pytest.mark.parametrize(
    "add",
    [
        lambda plan: plan.crop(3, 3, 3, 9),
        lambda plan: plan.crop(-(2**31), 0, 2**31 - 1, 1),
        lambda plan: plan.transpose(7),
        lambda plan: resized(plan, (0, 4), 2),
        lambda plan: resized(plan, (2**20, 2**20), 2),
        lambda plan: resized(plan, (4, 4), 99),
        lambda plan: resized(plan, (4, 4), 2, (0, 0, 11, 5)),
        lambda plan: resized(plan, (4, 4), 2, (0, float("nan"), 5, 5)),
    ],
)
def test_a_step_that_cannot_run_is_declined(add):
    with pytest.raises(_core.Declined):
        add(_core.Plan(10, 10, 3))
