"""Frame i is the i-th frame that the ffmpeg program displays."""

import json
import random
import struct
import subprocess

import numpy as np
import pytest

from feedline import _core
from feedline._core import Numbering
from pictures import SHARED
from playback import assert_frames, assert_random_access, read
from videos import H264, displayed, ffmpeg, make_video, skip_without_encoder

X264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -x264-params scenecut=0:b-adapt=0:keyint=10"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=10"
AV1 = "-c:v libaom-av1 -cpu-used 8 -g 12"
VP9 = "-c:v libvpx-vp9 -cpu-used 5 -g 10"
MPEG4 = "-c:v mpeg4 -g 9 -bf 2"
TABLED = ("mp4", "mov")

# Each is encoded once, and copied into each of the containers.
STREAMS = {
    "H.264": (f"{X264}:bframes=3", "mp4 mov mkv avi ts flv"),
    "H.264, open groups": (f"{X264}:bframes=3:open-gop=1", "mp4 mkv ts"),
    "H.264, 16 B-frames": (f"{X264}:bframes=16:keyint=20", "mp4 ts"),
    "H.264, slices and no B-frames": (f"{X264}:bframes=0:slices=3", "mp4 avi"),
    "H.264, keyframes alone": (f"{X264}:keyint=1", "mp4"),
    "H.264, interlaced": (f"{X264}:interlaced=1", "mp4"),
    "H.264, 10 bits": (f"{X264} -pix_fmt yuv422p10le", "mkv"),
    "HEVC, open groups": (f"{X265} -pix_fmt yuv420p", "mp4 mov mkv ts"),
    "HEVC, leading frames that decode": (
        f"{X265}:open-gop=0:radl=2:scenecut=0:min-keyint=10",
        "mp4",
    ),
    "HEVC, temporal layers": (f"{X265}:temporal-layers=1 -pix_fmt yuv420p10le", "mp4 ts"),
    "HEVC, 12 bits": (f"{X265} -pix_fmt yuv420p12le", "mkv"),
    "VP8": ("-c:v libvpx -g 10", "webm avi"),
    "VP9": (VP9, "webm mp4 avi ivf"),
    "VP9, 12 bits": (f"{VP9} -pix_fmt yuv420p12le", "webm"),
    "AV1": (AV1, "mp4 webm"),
    "AV1, 10 bits": (f"{AV1} -pix_fmt yuv420p10le", "mkv"),
    "MPEG-4": (MPEG4, "mp4 mkv avi"),
    "Motion JPEG": ("-c:v mjpeg", "mov avi"),
}


def copy(source, target, options="", before=""):
    ffmpeg(*before.split(), "-i", source, "-c", "copy", *options.split(), target)
    return target


def probed_times(path):
    entries = "-v error -select_streams v -show_entries frame=best_effort_timestamp_time -of json"
    frames = json.loads(subprocess.check_output(["ffprobe", *entries.split(), path]))["frames"]
    times = np.array([float(frame["best_effort_timestamp_time"]) for frame in frames])
    return times - times[0]


def times_of(video):
    ticks = np.array(video.ticks())
    return (ticks - ticks[0]) * video.tick.numerator / video.tick.denominator


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("plain") / "plain.mp4", f"{X264}:bframes=3")


