"""The few figures that a study's page quotes, from the summaries of its runs."""

from collections.abc import Iterator

from feedline.study.summary import Summary
from feedline.units import duration, interval, percent, size, throughput, times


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
        yield (
            f"Experiment: {each.setting} gave {times(each.ratio)} ({interval(*each.ci95)}) in "
            f"{len(each.candidate_samples_per_s)} pairs, {each.verdict}, {each.correctness}. "
            f"{each.correctness_evidence}"
        )
        if memory := each.peak_memory_bytes:
            yield f"  Peak memory: from {size(memory.baseline)} to {size(memory.candidate)}"
    if decision := summary.decision:
        for choice in decision.choices:
            yield f"Choice: {choice.setting} is {choice.outcome}. {choice.reason}"
        yield f"Plan: {decision.plan or 'none'}. {decision.conclusion}"


def of_restarts(summary: Summary) -> Iterator[str]:
    for each in summary.metrics.restarts.job_restarts:
        yield (
            f"Restart: {duration(each.downtime_s or 0)} with no step, {each.samples_repeated} "
            f"samples repeated, {each.samples_skipped} skipped, {duration(each.time_lost_s or 0)} "
            "lost in all"
        )
        yield from (f"  {name} is unknown: {why}" for name, why in each.not_measured.items())
