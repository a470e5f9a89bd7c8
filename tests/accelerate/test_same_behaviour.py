"""A script sees the same values, types, warnings and exceptions with and without stand-ins."""

import json
import random
import re

import pytest
from PIL import Image

from commands import feedline, job, run
from jobs.pillow_habits import HABITS
from pictures import SHARED_IMAGES, damage, encode, noise, png, textured

ENDS_IN_AN_ERROR = {"truncated_files"}


def write_inputs(folder):
    image, exif = textured(160, 120), Image.Exif()
    exif[0x0112] = 6
    files = {
        "rgb.jpg": encode(image),
        "large.jpg": encode(noise(900, 700), quality=100, subsampling=0),
        "progressive.jpg": encode(image, progressive=True),
        "turned.jpg": encode(image, exif=exif),
        "gray.jpg": encode(image.convert("L")),
        "cmyk.jpg": encode(image.convert("CMYK")),
        "cut.jpg": encode(image)[:-900],
        "palette.png": encode(image.convert("P"), "PNG"),
        "alpha.png": encode(textured(90, 80, "RGBA"), "PNG"),
        "deep.png": png(70, 70, 16, 0, [bytes(range(140))] * 70),
        "a.gif": encode(image, "GIF"),
        "a.webp": encode(image, "WEBP"),
    }
    rng = random.Random(0)
    small = [encode(textured(40, 30), progressive=each) for each in (False, True)]
    files |= {f"damaged/{n}.jpg": damage(small[n % 2], rng) for n in range(600)}
    (folder / "damaged").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits")
    write_inputs(folder)
    command = job("pillow_habits", *SHARED_IMAGES)
    options = ["-o", folder / "profile", "--set", "accelerate=exact"]
    return {
        "plain": run(*command, cwd=folder),
        "run": feedline("run", "--", *command, cwd=folder),
        "profile": feedline("profile", *options, "--", *command, cwd=folder),
    }


@pytest.mark.parametrize("name", HABITS)
@pytest.mark.parametrize("way", ["run", "profile"])
def test_habit(runs, name, way):
    if name == "public_format_files" and not SHARED_IMAGES:
        pytest.skip("needs the shared format files")
    plain = json.loads(runs["plain"].stdout)[name]
    assert str(plain[-4]).startswith("raised") == (name in ENDS_IN_AN_ERROR), plain[-4]
    assert json.loads(runs[way].stdout)[name] == plain


def test_the_habits_met_the_engine(runs):
    report = runs["run"].stderr
    assert int(re.search(r"feedline: (\d+) of", report)[1]) > 150
    assert "switched off" not in report
    assert " is off" not in report
