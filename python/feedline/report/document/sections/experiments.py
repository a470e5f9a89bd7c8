"""The matrix of experiments, their intervals, and the command of each run."""

from collections.abc import Callable, Iterator, Sequence

from feedline.report.document import shell, words
from feedline.report.document.figures import Estimate, Intervals
from feedline.report.document.model import (
    Block,
    Blocks,
    Bullets,
    Code,
    Details,
    Facts,
    Heading,
    Paragraph,
    Table,
    Text,
)
from feedline.settings.setting import UNSET
from feedline.study.decision import Decision
from feedline.study.experiments.design import spell_vary
from feedline.study.experiments.records import PLAN, Change, Experiment, Trial
from feedline.study.summary import Summary
from feedline.units import count, duration, interval, join, size, span, throughput, times

# For each experiment. summary.json has them all.
_MOST_TRIALS = 40


def estimates(experiments: list[Experiment]) -> Iterator[Estimate]:
    for each in experiments:
        if each.ratio and each.ci95 and min(each.ci95) > 0:
            pairs = zip(each.baseline_samples_per_s, each.candidate_samples_per_s, strict=False)
            yield Estimate(
                label=words.label(each),
                ratio=each.ratio,
                low=each.ci95[0],
                high=each.ci95[1],
                pairs=[after / before for before, after in pairs if before and after],
                verdict=each.verdict,
                is_hollow=each.correctness != "identical",
            )


def _matrix(experiments: list[Experiment]) -> Table:
    def ratio(change: Change | None) -> str:
        return times(change.ratio) if change else "unknown"

    listed = [
        (
            Code(words.label(each)),
            "the baseline" if each.factor == PLAN else Code(each.baseline),
            words.badge("failed" if each.problems else each.verdict),
            words.badge(each.correctness),
            times(each.ratio) if each.ratio else "none",
            *map(ratio, (each.step_p99_s, each.peak_memory_bytes, each.first_batch_s)),
        )
        for each in experiments
    ]
    names = ("Setting", "Against", "Verdict", "Batches")
    return Table((*names, "Throughput", "p99 step", "Memory", "Start"), listed, range(4, 8))


def _choices(decision: Decision) -> Blocks:
    yield Heading("What entered the plan")
    spent = f"The search took {span(decision.spent_s)} of a budget of {span(decision.budget_s)}."
    yield Paragraph(f"{decision.conclusion} {spent}")
    listed = [
        (
            Code(each.setting),
            "; ".join(map(words.cause, each.causes)),
            words.badge(each.outcome),
            each.reason,
        )
        for each in decision.choices
    ]
    if listed:
        yield Table(("Setting", "It tests", "Outcome", "Why"), listed)


def _facts(experiment: Experiment) -> Iterator[tuple[str, Text]]:
    changes: dict[str, tuple[Change | None, Callable[[float], str]]] = {
        "Peak memory": (experiment.peak_memory_bytes, size),
        "Shared memory": (experiment.shared_memory_bytes, size),
        "p99 step time": (experiment.step_p99_s, duration),
        "First batch": (experiment.first_batch_s, duration),
    }
    yield "Setting", Code(experiment.setting)
    yield (
        "Batches",
        experiment.correctness_evidence or words.sentence(words.correctness(experiment)),
    )
    for label, (change, show) in changes.items():
        if change:
            ratio = f"{times(change.ratio)} ({interval(*change.ci95)})"
            yield label, f"From {show(change.baseline)} to {show(change.candidate)}: {ratio}"
    if experiment.comparisons > 1:
        yield "Interval", f"It is widened for {experiment.comparisons} arms with one baseline."
    if experiment.looks > 1:
        yield "Interval", "It is widened, because rounds were added after a first look."
    if not experiment.trials:
        yield "Baseline runs", join(*map(throughput, experiment.baseline_samples_per_s)) or "None"
        yield "Candidate runs", join(*map(throughput, experiment.candidate_samples_per_s)) or "None"


def _results(trials: Sequence[Trial]) -> Table:
    listed = [
        (
            f"{each.arm.capitalize()}, "
            + ("check of the batches" if each.round is None else f"round {each.round}"),
            each.failure or (throughput(each.samples_per_s) if each.samples_per_s else ""),
            span(each.wall_s),
            Code(each.folder),
        )
        for each in trials
    ]
    return Table(("Run", "Result", "Took", "Folder"), listed)


def _runs(trials: Sequence[Trial]) -> Blocks:
    """Each command once, above the runs that had it."""
    by_command: dict[tuple[str, ...], list[Trial]] = {}
    for trial in trials:
        by_command.setdefault(tuple(trial.command), []).append(trial)
    for command, alike in by_command.items():
        yield shell.command(command)
        yield _results(alike)


def _details(experiment: Experiment) -> Details:
    inner: list[Block] = [Facts(list(_facts(experiment)))]
    inner += _runs(experiment.trials[:_MOST_TRIALS])
    if (more := len(experiment.trials) - _MOST_TRIALS) > 0:
        inner.append(Paragraph(f"summary.json has {count(more, 'more run')}.", quiet=True))
    runs = len(experiment.trials) or 2 * len(experiment.baseline_samples_per_s)
    return Details(f"{words.label(experiment)}: {count(runs, 'run')}", inner)


def _repeat(summary: Summary) -> Blocks:
    """One command for the arms of each factor. `ab` has no word for a setting that is unset."""
    arms: dict[tuple[str, str], list[str]] = {}
    for each in summary.experiments:
        if each.factor != PLAN and each.baseline != UNSET:
            arms.setdefault((each.factor, each.baseline), []).append(each.candidate)
    if arms:
        yield Heading("To repeat an experiment")
    for (factor, baseline), candidates in arms.items():
        varied = spell_vary(factor, [baseline, *candidates])
        yield shell.on_job(summary, "ab", "--vary", varied, *shell.measuring(summary))


def blocks(summary: Summary) -> Blocks:
    if not (experiments := summary.experiments):
        yield Paragraph("There is no experiment in this run folder, so no cause is confirmed.")
    if drawn := list(estimates(experiments)):
        caption = (
            "Throughput over the baseline's, with its 95% interval over paired runs. An interval "
            "that crosses 1x does not prove a difference."
        )
        if any(each.is_hollow for each in drawn):
            caption += " A hollow mark means that the batches are not known to be identical."
        yield Intervals(caption, drawn)
    if experiments:
        yield _matrix(experiments)
        text = "Ratios are the candidate's over the baseline's. In the last three, lower is better."
        yield Paragraph(text, quiet=True)
    problems: list[Text] = [
        (Code(words.label(each)), f": {problem}")
        for each in experiments
        for problem in each.problems
    ]
    if problems:
        yield Heading("Why some prove nothing")
        yield Bullets(problems)
    if summary.decision:
        yield from _choices(summary.decision)
    yield from _repeat(summary)
    if experiments:
        yield Heading("Every run, with its command")
        yield from map(_details, experiments)


def of_a_comparison(summary: Summary) -> Blocks:
    """Without the runs' commands, whose trial files are gone."""
    if not (experiments := summary.experiments):
        yield Paragraph("No factor had two arms that this machine can run.")
        return
    yield _matrix(experiments)
    yield Paragraph(
        "Ratios are the candidate's over the baseline's. In the last three, lower is better. "
        "Memory and the start leave out most of what importing torch costs.",
        quiet=True,
    )
    yield Heading("Every run")
    for each in experiments:
        inner: list[Block] = [Facts(list(_facts(each))), _results(each.trials[:_MOST_TRIALS])]
        yield Details(f"{each.setting}: {count(len(each.trials), 'run')}", inner)
