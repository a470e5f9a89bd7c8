"""The few figures that a study's page quotes, from the summaries of its runs."""

from collections.abc import Iterator

from feedline.study.experiments.records import PLAN
from feedline.study.run_folder import RunFolder
from feedline.study.summary import Summary, read
from feedline.units import duration, interval, join, percent, size, throughput, times


def of_baseline(summary: Summary) -> Iterator[str]:
    metrics = summary.metrics
    yield (
        f"Baseline: {throughput(metrics.end_to_end_samples_per_s or 0)}, waiting for data "
        f"{percent(metrics.data_wait_fraction or 0)} of the time, {metrics.steps} steps"
    )
    for finding in summary.findings:
        yield f"Finding: {finding.cause}, {finding.status}. {finding.evidence}"


def of_experiments(summary: Summary) -> Iterator[str]:
    for each in summary.experiments:
        if each.ratio is None or each.ci95 is None:
            yield f"Experiment: {each.setting} gave no result. {' '.join(each.problems)}"
            continue
        kind = "Confirmation" if each.factor == PLAN else "Experiment"
        yield (
            f"{kind}: {each.setting} gave {times(each.ratio)} ({interval(*each.ci95)}) in "
            f"{len(each.candidate_samples_per_s)} pairs, {each.verdict}, {each.correctness}. "
            f"{each.correctness_evidence}"
        )
        if tail := each.step_p99_s:
            yield f"  p99 step: from {duration(tail.baseline)} to {duration(tail.candidate)}"
        if memory := each.peak_memory_bytes:
            yield f"  Peak memory: from {size(memory.baseline)} to {size(memory.candidate)}"
    if decision := summary.decision:
        for choice in decision.choices:
            yield f"Choice: {choice.setting} is {choice.outcome}. {choice.reason}"
        yield f"Plan: {decision.plan or 'none'}. {decision.conclusion}"


def of_acceleration(summary: Summary) -> Iterator[str]:
    """From the run in which each candidate's batches were checked."""
    for each in summary.experiments:
        trial = next(trial for trial in each.trials if trial.arm == "candidate")
        run = read(RunFolder(summary.nodes[0].folder.path / trial.folder))
        if run.account and (share := run.account.native_fraction) is not None:
            yield f"Native path under {each.setting}: {percent(share)}"


def of_restarts(summary: Summary) -> Iterator[str]:
    for each in summary.metrics.restarts.job_restarts:
        yield "Restart: " + join(
            each.downtime_s is not None and f"{duration(each.downtime_s)} with no step",
            each.samples_repeated is not None and f"{each.samples_repeated:,} samples repeated",
            each.samples_skipped is not None and f"{each.samples_skipped:,} skipped",
            each.time_lost_s is not None and f"{duration(each.time_lost_s)} lost in all",
        )
        yield from (f"  {name} is unknown: {why}" for name, why in each.not_measured.items())
