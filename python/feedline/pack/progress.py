"""Runs one of a pack's passes on several threads, and tells how far it is."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Literal

_TICK_S = 0.1


@dataclass(frozen=True)
class Progress:
    # Checking and reading count samples, and writing counts shards.
    stage: Literal["checking", "reading", "writing"]
    done: int
    total: int


Watcher = Callable[[Progress], None]


def run_lanes(
    lanes: int, work: Callable[[int], None], tick: Callable[[], None], stop: Callable[[], None]
) -> None:
    """`stop` must make `work` return soon. No thread outlives the call."""
    with ThreadPoolExecutor(lanes, "feedline-pack") as pool:
        try:
            pending = {pool.submit(work, lane) for lane in range(lanes)}
            while pending:
                done, pending = wait(pending, _TICK_S, FIRST_EXCEPTION)
                for task in done:
                    task.result()
                tick()
        finally:
            stop()
