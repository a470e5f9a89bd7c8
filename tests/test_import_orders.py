"""Other packages bring their own codecs. Whichever is loaded first, all decode alike."""

import hashlib
import importlib.util
import json

import pytest

import pictures
from commands import job, run
from videos import H264, displayed, make_video

# In this order: even without Feedline, OpenCV reads no PNG if decord was imported first.
BUNDLERS = [name for name in ("av", "cv2", "decord") if importlib.util.find_spec(name)]
ORDERS = [
    # The native modules alone, before and after each of those that need no torch.
    *(["core", name] for name in BUNDLERS),
    *([name, "core"] for name in ["pillow", *BUNDLERS]),
    ["core", "pillow", "torch", "feedline", "torchcodec", *BUNDLERS],
    ["pillow", "torch", "feedline"],
    ["pillow", "torch", "torchcodec", "feedline"],
    ["pillow", "torch", "torchcodec", *BUNDLERS, "feedline", "core"],
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    for suffix in ("jpg", "png", "webp"):
        pictures.textured(100, 60).save(folder / f"photo.{suffix}")
    make_video(folder / "clip.mp4", H264, frames=6)
    make_video(folder / "clip.webm", "-c:v libvpx-vp9 -pix_fmt yuv420p", frames=6)
    return folder


@pytest.fixture(scope="module")
def decodings(folder):
    """By decoder, and then by the imports before it."""
    # A fork keeps none of the threads that a library has started.
    alone = {"OMP_NUM_THREADS": "1"}
    output = run(*job("import_orders", folder, *map(",".join, ORDERS)), env=alone).stdout
    found = {}
    for imported, name, digests in map(json.loads, output.splitlines()):
        found.setdefault(name, {})[tuple(imported)] = digests
    return found


@pytest.mark.parametrize("ours", ["core", "feedline"])
def test_feedline_equals_pillow_and_ffmpeg_in_every_order(folder, decodings, ours):
    photos = (folder / f"photo.{suffix}" for suffix in ("jpg", "png", "webp"))
    expected = [pictures.pillow_rgb(path.read_bytes()) for path in photos]
    expected += [displayed(folder / f"clip.{suffix}") for suffix in ("mp4", "webm")]
    digests = [hashlib.sha256(each.tobytes()).hexdigest() for each in expected]
    assert {tuple(order) for order in ORDERS if ours in order} <= decodings[ours].keys()
    assert decodings[ours] == dict.fromkeys(decodings[ours], digests)


@pytest.mark.parametrize("name", ["pillow", "torch", "torchcodec", *BUNDLERS])
def test_a_library_decodes_as_it_does_without_feedline(decodings, name):
    by_order = decodings[name]
    without = next(by_order[order] for order in by_order if not {"core", "feedline"} & {*order})
    assert any(order[0] == "core" for order in by_order)
    assert by_order == dict.fromkeys(by_order, without)
