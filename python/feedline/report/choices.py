"""Prints a comparison and a capacity plan."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from feedline.report import capacity as plan
from feedline.report import comparison as words
from feedline.report.comparison import Grid
from feedline.report.terminal import printable, say
from feedline.study.capacity.records import Capacity
from feedline.study.comparison.records import Comparison, Factor
from feedline.study.experiments.records import Experiment

_INDENT, _LOG_WIDTH = 4, 160


def _show_grid(console: Console, grid: Grid) -> None:
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 2), header_style="dim")
    for number, name in enumerate(grid.columns):
        is_label = number < grid.labels
        table.add_column(name, justify="left" if is_label else "right", overflow="fold")
    for row in grid.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if grid.rows:
        # In a log, a row stays one line however narrow a terminal is taken to be.
        room = console.width if console.is_terminal else max(console.width, _LOG_WIDTH)
        lines = console.render_lines(table, console.options.update_width(room - _INDENT), pad=False)
        for line in lines:
            cells = ((each.text, each.style or "") for each in line)
            console.print(Text.assemble(" " * _INDENT, *cells), soft_wrap=True)


def _show_factor(console: Console, factor: Factor, experiments: Sequence[Experiment]) -> None:
    style = "bold green" if words.is_decided(factor) else "bold"
    say(console, f"  {factor.title}: {words.advice(factor)}.", style)
    if factor.choice.outcome != "not_run":
        say(console, f"    {factor.choice.reason}")
    _show_grid(console, words.arms(factor))
    for label, each in words.experiments_of(factor, experiments).items():
        if not each.is_sound:
            say(
                console,
                f"    {label}: {' '.join(each.problems) or each.correctness_evidence}",
                "red",
            )
    for labels, reason in words.not_run(factor):
        say(console, f"    Not run: {labels}: {reason}.", "dim")


def show_capacity(console: Console, capacity: Capacity) -> None:
    console.print()
    say(console, f"{plan.TITLE} for {plan.goal(capacity)}", "bold")
    _show_grid(console, Grid(plan.NEEDS_COLUMNS, plan.needs(capacity)))
    say(console, f"  {plan.makers(capacity)}")
    for label, text in plan.cost(capacity):
        say(console, f"  {label:<18} {text}")
    _show_grid(console, Grid(plan.CHECK_COLUMNS, plan.checks(capacity), 2))
    for assumption in capacity.assumptions:
        say(console, f"  - {assumption}")


def show_comparison(
    console: Console, comparison: Comparison, experiments: Sequence[Experiment]
) -> None:
    console.print()
    say(console, f"The trial set has {words.trial_set(comparison)}")
    for each in comparison.locations:
        say(console, f"  {each.name}: {each.address}. {words.use_of(each.use)}.")
    for topic, title in words.TITLES.items():
        if factors := [each for each in comparison.factors if each.topic == topic]:
            console.print()
            say(console, title, "bold underline")
            for factor in factors:
                _show_factor(console, factor, experiments)
        if topic == "sharding" and (orders := comparison.orders):
            say(console, "  Balance over ranks", "bold")
            _show_grid(console, words.balance(orders))
            say(console, "  Shuffle quality", "bold")
            _show_grid(console, words.shuffle(orders))
