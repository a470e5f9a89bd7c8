"""What the engine reads, decodes and keeps, counted and not timed."""

import concurrent.futures
import ctypes
import json
import os
import subprocess

import psutil
import pytest

from feedline import _core
from playback import assert_frames, read
from videos import displayed, ffmpeg, make_video

# Each group is I b b b P b b b P, and no b is referred to.
FLAT = "-c:v libx264 -x264-params scenecut=0:b-adapt=0:keyint=9:bframes=3:b-pyramid=none"


@pytest.fixture(scope="module", params=["mp4", "mkv", "ts"])
def flat(request, tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("flat") / f"flat.{request.param}", FLAT, frames=90)


@pytest.mark.parametrize(
    ("frames", "decoded", "seeks"),
    [
        ([45], 1, 1),
        ([49], 2, 1),
        ([51], 4, 1),
        ([51, 46, 51], 5, 1),
        ([4, 85], 4, 2),
        (range(0, 18, 4), 8, 2),
        (range(90), 90, 1),
    ],
)
def test_only_needed_frames_are_decoded(flat, frames, decoded, seeks):
    video = _core.open_video_file(flat)
    read(video, frames)
    assert (video.decoded_frames, video.seeks) == (decoded, seeks)


def test_reading_frame_by_frame_decodes_each_once(flat):
    video = _core.open_video_file(flat)
    for frame in range(90):
        read(video, [frame], more_follow=True)
    assert (video.decoded_frames, video.seeks) == (90, 1)


@pytest.mark.parametrize(
    "options",
    ["-c:v libx264", "-c:v libx265 -x265-params log-level=none", "-c:v mpeg4 -bf 2 -g 99"],
)
def test_it_skips_the_frames_that_ffmpeg_calls_unreferenced(options, tmp_path):
    path = make_video(tmp_path / "video.mp4", options)
    count = "-v error -skip_frame noref -count_frames -show_entries stream=nb_read_frames -of json"
    streams = json.loads(subprocess.check_output(["ffprobe", *count.split(), path]))["streams"]
    video = _core.open_video_file(path)
    read(video, [28, 29])
    assert video.decoded_frames <= int(streams[0]["nb_read_frames"]) + 1 < 28


def test_a_long_mp4_is_not_read_through(tmp_path):
    short = make_video(
        tmp_path / "short.mp4", "-c:v libx264 -qp 0 -preset ultrafast", size=(320, 240)
    )
    ffmpeg("-stream_loop", 49, "-i", short, "-c", "copy", tmp_path / "long.mp4")
    expected, process = displayed(short), psutil.Process()
    before = process.io_counters().read_chars
    video = _core.open_video_file(tmp_path / "long.mp4")
    assert (read(video, [30 * 40 + 3]) == expected[3]).all()
    assert process.io_counters().read_chars - before < (tmp_path / "long.mp4").stat().st_size / 20


def test_a_file_is_counted_once_until_it_changes(tmp_path):
    path = make_video(tmp_path / "video.gif", "")
    assert [_core.open_video_file(path).decoded_frames for _ in "ab"] == [30, 0]
    assert _core.open_video_file(make_video(path, "", frames=20)).frames == 20


class HeapUse(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_size_t)
        for name in ["a", "b", "c", "d", "mapped", "e", "f", "used", "g", "h"]
    ]


def heap_bytes():
    count = ctypes.CDLL(None).mallinfo2
    count.restype = HeapUse
    use = count()
    return use.used + use.mapped


def test_openings_leave_no_memory_and_no_descriptor(flat):
    content = flat.read_bytes()

    def use(times):
        for number in range(times):
            _core.open_video_file(flat).read([number % 10 * 9])
            with pytest.raises(_core.BadData):
                _core.open_video_bytes(content[:301])
        return heap_bytes(), len(os.listdir("/proc/self/fd"))

    before, after = use(20), use(500)
    assert after[0] - before[0] < 500 * 64
    assert after[1] <= before[1]


def test_threads_open_and_read_at_once(flat):
    expected = displayed(flat)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        reads = pool.map(
            lambda i: assert_frames(_core.open_video_file(flat), [i], expected), range(90)
        )
        assert len(list(reads)) == 90
