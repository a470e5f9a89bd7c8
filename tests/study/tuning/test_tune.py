"""The search, on a scripted job whose findings are given."""

import argparse
from dataclasses import replace

import pytest

from commands import feedline, job, read_summary
from feedline.cli import gate
from feedline.cli.options import time_span
from feedline.cli.tune import search
from feedline.report.terminal import console_on
from feedline.study.criteria_file import read_criteria
from feedline.study.experiments.baseline import Length
from feedline.study.experiments.journal import Journal
from feedline.study.experiments.lab import Lab
from feedline.study.findings.finding import Finding
from feedline.study.plan import read_plan
from feedline.study.profile import Request
from feedline.study.settings import Settings
from feedline.study.tuning import budget, room, tune
from feedline.study.tuning.ideas import ideas_from


def tuned(folder, tests, *words, allow=(), runs=1000):
    """Each test sets a variable that the job reads."""
    lab = Lab(Journal(folder, {}), lambda progress: None)
    settings = Settings(env={"API_TOKEN": "hunter2", "MODE": "quiet"})
    request = Request(list(map(str, job("scripted", *words))), settings, seed=0)
    goal = tune.Goal(1e6, allow, Length(2, 12), repeats=2)
    baseline = tune.baseline_for(lab, request, goal)
    findings = [Finding("decode", "observed", "", tests=[f"env.{test}" for test in tests])]
    profile = replace(
        baseline.profile, summary=replace(baseline.profile.summary, findings=findings)
    )
    goal = replace(goal, budget_s=lab.spent_s + runs * lab.run_s)
    with (folder / "output").open("w") as output:
        return search(console_on(output), lab, replace(baseline, profile=profile), goal).decision


def outcomes(decision):
    return {each.setting.removeprefix("env."): each.outcome for each in decision.choices}


def test_only_winners_with_the_same_batches_enter_the_plan(tmp_path):
    tests = ["times=0.8", "times=0.5", "step_s=0.08", "fast_and=order=other", "crash=all"]
    decision = tuned(tmp_path, tests)
    assert list(outcomes(decision).items()) == [
        ("times=0.8", "superseded"),
        ("step_s=0.08", "planned"),
        ("fast_and=order=other", "needs_allow"),
        ("crash=all", "failed"),
        ("times=0.5", "planned"),
    ]
    assert "With --allow order: 1.25x" in decision.choices[2].reason

    plan = read_plan(tmp_path / "plan.toml")
    expected = {"env.times": "0.5", "env.step_s": "0.08", "env.MODE": "quiet", "accelerate": "off"}
    assert plan.settings == expected
    assert plan.gain[0] == pytest.approx(2.5, rel=0.01)
    criteria = read_criteria(tmp_path / "criteria.toml")
    assert criteria == decision.criteria
    assert (criteria.min_throughput_ratio, criteria.allow) == (pytest.approx(1.74, abs=0.02), ())
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.glob("*.*"))

    trials = read_summary(tmp_path)["experiments"][decision.confirmation]["trials"]
    assert all(each["folder"].startswith("runs/plan-") for each in trials if each["round"])
    ruling = gate.ruling_on(tmp_path, tmp_path, criteria)
    results = {check.measure: check.result for check in ruling.checks}
    assert (ruling.intervals, results["throughput"], results["correctness"]) == (
        "paired",
        "pass",
        "pass",
    )


def test_what_is_allowed_enters_and_a_bad_pairing_falls_back(tmp_path):
    decision = tuned(tmp_path, ["fast_and=order=other", "times=0.5"], "fragile=1", allow=["order"])
    assert outcomes(decision) == {"fast_and=order=other": "unconfirmed", "times=0.5": "planned"}
    assert "was not confirmed" in decision.conclusion
    assert decision.criteria.allow == ()


def test_a_gain_that_few_runs_leave_open_gets_more(tmp_path):
    decision = tuned(tmp_path, ["times=0.7"], "unlucky=1")
    first = read_summary(tmp_path)["experiments"][0]
    assert (first["looks"], len(first["baseline_samples_per_s"])) == (2, 6)
    assert decision.plan == {"env.times": "0.7"}


def test_a_small_budget_says_what_it_left_out(tmp_path):
    decision = tuned(tmp_path, ["times=0.5"], runs=2)
    assert outcomes(decision) == {"times=0.5": "not_run"}
    assert "The budget ran out" in decision.conclusion


def test_a_job_with_nothing_to_try_gets_a_plan_that_changes_nothing(tmp_path):
    feedline("tune", "-o", tmp_path, "--steps", 12, "--", *job("scripted"))
    assert read_summary(tmp_path)["decision"]["plan"] == {}
    assert read_plan(tmp_path / "plan.toml").settings == {"accelerate": "off"}
    assert "no single candidate" in feedline("gate", tmp_path, tmp_path, status=2).stderr


def test_ideas_go_by_gain_and_those_not_allowed_last():
    findings = [
        Finding(
            "decode", "observed", "", max_gain=2, tests=["accelerate=exact", "accelerate=fast"]
        ),
        Finding("too_few_workers", "", "", max_gain=3, tests=["num_workers=8", "num_workers=4"]),
    ]
    order = ["num_workers=8", "accelerate=exact", "num_workers=4", "accelerate=fast"]
    assert [idea.setting for idea in ideas_from(findings)] == order


@pytest.mark.parametrize("ideas", [1, 2, 5, 20])
@pytest.mark.parametrize("runs", [-3, 0, 6.9, 7, 13, 14, 30, 60, 1000])
def test_the_shares_fit_the_budget(runs, ideas):
    shares = budget.share(runs, ideas)
    assert sum(map(budget.runs_for, shares)) <= max(runs, 0)
    assert len(shares) == min(max(runs, 0) // 7, ideas + 1)
    assert all(each >= budget.LEAST_REPEATS for each in shares)


@pytest.mark.parametrize(
    ("today", "planned", "fits"),
    [(50, 89, True), (50, 91, False), (95, 96, True), (95, 99, False), (120, 110, False)],
)
def test_a_plan_may_not_come_near_a_limit(today, planned, fits):
    before, after = ([room.Need("node", "memory", each, 100)] for each in (today, planned))
    assert (room.why_too_large(before, after) is None) == fits


def test_times_are_read_as_people_write_them():
    texts = ["90", "90s", "10m", "1.5 min", "1h30m", "2H"]
    assert list(map(time_span, texts)) == [90, 90, 600, 90, 5400, 7200]
    for text in ("", "0", "-1m", "ten", "1d", "1m1h", "nan"):
        with pytest.raises(argparse.ArgumentTypeError):
            time_span(text)
