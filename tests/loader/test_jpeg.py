"""A region of a JPEG equals that region of Pillow's whole decode."""

import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from feedline import _core
from pictures import cjpeg, damage, encode, noise, pillow_rgb, textured

SAMPLINGS = ["1x1", "2x1", "1x2", "2x2", "4x1", "1x4", "4x2", "3x1", "3x2", "2x2,2x1,1x2"]
SAMPLINGS += ["1x1,2x2,2x2", "2x2,2x2,1x1"]
VARIANTS = [
    [],
    ["-optimize"],
    ["-progressive"],
    ["-grayscale"],
    ["-rgb"],
    ["-restart", "1"],
    ["-restart", "3B"],
    ["-restart", "2B", "-progressive"],
]


def region(data, box=None):
    source = _core.open_bytes(data, 10**6)
    plan = source.plan().convert(3)
    return _core.render_bytes(source, plan.crop(*box) if box else plan, False)


def assert_regions_match(data, count, seed=0):
    whole, rng = pillow_rgb(data), random.Random(seed)
    assert region(data) == whole.tobytes()
    for _ in range(count):
        left, top = rng.randrange(whole.width), rng.randrange(whole.height)
        most = rng.choice((1, 3, 1000))
        right = rng.randint(left + 1, min(left + most, whole.width))
        box = left, top, right, rng.randint(top + 1, whole.height)
        assert region(data, box) == whole.crop(box).tobytes(), box


@pytest.mark.parametrize("flags", VARIANTS, ids=" ".join)
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_regions_for_every_layout(sampling, flags):
    for size in ((131, 117), (64, 64), (5, 70), (49, 3)):
        assert_regions_match(cjpeg(noise(*size), *flags, "-sample", sampling), 60)


@given(
    st.integers(1, 150),
    st.integers(1, 150),
    st.sampled_from([1, 30, 75, 95, 100]),
    st.integers(0, 2),
    st.booleans(),
    st.sampled_from([noise, textured]),
    st.sampled_from(["RGB", "L", "CMYK"]),
)
def test_regions_for_any_size_and_quality(
    target, width, height, quality, subsampling, optimize, make, mode
):
    options = {"quality": quality, "subsampling": subsampling, "optimize": optimize}
    # Pillow's encoder sizes its buffer too small for optimised noise.
    options["optimize"] &= make is textured and quality < 95
    assert_regions_match(encode(make(width, height, mode), **options), 4, seed=width)


def test_one_scan_for_each_component(tmp_path):
    script = tmp_path / "scans"
    script.write_text("0;\n1;\n2;\n")
    assert_regions_match(cjpeg(textured(90, 70), "-scans", str(script)), 40)


def test_ycck():
    data = encode(textured(60, 40, "CMYK"))
    at = data.index(b"Adobe") + 11
    ycck = data[:at] + b"\2" + data[at + 1 :]
    assert region(ycck) != region(data)
    assert_regions_match(ycck, 10)


def test_bytes_behind_the_image_are_ignored():
    assert_regions_match(encode(textured(40, 40)) + b"\xff\xd8 and then anything", 5)


@pytest.mark.parametrize("flags", [[], ["-progressive"], ["-restart", "2B"]], ids=str)
def test_every_truncation_is_declined(flags):
    data = cjpeg(textured(24, 24), *flags)
    for length in range(len(data)):
        with pytest.raises(_core.Declined):
            _core.open_bytes(data[:length], 10**6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("flags", VARIANTS, ids=" ".join)
def test_what_is_accepted_after_damage_is_what_pillow_loads(flags, request):
    """The stand-ins rest on this: acceptance proves that load() would not raise."""
    thorough = request.config.getoption("hypothesis_profile") == "thorough"
    intact, rng = cjpeg(textured(45, 38), *flags), random.Random(0)
    outcomes = {"declined": 0, "declined later": 0, "decoded": 0}
    for _ in range(100_000 if thorough else 2500):
        data = damage(intact, rng)
        try:
            size = _core.open_bytes(data, 10**6).plan().size
            image = Image.open(io.BytesIO(data))
        except (_core.Declined, _core.TooLarge, OSError):
            outcomes["declined"] += 1
            continue
        whole = image.convert("RGB")
        box = rng.randrange(size[0]), rng.randrange(size[1]), *size
        try:
            assert region(data, box) == whole.crop(box).tobytes()
            outcomes["decoded"] += 1
        except _core.Declined:
            outcomes["declined later"] += 1
    assert min(outcomes.values()) > 20, outcomes
