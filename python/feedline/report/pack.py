"""The progress and the result of `feedline pack`, for a terminal."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

from feedline.pack import Packed, Progress
from feedline.report.scan import show_broken
from feedline.report.terminal import say
from feedline.units import count, size

_STAGES = {"checking": "Checking files", "reading": "Reading samples", "writing": "Writing shards"}
# Between two lines, where the output is a log.
_LINE_S = 30


@contextlib.contextmanager
def progress_on(console: Console) -> Iterator[Callable[[Progress], None]]:
    bars = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
    )
    tasks: dict[str, progress.TaskID] = {}
    said_s = time.monotonic()

    def draw(now: Progress) -> None:
        if now.stage not in tasks:
            tasks[now.stage] = bars.add_task(_STAGES[now.stage], total=now.total)
        bars.update(tasks[now.stage], completed=now.done)

    def log(now: Progress) -> None:
        nonlocal said_s
        if time.monotonic() - said_s >= _LINE_S:
            said_s = time.monotonic()
            say(console, f"{_STAGES[now.stage]}: {now.done:,} of {now.total:,}")

    with bars if console.is_terminal else contextlib.nullcontext():
        yield draw if console.is_terminal else log


def _between(least: str, most: str) -> str:
    return most if least == most else f"{least} to {most}"


def show_pack(console: Console, packed: Packed) -> None:
    first, last = packed.shards[0], packed.shards[-1]
    name = str(first)
    if first != last:
        numbers = "..".join(each.stem.partition("-")[2] for each in (first, last))
        name = str(first.with_name(f"shard-{{{numbers}}}.tar"))
    shards, samples = count(len(packed.shards), "shard"), count(packed.samples, "sample")
    say(console, f"{name}: {samples} in {shards}, {size(packed.total_bytes)}", "bold")
    counts = _between(f"{min(packed.shard_samples):,}", f"{max(packed.shard_samples):,}")
    sizes = _between(size(min(packed.shard_bytes)), size(max(packed.shard_bytes)))
    say(console, f"Samples in a shard: {counts}. Its size: {sizes}.")
    if packed.resumed:
        say(console, f"An earlier run had read {count(packed.resumed, 'sample')}.")
    if packed.skipped:
        say(console, f"Left out as broken: {len(packed.skipped):,}", "yellow")
        show_broken(console, packed.skipped)
