"""Which path an image takes, and what the job is told about it."""

import sys
import textwrap

import pytest

from commands import feedline
from pictures import encode, textured

PRELUDE = """\
import copy, os
from PIL import Image, ImageOps
from feedline import _core
from feedline.accelerate import renderer
renders = []
def spy(source, plan, fast):
    renders.append(type(source).__name__)
    return _core.render_bytes(source, plan, fast)
object.__setattr__(renderer.BYTES, "natively", spy)
"""
FIRST_LINE = PRELUDE.count("\n") + 1


@pytest.fixture
def accelerated(tmp_path):
    for name, format in (("a.jpg", "JPEG"), ("a.png", "PNG"), ("a.tif", "TIFF")):
        (tmp_path / name).write_bytes(encode(textured(90, 70), format, compression="tiff_lzw"))

    def run(code):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(code).lstrip("\n"))
        return feedline("run", "--", sys.executable, "script.py", cwd=tmp_path)

    return run


def test_nothing_is_decoded_until_pixels_are_needed(accelerated):
    done = accelerated("""
        image = Image.open("a.jpg")
        image.load()
        image = ImageOps.exif_transpose(copy.deepcopy(image)).convert("RGB")
        image = copy.copy(image.crop((1, 1, 50, 50)).resize((9, 9)).transpose(0))
        print(image.size, image.mode, image.getbands(), renders)
        image.tobytes()
        print(renders)
    """)
    assert done.stdout == "(9, 9) RGB ('R', 'G', 'B') []\n['JpegSource']\n"


def test_augmentation_waits_too_and_runs_once_for_many_crops(accelerated):
    done = accelerated("""
        from PIL import ImageEnhance, ImageFilter
        image = ImageOps.equalize(ImageOps.solarize(Image.open("a.jpg").rotate(9, 3)))
        image = ImageEnhance.Contrast(ImageOps.autocontrast(image)).enhance(2)
        image = ImageOps.expand(image.filter(ImageFilter.GaussianBlur(1)), 2).point(lambda v: v)
        print(renders)
        crops = [image.crop((n, n, 20, 20)) for n in range(4)]
        print(renders, [crop._feedline_pending.plan.step_count for crop in crops])
    """)
    assert done.stdout == "[]\n['JpegSource'] [9, 1, 1, 1]\n"


def test_an_image_with_many_crops_is_decoded_once_after_the_first(accelerated):
    done = accelerated("""
        for crops in (3, 3, 1, 1):
            image = Image.open("a.jpg").convert("RGB")
            for n in range(crops):
                image.crop((n, n, 20, 20)).tobytes()
            print(*(name[0] for name in renders), sep="")
            renders.clear()
    """)
    # J: a region is decoded from the JPEG. D: it is cut from one whole decode.
    assert done.stdout.split() == ["JDD", "DDD", "D", "J"]


def test_kept_images_let_go_of_their_sources_and_are_made_once(accelerated):
    done = accelerated("""
        import gc
        def sources():
            origins = [each for each in gc.get_objects() if type(each) is renderer.Origin]
            return [type(origin.source).__name__ for origin in origins]
        cache = [Image.open(name).resize((9, 9)) for name in ("a.jpg", "a.png") * 20]
        whole = Image.open("a.jpg").convert("RGB")
        print(len(sources()))
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        renders.clear()
        [image.tobytes() for image in cache]
        print(sources(), renders)
    """)
    assert done.stdout == "9\n['DecodedSource'] []\n"


def test_a_daemon_thread_in_the_engine_does_not_abort_the_exit(accelerated):
    done = accelerated("""
        import threading, time
        def prefetch():
            while True:
                Image.open("a.jpg").resize((900, 900)).tobytes()
        class SlowToDie:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        import sys
        sys.last_to_die = SlowToDie()
        for _ in range(4):
            threading.Thread(target=prefetch, daemon=True).start()
        time.sleep(0.3)
    """)
    assert "terminate called" not in done.stderr


def test_each_fallback_has_its_line_and_reason(accelerated):
    report = accelerated("""
        for _ in range(3): Image.open("a.jpg").tobytes()
        for _ in range(2): Image.open("a.png").convert("RGB").load()
        Image.open("a.jpg").quantize(10)
        Image.open("a.tif").load()
    """).stderr
    assert "4 of 7 images (57.1%) took the native path" in report
    assert "2 x decoded by Pillow at " in report
    assert f"script.py:{FIRST_LINE + 1}: the file is PNG" in report
    assert f"script.py:{FIRST_LINE + 2}: Pillow's quantize needs pixels" in report
    assert f"script.py:{FIRST_LINE + 3}: the file is TIFF" in report


@pytest.mark.parametrize("good_results", [0, 511])
def test_a_wrong_result_switches_every_process_off(accelerated, good_results):
    done = accelerated(f"""
        def load():
            return Image.open("a.jpg").resize((9, 9)).tobytes()
        right = load()
        if os.fork() == 0:
            for _ in range({good_results}):
                load()
            object.__setattr__(renderer.BYTES, "natively", lambda *a: bytes(243))
            print(load() == right, flush=True)
            os._exit(0)
        os.wait()
        renders.clear()
        print(load() == right, renders)
    """)
    assert done.stdout == "True\nTrue []\n"
    assert done.stderr.count("acceleration is off from here on") == 1
    assert "in a self-check the engine's pixels differed" in done.stderr


def test_a_pillow_that_resizes_differently_keeps_the_job(accelerated):
    done = accelerated("""
        from feedline.loader import pillow_match
        pillow_match.pass_order = lambda: None
        print(Image.open("a.jpg").resize((9, 9)).size)
    """)
    assert done.stdout == "(9, 9)\n"
    assert "Pillow's resize needs pixels" in done.stderr


@pytest.mark.parametrize(
    "first",
    [
        "PIL.JpegImagePlugin",
        "PIL.ImageFile",
        "PIL.ImageOps",
        "feedline.loader.image",
        "torchvision.transforms.v2",
    ],
)
def test_any_order_of_imports(accelerated, tmp_path, first):
    code = f"import {first}, PIL.Image as I; I.open('a.jpg').tobytes()"
    report = feedline("run", "--", sys.executable, "-c", code, cwd=tmp_path).stderr
    assert report.startswith("feedline: 1 of 1 images")
