"""A run's summary, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from feedline.report import rows, video
from feedline.report.choices import show_capacity, show_comparison
from feedline.report.manifest import setup_lines
from feedline.report.studies import show_experiment
from feedline.report.terminal import printable, say, show_account
from feedline.study.distribution import Distribution
from feedline.study.findings import FAULTS
from feedline.study.findings.finding import Finding
from feedline.study.metrics import Metrics
from feedline.study.summary import Summary
from feedline.units import count, duration, number

_MOST_STAGES, _MOST_LISTED, _MOST_RANKS = 14, 3, 8
_PHASES = {
    "read": "Reading ahead (ms)",
    "make": "Making batches (ms)",
    "deliver": "Delivering them (ms)",
}
_TAILS = ("p50", "p95", "p99", "max")


def show_rows(console: Console, title: str, pairs: Iterable[tuple[str, str]]) -> None:
    if not (listed := list(pairs)):
        return
    console.print()
    say(console, title, "bold")
    for label, text in listed:
        say(console, f"  {label:<17} {text}")


def _table(title: str, *columns: str) -> Table:
    table = Table(title, box=None, pad_edge=False, collapse_padding=True)
    table.columns[0].overflow = "fold"
    for column in columns:
        table.add_column(column, justify="right", no_wrap=True)
    return table


def _print(console: Console, table: Table) -> None:
    if table.row_count:
        console.print()
        console.print(table)


def _tails_ms(spread: Distribution | None) -> list[str]:
    values = [getattr(spread, name) * 1e3 for name in _TAILS] if spread else []
    return [f"{ms:,.{2 if ms < 10 else 1 if ms < 1000 else 0}f}" for ms in values]


def _show_step(console: Console, metrics: Metrics) -> None:
    device = metrics.device_parts or {}
    table = _table("A step (ms)", "mean", "share", *_TAILS, *(["on GPU"] if device else []))
    for name, part in metrics.step_parts.items():
        if part is not None:
            on_gpu = [f"{device[name].s_per_step * 1e3:,.2f}"] if name in device else []
            mean, share = f"{part.s_per_step * 1e3:,.2f}", f"{part.share:.0%}"
            table.add_row(f"  {name}", mean, share, *_tails_ms(part.each_s), *on_gpu)
    _print(console, table)


def _show_stages(console: Console, metrics: Metrics) -> None:
    for phase, title in _PHASES.items():
        table = _table(title, "a sample", "share", "a call: p50", *_TAILS[1:])
        stages = [stage for stage in metrics.stages if stage.phase == phase]
        for stage in stages[:_MOST_STAGES]:
            each = "" if stage.s_per_sample is None else f"{stage.s_per_sample * 1e3:.3f}"
            name = Text(f"  {printable(stage.name)}")
            table.add_row(name, each, f"{stage.share:.0%}", *_tails_ms(stage.call_s))
        if rest := stages[_MOST_STAGES:]:
            table.add_row(f"  {len(rest)} more", "", f"{sum(stage.share for stage in rest):.0%}")
        _print(console, table)


def _lines(metrics: Metrics) -> Iterator[tuple[str, str]]:
    making_s = sum(stage.self_s for stage in metrics.stages if stage.phase == "make")
    for line in metrics.lines[:_MOST_LISTED]:
        if line.s_per_sample is not None and line.self_s >= 0.01 * making_s:
            yield f"{duration(line.s_per_sample)} a sample", line.line


def _show_ranks(console: Console, metrics: Metrics) -> None:
    if len(metrics.ranks) < 2:
        return
    worst = sorted(metrics.ranks, key=lambda rank: -(rank.data_wait_fraction or 0))[:_MOST_RANKS]
    title = "Ranks" if len(worst) == len(metrics.ranks) else "The ranks that wait most"
    table = _table(title, "samples/s", "data wait", "collective wait", "step p99")
    for rank in worst:
        collective = rank.step_parts["collective"]
        table.add_row(
            Text(printable(f"  {rank.rank} on {metrics.hosts[rank.host].name}")),
            "" if rank.samples_per_s is None else number(rank.samples_per_s),
            "" if rank.data_wait_fraction is None else f"{rank.data_wait_fraction:.0%}",
            f"{collective.share:.0%}" if collective else "",
            duration(rank.step_time_s.p99) if rank.step_time_s else "",
        )
    _print(console, table)


def _show_measurements(console: Console, summary: Summary) -> None:
    workload, metrics = summary.workload, summary.metrics
    places = [place for node in summary.storage for place in node]
    for line in setup_lines([node.host for node in summary.nodes], places, summary.versions):
        say(console, line)
    show_rows(console, "Workload (--workload KEY=VALUE overrides a value)", rows.workload(workload))
    if workload.step == "batch" and not workload.includes_compute and metrics.pipeline_is_estimate:
        say(console, "  No optimizer stepped. If training comes later, profile without --steps.")
    title = f"Measured {count(metrics.steps, 'step')} after {summary.record.warmup} of warm-up"
    show_rows(console, title, rows.rates(metrics))
    if metrics.pipeline_is_estimate:
        _show_step(console, metrics)
    _show_stages(console, metrics)
    show_rows(console, "Videos", video.profiled(metrics.video))
    show_rows(console, "Steps that run as Python", rows.python_steps(summary.main_settings))
    show_rows(console, "Lines of your code", _lines(metrics))
    slowest = metrics.slowest_samples[:_MOST_LISTED]
    usual = (
        f" (the median is {duration(metrics.sample_time_s.p50)})" if metrics.sample_time_s else ""
    )
    show_rows(
        console, f"Slowest samples{usual}", ((duration(s.duration_s), s.name) for s in slowest)
    )
    show_rows(console, "Resources", rows.resources(metrics))
    _show_ranks(console, metrics)
    show_rows(console, "Other loaders, over the whole run", rows.other_loaders(metrics))


def _details(finding: Finding) -> Iterator[tuple[str, str | None]]:
    gain = (
        f"Without it, up to {finding.max_gain:.2f}x the throughput." if finding.max_gain else None
    )
    yield "Cost", " ".join(filter(None, (finding.cost, gain)))
    yield "Hypothesis", finding.hypothesis
    if finding.experiment:
        yield finding.status.capitalize(), f"By the experiment {finding.experiment}."
    else:
        yield "Test with", ", ".join(finding.tests)
    yield "Remedy", None if finding.status == "refuted" else finding.remedy


def show_findings(console: Console, findings: Sequence[Finding]) -> None:
    """Each fault, and the costliest of the rest, in full."""
    led = False
    for finding in findings:
        is_fault = finding.cause in FAULTS
        label = "Fault" if is_fault else "Also" if led else "Bottleneck"
        line = f"{label}: {finding.cause} ({finding.status}). {finding.evidence}"
        say(console, line, "" if label == "Also" else "bold")
        for title, text in _details(finding):
            if text and (label != "Also" or title not in ("Cost", "Hypothesis")):
                say(console, f"  {title:<11} {text}")
        led |= not is_fault


def _show_run(console: Console, summary: Summary) -> None:
    if summary.workload.step is not None:
        _show_measurements(console, summary)
    show_rows(console, "Starts and restarts", rows.restarts(summary.metrics))
    console.print()
    show_findings(console, summary.findings)
    if summary.record.settings["accelerate"] != "off":
        show_account(console, summary.account)
    for experiment in summary.experiments:
        show_experiment(console, experiment)


def show_summary(console: Console, summary: Summary) -> None:
    if summary.comparison and summary.capacity:
        show_comparison(console, summary.comparison, summary.experiments)
        show_capacity(console, summary.capacity)
    else:
        _show_run(console, summary)
    for note in summary.notes:
        say(console, f"Note: {note}")
    for warning in summary.warnings:
        say(console, f"Warning: {warning}", "yellow")