@pytest.mark.parametrize("name", STREAMS)
def test_each_codec_in_each_container_is_numbered_without_decoding(name, tmp_path):
    options, containers = STREAMS[name]
    first, *others = (tmp_path / f"video.{suffix}" for suffix in containers.split())
    for path in [make_video(first, options), *(copy(first, other) for other in others)]:
        video = assert_random_access(path)
        tabled = path.suffix[1:] in TABLED
        assert video.description.numbering == (Numbering.INDEX if tabled else Numbering.PACKETS)
        assert len(video.keyframes()) > 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mpeg2.ts", "-c:v mpeg2video -g 9 -bf 2"),
        ("mpeg2.vob", "-c:v mpeg2video -g 9 -bf 2"),
        ("mpeg4.ts", MPEG4),
        ("packed.avi", "-c:v libxvid -g 9 -bf 2"),
        ("theora.ogv", "-c:v libtheora -g 9"),
        ("windows.wmv", "-c:v wmv2 -g 9"),
        ("lossless.mkv", "-c:v ffv1 -g 9"),
        ("palette.mov", "-c:v png -pix_fmt pal8"),
        ("animated.gif", ""),
        ("refresh.mp4", f"{X264}:intra-refresh=1"),
        ("refresh.ts", f"{X264}:intra-refresh=1"),
        ("fragments.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("negative.mp4", f"{H264} -movflags negative_cts_offsets"),
        ("unindexed.mkv", f"{H264} -live 1"),
        ("late.mp4", f"{H264} -output_ts_offset 100"),
        ("wrapping.ts", f"{H264} -output_ts_offset 95442"),
    ],
)
def test_other_streams(name, options, tmp_path):
    if options.startswith("-c:v lib"):
        skip_without_encoder(options.split()[1])
    video = assert_random_access(make_video(tmp_path / name, options))
    assert video.duration_s == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_frames_that_are_only_referred_to_have_no_number(codec, tmp_path):
    options = f"-c:v {codec} -b:v 40k -auto-alt-ref 1 -lag-in-frames 16 -passlogfile {tmp_path}/log"
    source = make_video(tmp_path / "source.mp4", frames=40)
    for number in (1, 2):
        ffmpeg("-i", source, *options.split(), "-pass", number, tmp_path / "video.webm")
    assert_random_access(tmp_path / "video.webm")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "gif"])
def test_a_variable_rate_and_gaps_keep_their_times(suffix, tmp_path):
    uneven = r"-vf select=not(between(n\,7\,29))*gt(mod(n\,5)\,0) -fps_mode vfr"
    path = make_video(tmp_path / f"video.{suffix}", f"{H264 * (suffix != 'gif')} {uneven}", fps=25)
    video = assert_random_access(path)
    assert times_of(video) == pytest.approx(probed_times(path), abs=1e-5)
    assert np.diff(times_of(video)).max() > 0.9


@pytest.mark.parametrize("start_s", [0.1, 0.5])
def test_an_edit_list_hides_frames(plain, start_s, tmp_path):
    video = assert_random_access(copy(plain, tmp_path / "cut.mp4", before=f"-ss {start_s}"))
    assert video.description.hides_frames
    assert video.frames == 30 - 30 * start_s


def with_box(content, path, payload):
    """Replaces a box in an MP4 whose `moov` comes last. None removes it."""
    if not path:
        return payload
    at = 0
    while content[at + 4 : at + 8] != path[0]:
        at += int.from_bytes(content[at : at + 4], "big")
    end = at + int.from_bytes(content[at : at + 4], "big")
    body = with_box(content[at + 8 : end], path[1:], payload)
    box = b"" if body is None else struct.pack(">I4s", len(body) + 8, path[0]) + body
    return content[:at] + box + content[end:]


TRACK = [b"moov", b"trak"]
TABLES = [*TRACK, b"mdia", b"minf", b"stbl"]
EDITS = struct.pack(">II" + "III" * 3, 0, 3, 200, 9216, 65536, 300, 2048, 65536, 100, 9728, 65536)


@pytest.mark.parametrize(
    "changes",
    [
        [([*TRACK, b"edts", b"elst"], EDITS)],
        [([*TABLES, b"stss"], None)],
        [([*TABLES, b"stss"], struct.pack(">5I", 0, 3, 1, 6, 14))],
        [([*TABLES, b"ctts"], None), ([*TRACK, b"edts"], None)],
    ],
    ids=["several edits", "no keyframes", "false keyframes", "no order of display"],
)
def test_the_tables_of_an_mp4_are_not_taken_on_trust(plain, changes, tmp_path):
    content = plain.read_bytes()
    for path, payload in changes:
        content = with_box(content, path, payload)
    (tmp_path / "changed.mp4").write_bytes(content)
    assert_random_access(tmp_path / "changed.mp4")


