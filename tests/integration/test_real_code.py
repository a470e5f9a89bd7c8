"""Jobs that are written as their libraries' users write them, and know nothing of Feedline."""

import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from commands import feedline, profile, run
from integration import catalog
from videos import make_video

BATCH_SIZE, SIZE = 2, 64
SAMPLES = {"images": 24, "videos": 4}
# decord has no build for some machines.
JOBS = [j for j in catalog.JOBS if "decord" not in j.packages or importlib.util.find_spec("decord")]
# Each of the others differs from one of these in an option, and a start takes several seconds.
PROFILED = [job for job in JOBS if "decord" not in job.name and "torchvision" not in job.name]


def on_two_cores():
    """With more cores than workers, a reader that asks for threads is left to its library."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


OPTIONS = {"env": {"HF_HUB_OFFLINE": "1"}, "preexec_fn": on_two_cores}


@pytest.fixture(scope="module")
def commands(tmp_path_factory, photos):
    clips = tmp_path_factory.mktemp("clips")
    # Four frames of this size are enough for the engine to resize them.
    make_video(clips / "0.mp4", frames=12, size=(512, 352))
    make_video(clips / "1.mkv", frames=12, size=(352, 512))
    for name in ("0.mp4", "1.mkv"):
        shutil.copy(clips / name, clips / f"another {name}")
    data = {"images": photos, "videos": clips}
    return {job: job.command(data[job.media], BATCH_SIZE, 2, SIZE) for job in JOBS}


@pytest.fixture(scope="module")
def all_jobs(commands):
    arguments = json.dumps([command[1:] for command in commands.values()])
    return [sys.executable, Path(__file__).with_name("jobs") / "in_turn.py", arguments]


def digests_by_job(done):
    outputs = done.stdout.strip().split("\n\n")
    return {job: output.split() for job, output in zip(JOBS, outputs, strict=True)}


@pytest.fixture(scope="module")
def plain(all_jobs):
    return digests_by_job(run(*all_jobs, **OPTIONS))


@pytest.fixture(scope="module")
def accelerated(all_jobs):
    return feedline("run", "--", *all_jobs, **OPTIONS)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_run_changes_no_batch_and_no_weight(plain, accelerated, job):
    assert len(plain[job]) == SAMPLES[job.media] // BATCH_SIZE + 1
    assert digests_by_job(accelerated)[job] == plain[job]


@pytest.mark.parametrize("media", SAMPLES)
def test_every_file_takes_the_native_path(accelerated, media):
    native, in_all = catalog.native_counts(accelerated.stderr, media)
    assert native == in_all >= sum(SAMPLES[media] for job in JOBS if job.media == media)
    assert " handed to " not in accelerated.stderr
    assert " is off" not in accelerated.stderr


@pytest.mark.parametrize("job", PROFILED, ids=lambda job: job.name)
def test_the_profile_is_right_and_disturbs_nothing(tmp_path, commands, plain, job):
    summary, done = profile(tmp_path, "--warmup", 0, command=commands[job], **OPTIONS)
    assert done.stdout.split() == plain[job]
    assert "feedline/hooks" not in done.stderr

    steps = SAMPLES[job.media] // (BATCH_SIZE * job.accumulation_steps)
    assert job.misreadings(summary, BATCH_SIZE, steps) == []
    metrics, batched = summary["metrics"], summary["workload"]["inputs"]["batched"]
    assert metrics["ranks"][0]["samples"] == SAMPLES[job.media]
    assert [worker["number"] for worker in metrics["workers"]] == [0, 1]
    assert metrics["queue"]["depth"] is not None
    assert all(metrics["step_parts"][part] for part in ("forward", "backward", "optimizer"))
    assert batched["sequence_length"] is None
    if "qwen-vl-utils" not in job.packages:  # Its batches are flat patches.
        assert batched["image_width"]["p50"] == SIZE
    assert summary["warnings"] == []
