import shlex

from commands import job, profile


def test_a_watched_loader_that_is_its_own_iterator_keeps_its_epochs(tmp_path):
    summary, done = profile(tmp_path, "--warmup", 0, command=job("habits", "own_iterator"))
    assert done.stdout == "[10, 10, 10] 10 10\ntorch.Size([4, 2]) 9\nclosed\n"
    assert summary["metrics"]["ranks"][0]["samples"] == 31 * 4


def test_batches_that_are_used_again_get_a_warning(tmp_path):
    summary, _ = profile(tmp_path, command=job("habits", "cycles"))
    assert "only 5 batches in 45 steps" in summary["warnings"][0]
    assert summary["metrics"]["storage"]["bytes"] is None
    assert "No read was seen" in summary["not_measured"]["metrics.storage.bytes"]


def test_joined_batches_are_no_accumulation_and_a_wrapper_script_ends(tmp_path):
    script = f"{shlex.join(map(str, job('habits', 'joins_batches')))} && echo published"
    summary, done = profile(tmp_path, "--steps", 20, command=["sh", "-c", script])
    workload = summary["workload"]
    assert (workload["batch_size_per_device"], workload["accumulation_steps"]) == (8, 1)
    assert summary["metrics"]["ranks"][0]["batches"] == 80, "forty optimizers make one step"
    assert (done.stdout, summary["warnings"]) == ("", [])


def test_data_only_passes_over_peeks_and_evaluations_and_ends_an_endless_loader(tmp_path):
    summary, done = profile(tmp_path, "--data-only", command=job("habits", "looks_first"))
    assert (summary["workload"]["loader"], summary["metrics"]["steps"]) == ("Training", 995)
    assert "ends after 1000 batches" in done.stderr


def test_the_hand_over_can_be_the_bottleneck(tmp_path):
    summary, _ = profile(tmp_path, "--steps", 40, command=job("habits", "many_small_tensors"))
    metrics = summary["metrics"]
    assert [finding["cause"] for finding in summary["findings"]] == ["ipc"]
    (receive,) = (stage for stage in metrics["stages"] if stage["name"] == "hand_over:receive")
    assert metrics["pipeline_samples_per_s"] <= 1.001 * 8 * receive["calls"] / receive["self_s"]


def test_tracers_and_pickle_see_what_they_would_have_seen(tmp_path):
    _, done = profile(tmp_path, command=job("habits", "traces"))
    assert done.stdout == "['placeholder', 'call_module', 'output']\nTrue\ntensor([1., 1.])\n"
