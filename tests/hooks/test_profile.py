"""Sleeps give lower bounds that hold on any machine. Upper bounds come from sums."""

import json

import pytest

from commands import feedline, job, profile, read_summary, run, stages_of
from jobs.planted import COLLATE_S, SLOW_TRANSFORM_S, USER_CODE_S


@pytest.fixture
def planted(tmp_path, photos):
    def profile_planted(options, *arguments, name="run", **run_options):
        command = job("planted", photos / "class 0" / "2.jpg", *arguments)
        return profile(tmp_path / name, *options.split(), command=command, **run_options)

    return profile_planted


def costliest_stage(summary):
    """Whether idle cores or restarts rank before it depends on the machine."""
    return next(each for each in summary["findings"] if each["share"] is not None)


@pytest.mark.parametrize("workers", [0, 2])
def test_time_is_split_by_stage(planted, workers):
    # In one epoch, since on a busy machine the workers' restarts would outweigh every stage.
    summary, done = planted("--steps 30 --warmup 3", "--workers", workers, "--samples", 400)
    metrics, stages = summary["metrics"], stages_of(summary, "make")
    transforms = {f"transform:{name}" for name in ("slow_transform", "Resize", "ToTensor")}
    assert set(stages) == {"read", "decode", "collate", "other", *transforms}
    assert stages["transform:slow_transform"]["s_per_sample"] >= SLOW_TRANSFORM_S
    assert stages["other"]["s_per_sample"] >= USER_CODE_S
    assert stages["collate"]["s_per_sample"] >= COLLATE_S / 4
    assert stages["transform:Resize"]["calls"] == 4 * stages["collate"]["calls"]
    busy_s = sum(worker["busy_s"] for worker in metrics["workers"])
    assert sum(stage["self_s"] for stage in stages.values()) == pytest.approx(busy_s)

    assert (metrics["steps"], metrics["ranks"][0]["samples"]) == (30, 120)
    sleep_s = SLOW_TRANSFORM_S + USER_CODE_S + COLLATE_S / 4
    assert 0 < metrics["pipeline_samples_per_s"] <= max(workers, 1) / sleep_s
    assert metrics["pipeline_is_estimate"]
    assert 0.5 < metrics["data_wait_fraction"] <= 1
    assert costliest_stage(summary)["cause"] == "augment"
    assert "led by slow_transform." in costliest_stage(summary)["evidence"]
    assert done.stdout.splitlines()[-1] == "batch 33"
    assert f"Bottleneck: {summary['findings'][0]['cause']} (" in done.stderr
    assert summary["warnings"] == []


def test_a_slow_model_is_compute_bound(planted):
    summary, _ = planted("--steps 6 --warmup 2", "endless", "--workers", 1, "--model-s", 0.4)
    metrics = summary["metrics"]
    assert [finding["cause"] for finding in summary["findings"]] == ["compute_bound"]
    assert metrics["step_time_s"]["p50"] >= 0.4
    assert metrics["end_to_end_samples_per_s"] <= 10 < metrics["pipeline_samples_per_s"]


def test_accumulation_and_evaluation_do_not_pass_for_steps(planted, tmp_path):
    summary, done = planted("--steps 4 --warmup 1", "evaluates", "--accumulate", 3)
    workload = summary["workload"]
    assert (workload["batch_size_per_device"], workload["accumulation_steps"]) == (4, 3)
    assert workload["global_batch_size"] == 12
    assert stages_of(summary)["transform:Resize"]["calls"] == 48
    assert [loader["samples"] for loader in summary["manifest"]["loaders"]] == [3, 24]
    assert done.stdout.splitlines()[-1] == "batch 15"

    assert [each["role"] for each in summary["manifest"]["loaders"]] == ["evaluation", "training"]
    (evaluation,) = summary["metrics"]["other_loaders"]
    assert (evaluation["role"], evaluation["samples"]) == ("evaluation", 3 * 15)
    calls = {stage["name"]: stage["calls"] for stage in evaluation["stages"]}
    assert calls["transform:Resize"] == 3 * 15
    assert summary["metrics"]["step_parts"]["evaluation"]["s_per_step"] >= 9 * SLOW_TRANSFORM_S
    waiting = summary["metrics"]["step_parts"]["data_wait"]["share"]
    assert summary["metrics"]["data_wait_fraction"] == pytest.approx(waiting)

    def report(*values):
        options = [f"--workload={value}" for value in values]
        feedline("report", tmp_path / "run", "-o", tmp_path / "again", *options)
        return read_summary(tmp_path / "again")

    rate = summary["metrics"]["end_to_end_samples_per_s"]
    given = report("batch_size_per_device=8", "sync=by post", "batched.sequence_length=77")
    assert given["metrics"]["end_to_end_samples_per_s"] == pytest.approx(2 * rate)
    assert (given["workload"]["global_batch_size"], given["workload"]["sync"]) == (24, "by post")
    assert given["workload"]["inputs"]["batched"]["sequence_length"]["p50"] == 77
    assert given["workload"]["found"]["batch_size_per_device"] == "given with --workload"
    assert workload["found"]["accumulation_steps"].startswith("12 batches")
    given = report("global_batch_size=6")
    assert given["metrics"]["end_to_end_samples_per_s"] == pytest.approx(rate / 2)
    given = report("step=batch", "accumulation_steps=2")
    assert (given["workload"]["step"], given["metrics"]["ranks"][0]["batches"]) == ("batch", 8)
    assert report("loader=Planted")["workload"]["batch_size_per_device"] == 1
    assert "No loader is named Plant. The job has: Planted" in report("loader=Plant")["warnings"][0]


