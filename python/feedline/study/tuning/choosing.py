"""Decides from a setting's experiment whether it may enter the plan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from feedline.settings import DIAGNOSTIC_KEYS
from feedline.study.decision import Choice
from feedline.study.experiments.correctness import needs_allow
from feedline.study.experiments.records import CORRECTNESS, Experiment
from feedline.study.tuning.ideas import Idea
from feedline.units import interval, times

# A setting that changes batches has to beat one that does not by more than this.
_WORTH_A_CHANGE = 1.05
# An unproven gain of this size is worth a confirmation that nothing else needs.
_PROMISING = 1.05
_MEASURES = {"memory": "peak memory", "shared_memory": "shared memory", "start": "time to start"}


@dataclass(frozen=True)
class Tried:
    idea: Idea
    experiment: Experiment
    # Its place among the study's experiments.
    index: int
    # Why it does not fit the hosts.
    excess: str | None = None

    @property
    def gains(self) -> list[str]:
        """The measures that it has improved."""
        measures = dict.fromkeys(("throughput", *self.idea.measures))
        return [each for each in measures if self.experiment.improves(each)]

    @property
    def needs(self) -> str | None:
        """What has to be allowed for it."""
        return self.idea.changes_by_design or needs_allow(self.experiment.correctness)


def choice(idea: Idea, outcome: str, reason: str) -> Choice:
    return Choice(idea.setting, list(idea.causes), idea.expected_gain, outcome, reason)


def result_of(experiment: Experiment, measures: Sequence[str] = ()) -> str:
    """As in "1.80x the throughput (1.70x to 1.91x)". The experiment has no problems."""
    assert experiment.ratio and experiment.ci95
    text = f"{times(experiment.ratio)} the throughput ({interval(*experiment.ci95)})"
    for measure in measures:
        if measure in _MEASURES and (ends := experiment.interval(measure)):
            text += f", and {interval(1 / ends[1], 1 / ends[0])} the {_MEASURES[measure]}"
    return text


def _outcome(tried: Tried, allow: Collection[str]) -> tuple[str, str]:
    experiment = tried.experiment
    if tried.excess:
        return "over_memory", tried.excess
    if experiment.problems:
        return "failed", experiment.problems[0]
    result = f"It gave {result_of(experiment, tried.idea.measures)}"
    if experiment.correctness == "different":
        return "changes_batches", f"{result}, with other batches. {experiment.correctness_evidence}"
    if not tried.gains:
        doubt = " A larger budget would narrow that." * (experiment.verdict == "inconclusive")
        return "no_gain", f"{result}.{doubt}"
    if tried.idea.key in DIAGNOSTIC_KEYS:
        return "diagnostic", f"{result}. That shows the cost of reading, and is no way to train."
    if experiment.is_unchecked:
        return "failed", f"{result}, but no batch could be checked, so no flag lets it in."
    if tried.needs not in (None, *allow):
        why = experiment.correctness_evidence
        if experiment.correctness == "identical":
            why = f"These batches were equal, but it may change their {tried.needs}."
        return "needs_allow", f"With --allow {tried.needs}: {result_of(experiment)}. {why}"
    return "planned", f"{result}."


def _best(rivals: Sequence[Tried]) -> Tried:
    """Of the values of one factor."""
    top = max(each.experiment.ratio or 0 for each in rivals)
    near = [each for each in rivals if (each.experiment.ratio or 0) * _WORTH_A_CHANGE >= top]
    return min(
        near,
        key=lambda each: (
            each.needs is not None,
            CORRECTNESS.index(each.experiment.correctness),
            -(each.experiment.ratio or 0),
        ),
    )


def winners(tried: Sequence[Tried], allow: Collection[str]) -> list[Tried]:
    """One for each factor, the fastest first."""
    good = [each for each in tried if _outcome(each, allow)[0] == "planned"]
    keys = dict.fromkeys(each.idea.key for each in good)
    best = [_best([each for each in good if each.idea.key == key]) for key in keys]
    return sorted(best, key=lambda each: -(each.experiment.ratio or 0))


def most_promising(tried: Sequence[Tried], allow: Collection[str]) -> Tried | None:
    """Among those whose few runs left a gain likely, but unproven."""
    open_ones = [
        each
        for each in tried
        if _outcome(each, allow)[0] == "no_gain"
        and each.needs in (None, *allow)
        and each.idea.key not in DIAGNOSTIC_KEYS
        and (each.experiment.ratio or 0) >= _PROMISING
    ]
    return _best(open_ones) if open_ones else None


def explain(tried: Tried, allow: Collection[str], planned: Sequence[Tried]) -> Choice:
    """`planned` is what the plan holds in the end."""
    outcome, reason = _outcome(tried, allow)
    rival = next((each for each in planned if each.idea.key == tried.idea.key), None)
    if rival is tried and outcome != "planned":
        outcome = "planned"
        reason = f"It gave {result_of(tried.experiment)}, and fresh runs then proved a gain."
    elif outcome == "planned" and rival is None:
        outcome, reason = "unconfirmed", f"{reason} Fresh runs did not confirm a plan with it."
    elif outcome == "planned" and rival is not tried and rival is not None:
        outcome, reason = "superseded", f"{reason} The plan takes {rival.idea.setting}."
    needs = tried.needs if outcome == "needs_allow" else None
    return replace(choice(tried.idea, outcome, reason), allow=needs, experiment=tried.index)
