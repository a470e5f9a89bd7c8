"""Bad videos give a clear error: no hang, no wrong frame, and no other file opened."""

import json
import os
import random
import socket
import subprocess
import sys

import numpy as np
import pytest

import feedline as fl
from feedline import _core
from playback import assert_frames, read
from videos import H264, displayed, ffmpeg, make_video, skip_without_encoder

X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=12:open-gop=0"


def refusal(path, frames=(0,), **options):
    with pytest.raises(fl.DecodeError) as caught:
        fl.load_video(path, list(frames), **options)
    assert str(path) in str(caught.value)
    return str(caught.value)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("good") / "good.mp4")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "wav", "mp3"])
def test_audio_alone(suffix, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.3", tmp_path / f"sound.{suffix}")
    assert "audio and no video" in refusal(tmp_path / f"sound.{suffix}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html>Not found</html>", "HTML|web page"),
        (random.Random(0).randbytes(5000), "starts as no MP4"),
        (b"\0\0\0\x10ftypisom\0\0\0\0", "moov atom not found"),
    ],
    ids=["empty", "page", "noise", "no tables"],
)
def test_other_content(content, cause, tmp_path):
    (tmp_path / "video.mp4").write_bytes(content)
    with pytest.raises(fl.DecodeError, match=rf"video\.mp4.*({cause})"):
        fl.load_video(tmp_path / "video.mp4", [0])


def test_an_index_past_the_end(good):
    assert "frame 30 was asked for, but it has frames 0 to 29" in refusal(good, [0, 30])


def test_frames_past_the_limit(good):
    assert "96 x 64 pixels" in refusal(good, max_pixels=96 * 64 - 1)
    assert fl.load_video(good, [0], max_pixels=96 * 64).shape == (1, 3, 64, 96)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("a.mp4", f"{H264} -movflags faststart"),
        ("a.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("a.mkv", H264),
        ("a.mkv", f"{H264} -live 1"),
        ("a.avi", H264),
        ("a.ts", H264),
        ("a.flv", H264),
        ("a.ogv", "-c:v libtheora -q 8"),
        ("a.ivf", "-c:v libvpx"),
        ("a.wmv", "-c:v wmv2"),
        ("a.mpg", "-c:v mpeg1video"),
        ("a.vob", "-c:v mpeg2video"),
        ("a.gif", ""),
    ],
)
def test_a_truncated_file(name, options, tmp_path, capfd):
    if "libtheora" in options:
        skip_without_encoder("libtheora")
    path = make_video(tmp_path / name, options)
    content = path.read_bytes()
    for share in (0.3, 0.6, 0.8):
        path.write_bytes(content[: int(len(content) * share) | 31])
        assert "Fetch it again" in refusal(path)
    assert capfd.readouterr().err == ""


def packets_of(path):
    entries = "-v error -select_streams v -show_entries packet=pos,size -of json"
    packets = json.loads(subprocess.check_output(["ffprobe", *entries.split(), path]))["packets"]
    return [(int(packet["pos"]), int(packet["size"])) for packet in packets]


@pytest.mark.parametrize("options", [H264, X265, "-c:v mpeg4 -g 12", "-c:v mpeg2video -g 12"])
def test_damage_costs_its_group_of_pictures_alone(options, tmp_path, capfd):
    path = make_video(tmp_path / "video.mp4", options, frames=36)
    expected, content = displayed(path), bytearray(path.read_bytes())
    position, size = packets_of(path)[12]
    content[position + size // 2 : position + size // 2 + 200] = bytes(200)
    path.write_bytes(content)
    for frame in (12, 13, 23):
        assert "damaged" in refusal(path, [frame])
    assert_frames(_core.open_video_file(path), [0, 11, 24, 35], expected)
    assert capfd.readouterr().err == ""


def test_a_transport_stream_that_lost_packets(tmp_path):
    path = make_video(tmp_path / "video.ts", frames=36, size=(192, 128))
    expected, content = displayed(path), path.read_bytes()
    lost = packets_of(path)[12][0] + 3 * 188
    path.write_bytes(content[:lost] + content[lost + 2 * 188 :])
    assert "damaged" in refusal(path, [15])
    assert_frames(_core.open_video_file(path), [0, 35], expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("a.ts", X265),
        ("a.webm", "-c:v libvpx-vp9 -g 6"),
        ("a.avi", "-c:v mpeg4 -bf 2"),
        ("a.gif", ""),
    ],
)
def test_changed_bytes_give_an_error_or_frames(name, options, tmp_path):
    content = make_video(tmp_path / name, options, frames=14, size=(64, 64)).read_bytes()
    draw, outcomes = random.Random(0), set()
    for _ in range(150):
        changed = bytearray(content)
        for _ in range(draw.choice([1, 3, 20])):
            changed[draw.randrange(len(changed))] = draw.choice([0, 1, 255, draw.randrange(256)])
        try:
            video = _core.open_video_bytes(bytes(changed), max_pixels=1 << 16)
            assert len(read(video, [video.frames // 2, 0])) == 2
            assert (np.diff(video.ticks()) >= 0).all()
            outcomes.add("frames")
        except (_core.BadData, _core.TooLarge):
            outcomes.add("error")
    assert outcomes == {"frames", "error"}


def test_a_file_that_shrinks_while_it_is_open(good, tmp_path):
    path = tmp_path / "video.mp4"
    path.write_bytes(good.read_bytes())
    video = _core.open_video_file(path)
    os.truncate(path, 100)
    with pytest.raises(_core.StorageError, match=r"video\.mp4"):
        video.read([20])


def test_a_playlist_opens_no_file_and_no_address(good, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for text in [
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            f"ffconcat version 1.0\nfile {good.name}\n",
        ]:
            path = good.with_name("list.mp4")
            path.write_text(text)
            assert "playlist" in refusal(path)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_is_a_path_and_no_protocol(good, monkeypatch):
    monkeypatch.chdir(good.parent)
    with pytest.raises(fl.StorageError):
        fl.load_video(f"concat:{good.name}", [0])


def test_without_the_module_the_remedy_is_named(good):
    script = "from feedline import _core; import sys; _core.open_video_file(sys.argv[1])"
    environment = {**os.environ, "FEEDLINE_FFMPEG_MODULE": str(good.with_name("absent.so"))}
    run = subprocess.run(
        [sys.executable, "-c", script, good], env=environment, capture_output=True, text=True
    )
    assert "Install FFmpeg 5.1 or later" in run.stderr