@pytest.mark.parametrize("options", [f"{X264}:bframes=3", X265, "-c:v mpeg2video -g 9 -bf 2"])
def test_a_recording_may_start_inside_a_group_of_pictures(options, tmp_path):
    content = make_video(tmp_path / "whole.ts", options).read_bytes()
    (tmp_path / "cut.ts").write_bytes(
        content[: 3 * 188] + content[len(content) // 188 // 4 * 188 :]
    )
    assert 0 < assert_random_access(tmp_path / "cut.ts").frames < 30


@pytest.mark.parametrize("size", [(96, 64), (64, 48)])
def test_joined_recordings_run_on_at_the_first_size(size, tmp_path):
    parts = [
        make_video(tmp_path / "a.ts"),
        make_video(tmp_path / "b.ts", f"{H264} -crf 30", size=size),
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video = assert_random_access(tmp_path / "joined.ts")
    assert times_of(video) == pytest.approx(np.arange(60) / 30)
    assert_random_access(copy(tmp_path / "joined.ts", tmp_path / "joined.mp4"))


def assert_first_reads(path):
    """Each frame from an opening of its own, which has seen nothing else of the file."""
    expected = displayed(path)
    for frame in range(len(expected)):
        assert_frames(_core.open_video_file(path), [frame], expected)


def assert_joined(parts, path):
    path.with_suffix(".txt").write_text("".join(f"file '{part}'\n" for part in parts))
    assert_first_reads(copy(path.with_suffix(".txt"), path, before="-f concat -safe 0"))


@pytest.mark.parametrize("codec", [X264, X265], ids=["H.264", "HEVC"])
def test_b_frames_that_begin_late_in_a_table_without_their_order(codec, tmp_path):
    parts = [
        make_video(tmp_path / f"{number}.ts", f"{codec}:open-gop=0:bframes={number}", frames=40)
        for number in (0, 3)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    path = copy(tmp_path / "joined.ts", tmp_path / "joined.mp4")
    content = with_box(path.read_bytes(), [*TABLES, b"ctts"], None)
    path.write_bytes(with_box(content, [*TRACK, b"edts"], None))
    assert_first_reads(path)


def test_joined_parts_keep_their_own_parameter_sets(plain, tmp_path):
    other = make_video(tmp_path / "other.mp4", f"{X264}:open-gop=1:chroma-qp-offset=6")
    assert_joined([plain, other], tmp_path / "joined.mp4")


@pytest.mark.parametrize("b_frames", [0, 3])
def test_joined_cuts_whose_times_overlap(plain, b_frames, tmp_path):
    first = make_video(tmp_path / "first.mp4", f"{X264}:bframes={b_frames}", frames=20)
    cut = copy(plain, tmp_path / "cut.mp4", before="-ss 0.6")
    assert_joined([first, cut], tmp_path / "joined.mp4")


def test_the_stream_is_the_one_that_ffmpeg_chooses(plain, tmp_path):
    large = make_video(tmp_path / "large.mp4", size=(128, 96), frames=12)
    inputs = ["-f", "lavfi", "-i", "sine=d=1", "-i", plain, "-i", large]
    for name, default in [("first.mkv", "default"), ("largest.mkv", "0"), ("largest.ts", "0")]:
        options = f"-map 0 -map 1 -map 2 -c:v copy -disposition:v:0 {default} -disposition:v:1 0"
        ffmpeg(*inputs, *options.split(), tmp_path / name)
        assert assert_random_access(tmp_path / name).frames == (30 if "first" in name else 12)


@pytest.mark.parametrize("name", ["open.mp4", "open.ts"])
def test_any_mixture_of_reads_on_one_opening(name, tmp_path):
    path = make_video(tmp_path / name, f"{X264}:bframes=3:open-gop=1", frames=90)
    expected, video, draw = (
        displayed(path),
        _core.open_video_bytes(path.read_bytes()),
        random.Random(0),
    )
    frame = 0
    for _ in range(300):
        frames = [frame := (frame + draw.choice([0, 1, 1, 2, 3, 7, 40, -2])) % 90 for _ in "ab"]
        if draw.random() < 0.1:
            read(video, frames, fast=True, more_follow=True)
        assert_frames(video, frames[draw.randrange(2) :], expected, more_follow=draw.random() < 0.8)


SHARED_VIDEOS = sorted(SHARED.glob("formats/video/*/*"))
SHARED_ERRORS = {"LICENSE.txt": "starts as no MP4", "sample_audio_only.mp4": "audio and no video"}


@pytest.mark.parametrize("path", SHARED_VIDEOS, ids=lambda path: path.name)
def test_files_from_other_projects(path):
    if path.name in SHARED_ERRORS:
        with pytest.raises(_core.BadData, match=SHARED_ERRORS[path.name]):
            _core.open_video_file(path)
    else:
        assert_random_access(path, singles=3)