def test_of_zipped_loaders_the_slow_one_is_reported(planted):
    summary, _ = planted("--steps 10", "zipped")
    metrics = summary["metrics"]
    assert metrics["ranks"][0]["loader"] == "Planted"
    assert 0 < metrics["other_loaders_wait_fraction"] < metrics["data_wait_fraction"]
    assert costliest_stage(summary)["cause"] == "augment"


def test_an_optimizer_that_never_steps_does_not_keep_a_job_running(planted):
    summary, done = planted("--steps 6 --warmup 0", "unused-optimizer", "--accumulate", 10**9)
    assert (summary["metrics"]["steps"], summary["metrics"]["ranks"][0]["samples"]) == (6, 20)
    assert "No optimizer stepped" in done.stderr


def test_data_only_runs_no_model(planted):
    summary, done = planted("--data-only --steps 14", "evaluates", "--workers", 1, "--model-s", 99)
    metrics = summary["metrics"]
    assert done.stdout == ""
    assert (metrics["steps"], metrics["ranks"][0]["samples"]) == (14, 56)
    assert metrics["pipeline_samples_per_s"] == metrics["ranks"][0]["samples_per_s"]
    assert not metrics["pipeline_is_estimate"]
    assert (
        summary["not_measured"]["metrics.end_to_end_samples_per_s"] == "--data-only runs no model."
    )


def test_data_only_without_steps_takes_one_epoch(planted):
    assert planted("--data-only --warmup 0")[0]["metrics"]["steps"] == 6


@pytest.mark.parametrize("habits", ["stubborn", "stubborn no-optimizer", "background no-optimizer"])
def test_an_endless_job_stops_whatever_it_catches(planted, habits):
    summary, _ = planted("--steps 3 --warmup 1", "endless", *habits.split(), "--workers", 1)
    assert summary["metrics"]["steps"] == 3
    assert summary["workload"]["includes_compute"] == ("no-optimizer" not in habits)


def test_behind_a_background_thread_the_trainers_own_wait_is_measured(planted):
    metrics = planted("--steps 5", "background", "--model-s", 0.3)[0]["metrics"]
    assert metrics["queue"]["wait_s"]["p50"] >= 4 * SLOW_TRANSFORM_S
    assert metrics["step_parts"]["data_wait"]["each_s"]["p50"] < 4 * SLOW_TRANSFORM_S
    assert metrics["data_wait_fraction"] == pytest.approx(
        metrics["step_parts"]["data_wait"]["share"]
    )


def test_a_background_threads_wait_is_not_the_trainers(planted):
    summary, _ = planted("--steps 5", "background", "simple-queue")
    assert summary["metrics"]["data_wait_fraction"] is None
    assert "background thread" in summary["not_measured"]["metrics.data_wait_fraction"]


def test_a_short_job_is_said_to_be_short(planted):
    summary, _ = planted("--steps 50 --warmup 2", "--epochs", 1)
    assert summary["warnings"] == ["The job ended after 4 of the 50 steps asked for."]


def test_seeds_decide_the_digests(planted):
    def digest(name, options):
        summary, _ = planted(f"--digest --steps 3 --warmup 1 {options}", name=name)
        assert summary["metrics"]["ranks"][0]["digested_batches"] == 4
        return summary["metrics"]["ranks"][0]["batch_digest"]

    first = digest("a", "--seed 1")
    assert digest("b", "--seed 1 --set accelerate=exact") == first
    assert digest("c", "--seed 2") != first


def test_events_outlive_a_kill_and_rebuild_the_summary(planted, tmp_path):
    summary, _ = planted("--warmup 1", "killed", status=137)
    assert summary["metrics"]["steps"] == 8
    folder = tmp_path / "run"
    (folder / "summary.json").unlink()
    assert json.loads(feedline("report", folder, "--json").stdout) == summary
    assert read_summary(folder) == summary

    (folder / "raw" / "torn.events").write_bytes(b"FEEDLOG")
    assert "torn.events is not a whole event log" in feedline("report", folder).stdout


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_the_profiled_job_computes_the_same(tmp_path, photos, start):
    command = job("train", photos, "--context", start)
    summary, done = profile(tmp_path, "--set", "accelerate=exact", "--warmup", 0, command=command)
    assert done.stdout == run(*command).stdout
    assert summary["acceleration"]["native_fraction"] == 1
    assert stages_of(summary)["transform:fused transforms"]["calls"] == 48
