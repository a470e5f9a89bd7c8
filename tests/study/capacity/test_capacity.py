"""The capacity plan, from costs and logs that are spelled out."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import summaries
from feedline.cli.main import main
from feedline.study.capacity import projection
from feedline.study.capacity.records import Target
from feedline.study.capacity.usage import Usage
from feedline.study.distribution import Distribution

MIB = 1 << 20
RUN = Usage(
    samples_per_s=1000,
    makers=2,
    cpu_s=0.002,
    read_bytes=100_000,
    requests=0.5,
    latency_s=Distribution(0.03, 0.05, 0.1, 0.4),
    trainer_cores=1,
    memory_bytes=1000 * MIB,
    maker_bytes=100 * MIB,
)


def test_the_needs_of_a_rate():
    plan = projection.project(projection.fit([RUN, RUN]), "", Target(20, 8, 60_000))
    node, job = plan.node, plan.job
    assert (plan.nodes, plan.makers, node.samples_per_s) == (3, 8, 24_000)
    assert (node.busy_cores.value, node.cores) == (pytest.approx(8 * (6 + 1)), 70)
    assert node.memory_bytes.value == pytest.approx(8 * 1600 * MIB)
    assert job.read_bytes_per_s.value == pytest.approx(6e9)
    assert (job.in_flight, job.in_flight_at_p99) == pytest.approx((900, 3000))


def test_the_interval_is_students():
    costs = np.array([0.0020, 0.0023, 0.0019, 0.0021])
    found = projection.fit([replace(RUN, cpu_s=each) for each in costs]).cpu_s
    ends = np.exp(stats.ttest_1samp(np.log(costs), 0).confidence_interval())
    assert (found.low, found.high) == pytest.approx(ends)


def test_a_miss_is_reported_and_widens_the_range():
    cost = projection.fit([RUN, RUN])
    other = replace(RUN, samples_per_s=400, cpu_s=0.005)
    checks = projection.check(cost, "paced", other, asked_per_s=500)
    errors = {each.quantity: each.error for each in checks}
    assert errors["samples_per_s"] == pytest.approx(0.25)
    assert errors["busy_cores"] == pytest.approx(2 / 3 - 1)
    busy = projection.project(cost, "", Target(1, 1, 500), checks).node.busy_cores
    assert (busy.value, busy.high) == pytest.approx((2, 3))


def test_what_no_run_could_tell_stays_unknown():
    cost = projection.fit([RUN, replace(RUN, requests=None, memory_bytes=None)])
    node = projection.project(cost, "", Target(8, 8)).node
    assert (node.requests_per_s, node.in_flight, node.memory_bytes) == (None, None, None)
    assert node.samples_per_s == pytest.approx(8000)


def profiled(path, cpu_ms):
    """A step of 32 samples takes 100 ms, and its batch so much of a worker's CPU time."""
    folder = summaries.write_run(path, cpu_ms=cpu_ms)
    return str(folder.path)


def test_a_profile_gives_a_plan_without_running_again(tmp_path, capsys):
    base, other = profiled(tmp_path / "base", 320), profiled(tmp_path / "other", 400)
    assert main(["capacity", base, "--gpus", "16", "--rate", "8000", "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert plan["is_projection"]
    busy = plan["node"]["busy_cores"]
    assert busy["low"] < busy["value"] == pytest.approx(4000 * 0.01) and busy["high"] > 43
    assert main(["capacity", base, "--check", other]) == 0
    shown = capsys.readouterr().out
    assert "a projection" in shown and "-20.0%" in shown and "assume that runs vary" in shown


def test_bad_input_is_refused(tmp_path, capsys):
    base = profiled(tmp_path / "base", 0)
    for words, text in (
        ([base], "No CPU time"),
        ([base, "--check", base], "named twice"),
        ([str(tmp_path)], "has no raw/run.json"),
    ):
        assert main(["capacity", *words]) == 2
        assert text in capsys.readouterr().err
    for rate in ("0", "nan", "inf", "fast"):
        with pytest.raises(SystemExit):
            main(["capacity", base, "--rate", rate])
