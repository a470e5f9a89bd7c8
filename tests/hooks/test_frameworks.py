"""The loaders and training loops of other packages, for real. tests/integration has more."""

import pytest

from commands import job, profile, run, stages_of, torchrun

OFFLINE = {"HF_HUB_OFFLINE": "1"}


@pytest.mark.parametrize(
    ("framework", "accumulation"),
    [("stateful", 1), ("accelerate", 2), ("wrapped", 1), ("compiled", 1)],
)
def test_a_framework_is_understood_and_undisturbed(tmp_path, photos, framework, accumulation):
    command = job("frameworks", framework, photos)
    summary, done = profile(tmp_path / "run", "--warmup", 6, command=command, env=OFFLINE)
    assert done.stdout == run(*command, env=OFFLINE).stdout
    assert "feedline/hooks" not in done.stderr

    workload, metrics = summary["workload"], summary["metrics"]
    assert (workload["step"], metrics["steps"]) == ("optimizer step", 6)
    assert (workload["accumulation_steps"], workload["global_batch_size"]) == (accumulation, 4)
    assert workload["inputs"]["batched"]["image_width"]["p50"] == 16
    assert metrics["ranks"][0]["samples"] == 24
    assert [worker["number"] for worker in metrics["workers"]] == [0, 1]
    assert stages_of(summary)["decode"]["calls"] == 2 * 24
    assert metrics["queue"]["depth"] is not None
    assert all(metrics["step_parts"][part] for part in ("forward", "backward", "optimizer"))
    assert metrics["other_loaders"] == []
    assert summary["warnings"] == []


def test_a_loop_with_no_dataloader_needs_one_call(tmp_path, photos):
    summary, _ = profile(tmp_path, "--warmup", 6, command=job("frameworks", "threads", photos))
    stages = stages_of(summary)
    assert (summary["workload"]["loader"], summary["workload"]["global_batch_size"]) == ("Pool", 4)
    assert stages["transform:ToTensor"]["calls"] == 24
    assert stages["decode"]["calls"] == 2 * 24, "work on the pool's threads counts"
    files = sum(path.stat().st_size for path in photos.rglob("*.jpg"))
    assert summary["metrics"]["storage"]["bytes"] == pytest.approx(files, rel=0.1)


def test_batches_out_of_order_are_still_traced_to_their_workers(tmp_path, photos):
    summary, _ = profile(tmp_path, "--warmup", 0, command=job("frameworks", "unordered", photos))
    assert summary["metrics"]["ranks"][0]["samples"] == 48
    assert None not in summary["metrics"]["ranks"][0]["timeline"]["queue_depth"]


def test_a_rank_that_is_sent_its_batches_counts_its_share(tmp_path, photos):
    command = torchrun("frameworks", "dispatched", photos)
    summary, _ = profile(tmp_path, "--warmup", 3, "--steps", 6, command=command)
    workload = summary["workload"]
    assert (workload["batch_size_per_device"], workload["global_batch_size"]) == (2, 8)
    ranks = summary["metrics"]["ranks"]
    assert [(rank["steps"], rank["samples"]) for rank in ranks] == [(6, 24), (6, 24)]
    assert stages_of(summary)["decode"]["s_per_sample"] > 0
