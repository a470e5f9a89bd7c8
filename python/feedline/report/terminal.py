"""A run's summary, for a terminal."""

from typing import IO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from feedline.accelerate.ledger import Account
from feedline.study.metrics import Metrics
from feedline.study.run_folder import Experiment
from feedline.study.summary import Summary

_FALLBACKS = {
    "decode": "decoded by Pillow",
    "operation": "handed to Pillow",
    "switched_off": "switched off",
}
_CORRECTNESS = {
    "identical": "identical",
    "different": "DIFFERENT",
    "not_comparable": "not comparable: the baseline differs from itself, or has no digest",
}


def console_on(stream: IO[str]) -> Console:
    """Nothing printed on it is read as markup."""
    return Console(file=stream, markup=False, emoji=False, highlight=False)


def say(console: Console, text: str, style: str = "") -> None:
    """One line, which the terminal wraps, so that paths in it can be copied."""
    console.print(Text(_printable(text), style), soft_wrap=True)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _show_rates(console: Console, metrics: Metrics) -> None:
    rows = Table.grid(padding=(0, 2))
    if (rate := metrics.end_to_end_samples_per_s) is not None:
        rows.add_row("End to end", f"{rate:,.0f} samples/s")
    if (rate := metrics.pipeline_samples_per_s) is not None:
        how = "an estimate; --data-only measures it" if metrics.pipeline_is_estimate else "no model"
        rows.add_row("Pipeline alone", f"{rate:,.0f} samples/s ({how})")
    if (wait := metrics.data_wait_fraction) is not None:
        rows.add_row("Waiting for data", f"{wait:.0%} of the trainer's time")
        if (others := metrics.other_loaders_wait_fraction or 0) >= 0.005:
            rows.add_row("", f"{others:.0%} is for other loaders, whose stages are in the trace")
    elif metrics.pipeline_is_estimate:
        rows.add_row("Waiting for data", "unknown: batches are taken on a background thread")
    times = vars(metrics.step_time_s).items()
    rows.add_row("Step time", ", ".join(f"{name} {s * 1e3:,.1f} ms" for name, s in times))
    console.print(rows)


def _show_stages(console: Console, metrics: Metrics) -> None:
    table = Table("Making batches", box=None, pad_edge=False)
    table.add_column("ms/sample", justify="right")
    table.add_column("share", justify="right")
    table.add_column()
    for stage in metrics.stages:
        each = "" if stage.s_per_sample is None else f"{stage.s_per_sample * 1e3:.3f}"
        bar = Text("#" * round(stage.share * 25), "cyan")
        table.add_row(_printable(stage.name), each, f"{stage.share:.0%}", bar)
    console.print()
    console.print(table)


def show_account(console: Console, account: Account | None) -> None:
    if account is None or account.native_fraction is None:
        say(console, "feedline: no image file was decoded through Pillow.")
    else:
        images = account.native_images + account.pillow_images
        # Rounded down, so that 100% means all.
        percent = account.native_images * 1000 // images / 10
        say(
            console,
            f"feedline: {account.native_images:,} of {images:,} images ({percent:.1f}%) took the "
            f"native path, with {account.self_checks:,} self-checks against Pillow.",
        )
    for each in account.fallbacks if account else ():
        kind = _FALLBACKS.get(each.kind, each.kind)
        say(console, f"  {each.count:,} x {kind} at {each.site}: {each.reason}")


def show_experiment(console: Console, experiment: Experiment) -> None:
    (low, high), pairs = experiment.ci95, len(experiment.baseline_samples_per_s)
    factor = experiment.factor
    say(console, f"{factor}={experiment.candidate} against {factor}={experiment.baseline}", "bold")
    say(
        console,
        f"  Speed-up: {experiment.ratio:.2f}x (95% interval {low:.2f} to {high:.2f}, "
        f"{pairs} pairs of runs): {experiment.verdict}",
    )
    say(
        console,
        f"  Batches: {_CORRECTNESS.get(experiment.correctness, experiment.correctness)} "
        f"(digests of {experiment.compared_batches} batches in each of {2 * pairs} runs)",
    )


def show_summary(console: Console, summary: Summary) -> None:
    workload, metrics = summary.workload, summary.metrics
    if workload.step is not None:
        say(
            console,
            f"Measured {metrics.steps} steps after {summary.record.warmup} of warm-up. A step is "
            f"one {workload.step}: {workload.global_batch_size} samples on "
            f"{workload.world_size} rank{'' if workload.world_size == 1 else 's'}.",
            "bold",
        )
        if not workload.includes_compute and not summary.record.data_only:
            say(console, "No optimizer stepped. If training comes later, profile without --steps.")
        _show_rates(console, metrics)
    if metrics.stages:
        _show_stages(console, metrics)
    if summary.findings:
        console.print()
    for index, finding in enumerate(summary.findings):
        label = "Also" if index else "Bottleneck"
        line = f"{label}: {finding.cause} ({finding.status}). {finding.evidence}"
        say(console, line, "" if index else "bold")
    if summary.record.settings["accelerate"] != "off":
        show_account(console, summary.account)
    for experiment in summary.experiments:
        show_experiment(console, experiment)
    for warning in summary.warnings:
        say(console, f"Warning: {warning}", "yellow")
