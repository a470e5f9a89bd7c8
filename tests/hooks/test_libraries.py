"""Each decoding library, for real."""

import importlib.util
import tarfile

import pytest

import pictures
from commands import feedline, job, profile, read_summary, run, stages_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    pictures.textured(100, 60, seed=0).save(folder / "photo.jpg")
    source = ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=10:duration=3"]
    run("ffmpeg", *source, "-pix_fmt", "yuv420p", folder / "clip.mp4")
    with tarfile.open(folder / "shard.tar", "w") as shard:
        for number in range(16):
            shard.add(folder / "photo.jpg", f"{number:03}.jpg")
    return folder


@pytest.fixture(scope="module")
def profiled(folder):
    options = ["--warmup", 0, "--set", "env.NO_ALBUMENTATIONS_UPDATE=1"]
    return profile(folder / "run", *options, command=job("libraries", folder))


@pytest.fixture
def report(folder, profiled, tmp_path):
    def report_on(loader):
        feedline("report", folder / "run", "-o", tmp_path, f"--workload=loader={loader}")
        summary = read_summary(tmp_path)
        assert summary["workload"]["loader"] == loader
        return summary

    return report_on


def medians(summary, form):
    return {key: each["p50"] for key, each in summary["workload"]["inputs"][form].items() if each}


def test_the_output_and_the_warnings_are_the_same(folder, profiled):
    plain = run(*job("libraries", folder), env={"NO_ALBUMENTATIONS_UPDATE": "1"})
    assert profiled[1].stdout == plain.stdout
    assert profiled[1].stderr.startswith(plain.stderr)
    assert {"av", "cv2", "torchcodec", "webdataset"} <= set(profiled[0]["manifest"]["versions"])


@pytest.mark.parametrize(
    ("loader", "stages", "images", "batched"),
    [
        ("Torchvision", {"read", "decode:torchvision"}, 1, (100, 60)),
        ("Engine", {"read", "decode"}, 1, (100, 60)),
        ("Opencv", {"decode:opencv", "transform:Resize", "transform:HorizontalFlip"}, 2, (30, 20)),
    ],
)
def test_images(report, folder, loader, stages, images, batched):
    summary = report(loader)
    assert stages <= set(stages_of(summary))
    keys = ("image_width", "image_height", "images_per_sample")
    assert medians(summary, "stored") == dict(zip(keys, (100, 60, images), strict=True))
    assert medians(summary, "batched") == dict(zip(keys, (*batched, images), strict=True))
    assert summary["metrics"]["slowest_samples"][0]["name"] == str(folder / "photo.jpg")


@pytest.mark.parametrize(
    ("loader", "library"),
    [
        ("Torchcodec", "torchcodec"),
        ("Decord", "decord"),
        ("Pyav", "pyav"),
        ("OpencvVideo", "opencv"),
    ],
)
def test_videos(report, folder, loader, library):
    if library == "decord" and not importlib.util.find_spec("decord"):
        pytest.skip("decord has no build for this machine")
    summary = report(loader)
    assert {f"video_open:{library}", f"video_decode:{library}"} <= set(stages_of(summary))
    size = {"video_width": 64, "video_height": 48}
    assert medians(summary, "stored") == {**size, "video_frames": 30}
    assert medians(summary, "batched") == {**size, "video_frames": 5}
    assert summary["workload"]["inputs"]["decoded_frames_per_sample"]["p50"] == 5
    assert summary["metrics"]["slowest_samples"][0]["name"] == str(folder / "clip.mp4")
    assert (
        summary["metrics"]["storage"]["bytes_per_sample"]
        >= 0.9 * (folder / "clip.mp4").stat().st_size
    )


def test_sequences_before_and_after_padding(report):
    summary = report("Subset")
    stored = summary["workload"]["inputs"]["stored"]["sequence_length"]
    assert (stored["p50"], stored["max"]) == (10, 15)
    assert medians(summary, "batched") == {"sequence_length": 15}
    assert summary["metrics"]["slowest_samples"][0]["name"].startswith("index ")


def test_samples_that_are_made_together_are_named_by_their_batch(report, folder):
    metrics = report("Together")["metrics"]
    assert metrics["slowest_samples"][0]["name"] == f"the batch that starts with {folder}/photo.jpg"
    assert metrics["sample_time_s"] is None


def test_webdataset_from_a_file_and_from_a_pipe(report, folder, profiled):
    from_file, from_pipe = (
        report(each["name"]) for each in profiled[0]["manifest"]["loaders"][-2:]
    )
    size = (folder / "shard.tar").stat().st_size
    for summary, way in ((from_file, "files"), (from_pipe, "pipes")):
        assert {"read:tar", "decode:webdataset", "decode"} <= set(stages_of(summary))
        assert summary["workload"]["batch_size_per_device"] == 2
        assert medians(summary, "stored")["images_per_sample"] == 1
        assert summary["metrics"]["storage"][way]["bytes"] == summary["metrics"]["storage"]["bytes"]
        assert summary["metrics"]["storage"]["bytes"] == pytest.approx(size, rel=0.1)
        assert summary["metrics"]["slowest_samples"][0]["name"].startswith("key 0")
    assert from_pipe["metrics"]["storage"]["page_cache_fraction"] is None
    assert from_file["metrics"]["slowest_samples"][0]["name"].endswith("shard.tar")
    files = [path for path in (folder / "run").rglob("*") if path.is_file()]
    # A text in an event log is cut into parts, between which eight other bytes lie.
    assert not any(part in path.read_bytes() for path in files for part in (b"s3cr", b"cr3t"))
