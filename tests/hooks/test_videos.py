"""What the profile says of videos, against ffprobe and the frames that libavcodec really saw."""

import json
import shutil

import pytest

from commands import JOBS, job, profile, read_summary, run, stages_of
from feedline.cli.main import main
from ffprobe import assert_composition, probe
from videos import H264, make_video

SECRET = "hf_" + "s3cr3t" * 4
USED = 5 * 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    (data := folder / "data").mkdir()
    make_video(data / "a.mp4", f"{H264} -g 24", frames=90)
    make_video(data / "b.mp4", f"{H264} -g 50", frames=100, size=(64, 48), fps=25)
    make_video(data / f"{SECRET}.mp4", "-c:v mpeg4 -g 10", frames=84, fps=12)
    return folder


@pytest.fixture(scope="module")
def probes(folder):
    return [probe(path) for path in (folder / "data").iterdir()]


@pytest.fixture(scope="module")
def really_decoded(folder):
    run("cc", "-shared", "-fPIC", "-o", folder / "count.so", JOBS / "count_frames.c", "-ldl")
    (folder / "tmp").mkdir()
    _, done = profile(
        folder / "run",
        *("--warmup", 0, "--set", f"env.LD_PRELOAD={folder / 'count.so'}"),
        command=job("video_readers", folder / "data"),
        env={"TMPDIR": str(folder / "tmp")},
    )
    return json.loads(done.stdout)


@pytest.fixture
def report(folder, really_decoded, tmp_path):
    def report_on(loader, run_folder=folder / "run"):
        if loader not in really_decoded:
            pytest.skip("decord has no build for this machine")
        options = ["-o", str(tmp_path), f"--workload=loader={loader}"]
        assert main(["report", str(run_folder), *options]) == 0
        return read_summary(tmp_path)

    return report_on


@pytest.mark.parametrize(
    ("loader", "reader", "is_estimate", "error"),
    [
        ("Engine", "feedline", False, 0),
        ("Folder", "feedline", False, 0),
        ("Pyav", "pyav", False, 0),
        ("Torchcodec", "torchcodec", True, 0.05),
        ("TorchcodecBytes", "torchcodec", True, 0.05),
        ("TorchcodecTimes", "torchcodec", True, 0.05),
        ("OpencvSeeking", "opencv", True, 0.05),
        ("OpencvGrabbing", "opencv", True, 0.05),
    ],
)
def test_each_reader(report, probes, really_decoded, loader, reader, is_estimate, error):
    summary = report(loader)
    video = summary["metrics"]["video"]
    assert_composition(video["stored"], probes)
    assert video["stored"]["containers"] == {"mov": 3}
    assert (video["openings"], video["gaps"]) == (3, [])
    opening = stages_of(summary)[f"video_open:{reader}"]
    assert video["open_s"]["max"] >= opening["call_s"]["max"] > 0
    (decoding,) = video["decoding"]
    assert (decoding["reader"], decoding["is_estimate"]) == (reader, is_estimate)
    assert decoding["frames_used"] == USED
    assert decoding["frames_decoded"] == pytest.approx(really_decoded[loader], rel=error)
    assert decoding["decoded_per_used"] == decoding["frames_decoded"] / USED


@pytest.mark.parametrize("loader", ["Decord", "DecordItems"])
def test_decord_is_estimated_without_what_its_thread_decodes_ahead(
    report, probes, really_decoded, loader
):
    video = report(loader)["metrics"]["video"]
    assert_composition(video["stored"], probes)
    (decoding,) = video["decoding"]
    assert (decoding["reader"], decoding["frames_used"]) == ("decord", USED)
    assert decoding["frames_decoded"] <= really_decoded[loader]
    assert decoding["frames_decoded"] == pytest.approx(really_decoded["Torchcodec"], rel=0.05)


def test_the_engine_has_its_own_stages(report, folder):
    alone, in_loader = report("Engine"), report("Folder")
    assert alone["metrics"]["slowest_samples"][0]["name"].startswith(str(folder / "data"))
    assert "transform:first_frame" in stages_of(in_loader)
    for summary in (alone, in_loader):
        assert {"video_decode:feedline", "video_pixels"} <= set(stages_of(summary))
        assert summary["workload"]["inputs"]["stored"]["image_width"] is None
        assert summary["workload"]["inputs"]["decoded_frames_per_sample"]["p50"] == 5


def test_the_terminal_and_the_finding_label_an_estimate(report, capsys):
    summary = report("OpencvSeeking")
    ratio = f"{summary['metrics']['video']['decoding'][0]['decoded_per_used']:.1f}"
    (finding,) = (each for each in summary["findings"] if each["cause"] == "video_decode")
    assert f"opencv decodes {ratio} frames for each one used (estimated)" in finding["evidence"]
    assert "h264 at 96x64" in finding["evidence"]
    assert "keyframe interval of 24 frames" in finding["evidence"]
    printed = "".join(capsys.readouterr())
    for text in (f"{ratio} for each one used", "[opencv: estimated]", "h264 (2), mpeg4 (1)"):
        assert text in printed


@pytest.mark.parametrize(("loader", "reason"), [("Stream", "a stream"), ("Gone", "were gone")])
def test_a_video_out_of_reach_is_unknown_with_the_reason(report, loader, reason):
    summary = report(loader)
    video = summary["metrics"]["video"]
    assert video["open_s"]["p50"] > 0
    for key in ("stored", "decoding"):
        assert video[key] is None
        assert reason in summary["not_measured"][f"metrics.video.{key}"]


def test_a_video_is_not_taken_for_the_one_that_was_written_over_it(report):
    video = report("Overwritten")["metrics"]["video"]
    assert (video["openings"], video["stored"]["described"]) == (3, 1)
    assert "overwritten" in video["gaps"][0]


@pytest.mark.parametrize("content", [None, "{", '{"format": 1, "videos": {"a": {"frames": 0}}}'])
def test_a_run_opens_without_its_descriptions(report, folder, tmp_path, content):
    copy = shutil.copytree(folder / "run", tmp_path / "copy")
    (copy / "raw" / "videos.json").unlink()
    if content:
        (copy / "raw" / "videos.json").write_text(content)
    summary = report("Torchcodec", copy)
    assert summary["metrics"]["video"]["stored"] is None
    assert any("videos.json" in warning for warning in summary["warnings"]) == bool(content)


def test_no_secret_is_written_and_no_copy_is_left(folder, really_decoded):
    files = [path for path in (folder / "run").rglob("*") if path.is_file()]
    assert not any(part in path.read_bytes() for path in files for part in (b"s3cr", b"cr3t"))
    assert not list((folder / "tmp").glob("feedline-*"))
