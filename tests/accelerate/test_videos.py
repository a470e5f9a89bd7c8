"""A script gets the same from decord and torchcodec with and without stand-ins."""

import json
import re
import sys
import textwrap
from pathlib import Path

import pytest

from commands import feedline, job, profile, run
from pictures import SHARED
from videos import H264, ffmpeg, make_video

pytest.importorskip("decord")

CLIPS = sorted(SHARED.glob("clips*/*"))
ALL = "decord scaled torchcodec approximate"
HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=14:scenecut=0"
OPEN = f"{H264} -x264-params open-gop=1:b-adapt=0:scenecut=0:keyint=14"
# For each file: ffmpeg's options, and the ways of reading it that the engine serves in whole.
ENCODED = {
    "h264.mp4": (H264, ALL),
    "bt709_full.mov": (f"{H264} -colorspace bt709 -color_range pc -s 100x62", ALL),
    "deep.mp4": (f"{H264} -pix_fmt yuv420p10le", ALL),
    "hevc.mp4": (f"{HEVC}:open-gop=0", ALL),
    "odd.webm": ("-c:v libvpx-vp9 -g 12 -deadline realtime -s 97x63", ALL),
    "open_groups.mp4": (OPEN, "torchcodec"),
    "refreshed.mkv": (f"{H264} -x264-params intra-refresh=1", ""),
    "gaps.mp4": (f"{H264} -vf setpts=(N+floor(N/5)*3)/30/TB -fps_mode vfr", "decord scaled"),
}
# These are copies of the first.
COPIED = {
    "h264.mkv": ("", ALL),
    "rotated.mp4": ("-metadata:s:v rotate=90", "decord torchcodec approximate"),
    "tagged.mkv": ("-metadata:s:v ROTATE=180", "torchcodec approximate"),
    "late.mp4": ("-use_editlist 0", "decord scaled torchcodec"),
    "unmeasured.mkv": ("-live 1", "torchcodec"),
    "trimmed.mp4": ("-output_ts_offset -0.2", ""),
    "h264.avi": ("", ""),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    videos = tmp_path_factory.mktemp("habits") / "videos"
    videos.mkdir()
    for name, (options, _) in ENCODED.items():
        make_video(videos / name, options)
    for name, (options, _) in COPIED.items():
        ffmpeg("-i", videos / "h264.mp4", "-c", "copy", *options.split(), videos / name)
    whole = (videos / "h264.mp4").read_bytes()
    (videos / "truncated.mp4").write_bytes(whole[: len(whole) // 2])
    return videos.parent


@pytest.fixture(scope="module")
def plain(folder):
    return json.loads(run(*job("video_habits", *CLIPS), cwd=folder).stdout)


@pytest.fixture(scope="module")
def accelerated(folder):
    """Under the profiler too, whose wrappers lie round the stand-ins."""
    command = job("video_habits", *CLIPS)
    summary, done = profile(folder / "run", "--set=accelerate=exact", command=command, cwd=folder)
    return json.loads(done.stdout), summary


@pytest.mark.parametrize("name", [*ENCODED, *COPIED, "truncated.mp4"])
def test_a_file_gives_its_librarys_results_and_is_native_where_they_agree(plain, accelerated, name):
    results, native = accelerated[0]["files"][name]
    # There decord's own frames differ from run to run.
    assert name == "refreshed.mkv" or results == plain["files"][name][0]
    assert native == {**ENCODED, **COPIED}.get(name, ("", ""))[1]


def test_habits_are_undisturbed_and_the_shared_clips_are_native(plain, accelerated):
    for name, expected in plain["habits"].items():
        assert accelerated[0]["habits"][name] == expected, name


def test_the_summary_counts_videos_and_gives_reasons(accelerated):
    account = accelerated[1]["acceleration"]
    assert min(account["native_videos"], account["library_videos"]) > 30
    assert {each["kind"] for each in account["fallbacks"]} == {"video", "video_call"}
    files = [each for each in account["fallbacks"] if "on a file that" in each["reason"]]
    assert {Path(each["site"].partition(":")[0]).name for each in files} == {"video_habits.py"}


def test_the_profile_describes_a_native_reader_that_was_opened_before_the_steps(accelerated):
    video = accelerated[1]["metrics"]["video"]
    assert video["stored"]["codecs"] == {"h264": 1}
    assert [each["reader"] for each in video["decoding"]] == ["feedline"]


PRELUDE = """\
import os, signal, zlib
from decord import VideoReader
from feedline import _core
from feedline.accelerate.video import agreement, reading, schedule, threads
def clip(name, frames=range(29, -1, -1), num_threads=1, **options):
    video = VideoReader(f"videos/{name}", num_threads=num_threads, **options)
    print(zlib.crc32(video.get_batch(frames).asnumpy()), flush=True)
def admit_every_file():
    object.__setattr__(agreement.DECORD, "quirk", lambda *_: "")
"""
FIRST_LINE = PRELUDE.count("\n") + 1


@pytest.fixture
def both_ways(folder, tmp_path):
    """Whether a script prints the same under `feedline run`, and Feedline's report."""

    def compare(code, precision="exact"):
        script = tmp_path / "script.py"
        script.write_text(PRELUDE + textwrap.dedent(code).lstrip("\n"))
        command = [sys.executable, script]
        done = feedline("run", "--set", f"accelerate={precision}", "--", *command, cwd=folder)
        return done.stdout == run(*command, cwd=folder).stdout, done.stderr

    return compare


def test_the_report_has_a_line_for_each_reason(both_ways):
    same, report = both_ways("""
        VideoReader("videos/h264.mp4", num_threads=1).get_key_indices()
        clip("open_groups.mp4")
        if os.fork() == 0:  # Its check serves the parent too.
            clip("h264.mp4"), os._exit(0)
        os.wait()
        for cores in (1, 8):
            threads.default_threads = lambda: cores
            threads._cores_of.cache_clear()
            for count in (-1, 0, 4): clip("h264.mp4", num_threads=count)
            print([zlib.crc32(f.asnumpy()) for f in VideoReader("videos/h264.mp4", num_threads=1)])
    """)
    assert same
    assert "7 of 10 videos (70.0%) took the native path, with 3 self-checks" in report
    assert re.search(f"1 x video call .*script.py:{FIRST_LINE}: .*get_key_indices", report)
    assert re.search("1 x video decoded by its library .* open groups", report)
    assert re.search("2 x video decoded by its library .* several threads", report)
    assert re.search("1 x video call .* runs ahead of a loop", report)


def test_a_later_check_finds_a_real_difference_and_switches_every_process_off(both_ways):
    same, report = both_ways("""
        admit_every_file()
        schedule.CHECKED_EVERY_FRAMES = 80
        if os.fork() == 0:
            for name in ("h264.mp4", "h264.mp4", "open_groups.mp4"): clip(name)
            os._exit(0)
        os.wait()
        clip("h264.mp4")
    """)
    assert same
    assert "2 of 4 videos" in report
    assert report.count("off from here on: in a self-check the engine's pixels differed") == 1


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_only_fast_bears_a_small_difference_and_neither_a_large_one(both_ways, precision):
    same, report = both_ways(
        """
        admit_every_file()
        bicubic = _core.Imitation(_core.Size(96, 66), _core.Scaling.BICUBIC)
        agreement.Rules.imitation = lambda _, kind, size: bicubic if kind.scaled else None
        clip("h264.mp4", height=66)
        clip("tagged.mkv")
        """,
        precision,
    )
    assert same == (precision == "exact")
    assert re.search("1 x switched off for videos at .*script.py:", report)
    assert f"{int(precision == 'fast')} of 2 videos" in report


def test_a_fault_of_ours_stays_out_of_the_job_and_its_own_timeout_does_not(both_ways):
    same, report = both_ways("""
        def give_up(*_): raise TimeoutError
        signal.signal(signal.SIGALRM, give_up)
        reading.Reading._decode = lambda *_: signal.raise_signal(signal.SIGALRM)
        try:
            VideoReader("videos/h264.mp4", num_threads=1)[3]
            assert "FEEDLINE_JOB" not in os.environ
        except TimeoutError:
            pass
        reading.Reading._decode = lambda *_: 1 / 0
        clip("h264.mp4")
    """)
    assert same
    assert "off from here on: ZeroDivisionError" in report
