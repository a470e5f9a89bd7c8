"""What a Feedline command asks of the job's processes. It reaches them through the environment."""

import dataclasses
import json
import os
from dataclasses import dataclass

VARIABLE = "FEEDLINE_JOB"


def launcher_rank() -> int:
    """The rank that torchrun or its like gave this process, and else 0."""
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else 0


@dataclass(frozen=True)
class Job:
    # Where the processes leave their raw records.
    folder: str
    accelerate: str = "off"
    profile: bool = False
    warmup: int = 0
    steps: int | None = None
    seed: int | None = None
    data_only: bool = False
    digest: bool = False

    def encode(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @staticmethod
    def current() -> "Job | None":
        text = os.environ.get(VARIABLE)
        return Job(**json.loads(text)) if text else None
