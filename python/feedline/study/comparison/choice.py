"""Says which arm of a factor to take, or that the runs cannot tell."""

import math
import statistics
from collections.abc import Collection, Sequence

from feedline.study.comparison.records import Choice
from feedline.study.experiments.judge import change, verdict
from feedline.study.experiments.records import Experiment
from feedline.units import interval, listed, times

_COSTS = {
    "close": "Its pixels differ slightly from those of {}.",
    "not_comparable": "Its batches could not be compared with those of {}.",
}


def _against(label: str, other: str, ratio: float, ends: Sequence[float]) -> str:
    return f"{label} has {times(ratio)} the throughput of {other} ({interval(*ends)})"


def _shown(experiment: Experiment) -> str:
    assert experiment.ratio and experiment.ci95
    text = _against(experiment.setting, experiment.baseline, experiment.ratio, experiment.ci95)
    return f"{text}{', and that is too wide to tell' * (experiment.verdict == 'inconclusive')}."


class _Field:
    """The arms that a job could take. The intervals between candidates hold for all pairs."""

    def __init__(self, sound: Sequence[Experiment]) -> None:
        self.baseline, self._arms = sound[0].baseline, sound[0].comparisons + 1
        self._factor = sound[0].factor
        self.rates = {self.baseline: sound[0].baseline_samples_per_s}
        self.rates |= {each.candidate: each.candidate_samples_per_s for each in sound}
        self.order = sorted(self.rates, key=lambda arm: -statistics.geometric_mean(self.rates[arm]))

    def compare(self, leader: str, other: str) -> tuple[str, str]:
        """The verdict on the leader, and its evidence."""
        with_baseline = self.baseline in (leader, other)
        pairs = self._arms - 1 if with_baseline else math.comb(self._arms, 2)
        found = change(self.rates[other], self.rates[leader], pairs)
        evidence = _against(f"{self._factor}={leader}", other, found.ratio, found.ci95)
        return verdict(*found.ci95), evidence


def _among(sound: Sequence[Experiment]) -> Choice:
    field = _Field(sound)
    leader, *others = field.order
    results = {other: field.compare(leader, other) for other in others}
    close = [other for other in others if results[other][0] != "faster"]
    beaten = [other for other in others if other not in close]
    if not close:
        shown = dict.fromkeys(each for each in (others[0], field.baseline) if each != leader)
        outcome, reason = "take", " ".join(f"{results[each][1]}." for each in shown)
    elif beaten:
        alike = f"The runs cannot tell {listed([leader, *close])} apart."
        outcome, reason = "one_of", f"{results[beaten[0]][1]}. {alike}"
    elif all(found == "same" for found, _ in results.values()):
        outcome, reason = "same", f"{results[others[-1]][1]}."
    else:
        outcome, reason = "cannot_tell", f"{results[others[-1]][1]}, and that is too wide to tell."
    for each in sound:
        if each.candidate == leader and beaten and each.correctness in _COSTS:
            reason += f" {_COSTS[each.correctness].format(each.baseline)}"
    return Choice(outcome, [leader, *close], reason)


def choose(experiments: Sequence[Experiment], options: Collection[str]) -> Choice:
    """Takes the experiments of one factor. `options` are the arms that a job could take."""
    sound = [each for each in experiments if each.is_sound and each.ratio]
    remarks = [_shown(each) for each in sound if each.candidate not in options]
    for each in experiments:
        if each.problems:
            remarks.append(f"{each.setting} gave no result.")
        elif not each.is_sound:
            remarks.append(f"{each.setting} is left out, since its batches are different.")
    if among := [each for each in sound if each.candidate in options]:
        found = _among(among)
        return Choice(found.outcome, found.best, " ".join([found.reason, *remarks]))
    return Choice("shows" if sound and not options else "cannot_tell", [], " ".join(remarks))
