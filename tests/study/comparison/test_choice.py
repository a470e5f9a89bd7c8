"""Which arm is recommended, from throughputs whose true ratios are known."""

import random

import pytest

from feedline.study.comparison.choice import choose
from feedline.study.experiments.judge import change, verdict
from feedline.study.experiments.records import Experiment


def experiments(speeds, noise=0.002, seed=0, **changed):
    """The first arm is the baseline. `changed` has an arm's other fields."""
    draws = random.Random(seed)
    rates = {a: [s * draws.lognormvariate(0, noise) for _ in range(6)] for a, s in speeds.items()}
    base, *others = rates
    for arm in others:
        speed = change(rates[base], rates[arm], len(others))
        fields = {"correctness": "identical", "ratio": speed.ratio, "ci95": speed.ci95}
        yield Experiment(
            *("factor", base, arm),
            **fields | changed.get(arm, {}),
            verdict=verdict(*speed.ci95),
            baseline_samples_per_s=rates[base],
            candidate_samples_per_s=rates[arm],
            compared_batches=9,
            comparisons=len(others),
        )


def chosen(speeds, options=None, **arguments):
    return choose(list(experiments(speeds, **arguments)), speeds if options is None else options)


@pytest.mark.parametrize(
    ("speeds", "noise", "outcome", "best"),
    [
        ({"a": 100, "b": 150, "c": 120}, 0.01, "take", {"b"}),
        ({"a": 100, "b": 50, "c": 70}, 0.01, "take", {"a"}),
        ({"a": 100, "b": 150, "c": 150}, 0.01, "one_of", {"b", "c"}),
        ({"a": 100, "b": 50, "c": 100}, 0.01, "one_of", {"a", "c"}),
        ({"a": 100, "b": 100}, 0.002, "same", {"a", "b"}),
        ({"a": 100, "b": 103}, 0.2, "cannot_tell", {"a", "b"}),
    ],
)
def test_the_choice_follows_the_true_speeds(speeds, noise, outcome, best):
    found = chosen(speeds, noise=noise)
    assert (found.outcome, set(found.best)) == (outcome, best)


def test_noise_alone_seldom_names_a_loser():
    alike = dict.fromkeys("abcd", 100)
    outcomes = [chosen(alike, noise=0.1, seed=seed).outcome for seed in range(300)]
    assert outcomes.count("cannot_tell") >= 0.93 * len(outcomes)


def test_an_arm_that_does_other_work_is_never_taken():
    found = chosen({"a": 100, "b": 300, "c": 150}, b={"correctness": "different"})
    assert found.best == ["c"]
    assert "b is left out" in found.reason


def test_a_winner_that_changes_pixels_says_so():
    assert "pixels differ" in chosen({"a": 100, "b": 300}, b={"correctness": "close"}).reason


def test_a_failed_arm_does_not_make_the_baseline_win():
    found = chosen({"a": 100, "b": 1}, b={"problems": ["It hung."], "ratio": None, "ci95": None})
    assert (found.outcome, found.best) == ("cannot_tell", [])


def test_an_arm_that_is_no_option_is_only_shown():
    speeds = {"off": 100, "cold": 400, "warm": 200}
    found = chosen(speeds, ["off", "warm"])
    assert found.best == ["warm"]
    assert "cold has 3.99x" in found.reason
    assert chosen({"warm": 100, "cold": 50}, []).outcome == "shows"
