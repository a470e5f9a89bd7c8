"""What a case study has to say about its job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Crash:
    # It goes on from its checkpoint in {run}, if there is one.
    command: Sequence[str]
    # A trainer is killed when a line of the output first matches this.
    at_line: str


@dataclass(frozen=True)
class Case:
    name: str
    requirements: Sequence[str]
    # From the user's folders, fills an empty one. Commands find that as `data`.
    write_data: Callable[[Sequence[Path], Path], None]
    command: Sequence[str]
    warmup: int
    steps: int
    # Pairs of runs in each experiment.
    repeats: int
    budget_s: int
    crash: Crash
