"""Picks the finding and the experiment that the first screen is about."""

from feedline.settings import DIAGNOSTIC_KEYS
from feedline.study.experiments.records import CORRECTNESS, Experiment
from feedline.study.findings.finding import Finding
from feedline.study.summary import Summary
from feedline.units import percent

_LIKELY_GAIN = 1.05
_HARMFUL = ("over_memory", "changes_batches", "failed")


def faults(summary: Summary) -> list[Finding]:
    """The costliest first. A refuted one counts only where no other is left."""
    named = [each for each in summary.findings if each.cause != "compute_bound"]
    return [each for each in named if each.status != "refuted"] or named


def keeps_up(summary: Summary) -> Finding | None:
    return next((each for each in summary.findings if each.cause == "compute_bound"), None)


def is_healthy(summary: Summary) -> bool:
    return keeps_up(summary) is not None and not faults(summary)


def is_crowded(summary: Summary) -> bool:
    """Whether the job seems to wait only because other processes take its cores."""
    return is_healthy(summary) and any(each.status == "hypothesis" for each in summary.findings)


def straggler(summary: Summary) -> tuple[int, float] | None:
    """The rank that waits far more than the mean, and its wait. The mean would hide its cost."""
    if (mean := summary.metrics.data_wait_fraction) is None:
        return None
    worst = max(summary.metrics.ranks, key=lambda rank: rank.data_wait_fraction or 0)
    wait = worst.data_wait_fraction or 0
    return (worst.rank, wait) if wait > max(1.5 * mean, mean + 0.1) else None


def has_plan(summary: Summary) -> bool:
    return bool(summary.decision and summary.decision.plan)


def is_diagnostic(experiment: Experiment) -> bool:
    """Whether it shows a cause, and is no way to train."""
    return experiment.factor in DIAGNOSTIC_KEYS


def remedy(summary: Summary) -> str | None:
    """The first that no experiment speaks against."""
    choices = summary.decision.choices if summary.decision else ()
    harmful = {c for each in choices if each.outcome in _HARMFUL for c in each.causes}
    for each in faults(summary):
        # The remedy of a stage is another one than its tests.
        is_barred = each.status == "refuted" or (each.cause in harmful and each.share is None)
        if each.remedy and not is_barred:
            return each.remedy
    return None


def winner(summary: Summary) -> Experiment | None:
    """After `tune`, the plan's confirmation. Otherwise the fastest of the most faithful."""
    if decision := summary.decision:
        if not decision.plan or decision.confirmation is None:
            return None
        confirmation = summary.experiments[decision.confirmation]
        return confirmation if confirmation.is_sound and confirmation.ratio else None
    usable = [each for each in summary.experiments if not is_diagnostic(each)]
    return min(
        [each for each in usable if each.improves("throughput")] or filter(saving, usable),
        key=lambda each: (CORRECTNESS.index(each.correctness), -(each.ratio or 0)),
        default=None,
    )


def gain(summary: Summary) -> float | None:
    """The winner's throughput over the baseline's, if it is known to be higher."""
    found = winner(summary)
    return found.ratio if found and found.verdict == "faster" else None


def is_undecided(summary: Summary) -> bool:
    """Whether `tune` left a likely gain unproven, or had no time for some setting."""
    if (decision := summary.decision) is None or decision.plan:
        return False
    likely = any(
        each.is_sound and each.verdict == "inconclusive" and (each.ratio or 0) >= _LIKELY_GAIN
        for each in summary.experiments
    )
    was_cut_short = any(
        each.outcome == "not_run" and "budget" in each.reason for each in decision.choices
    )
    return likely or was_cut_short


def saving(experiment: Experiment) -> str | None:
    """What it improves beside throughput, as in "cuts peak memory by 40%"."""
    measures = {
        "memory": ("peak memory", experiment.peak_memory_bytes),
        "shared_memory": ("shared memory", experiment.shared_memory_bytes),
        "start": ("the time to start", experiment.first_batch_s),
    }
    for measure, (name, change) in measures.items():
        if change and experiment.improves(measure):
            return f"cuts {name} by {percent(1 - change.ratio)}"
    return None


def subject(summary: Summary) -> str:
    """What the experiments timed."""
    return "the pipeline" if summary.record.data_only else "the job"
