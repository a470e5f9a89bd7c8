"""What a Feedline command asks of the job's processes. It reaches them through the environment."""

import dataclasses
import json
import os
from dataclasses import dataclass

VARIABLE = "FEEDLINE_JOB"


def launcher_number(name: str) -> int:
    """What torchrun or its like told this process, and else 0."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def launcher_rank() -> int:
    return launcher_number("RANK")


@dataclass(frozen=True)
class Job:
    # Where the processes leave their raw records. Empty if there is no room for any.
    folder: str
    accelerate: str = "off"
    profile: bool = False
    warmup: int = 0
    steps: int | None = None
    seed: int | None = None
    data_only: bool = False
    digest: bool = False
    replay: bool = False
    # What the user knows better: the main loader, and that a step is so many of its batches.
    loader: str | None = None
    batches_per_step: int | None = None
    # Where the processes leave a sample of their videos, to be described after the run.
    specimens: str = ""

    def encode(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @staticmethod
    def current() -> "Job | None":
        text = os.environ.get(VARIABLE)
        return Job(**json.loads(text)) if text else None
