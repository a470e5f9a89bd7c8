from commands import job, profile, stages_of


def test_the_couriers_work_is_a_stage_and_no_part_of_a_step(photos, tmp_path):
    summary, _ = profile(tmp_path, "--warmup", 2, command=job("placed", photos))
    metrics = summary["metrics"]
    assert metrics["ranks"][0]["samples"] == 12
    assert summary["workload"]["inputs"]["stored"]["images_per_sample"]["max"] == 1
    assert 4 <= stages_of(summary)["transfer"]["calls"] <= 7
    assert metrics["step_parts"]["transfer"] is None
