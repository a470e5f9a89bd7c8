"""What the user asks of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass

from feedline.study.capacity.records import Target
from feedline.study.comparison.records import TOPICS

REPEATS, BUDGET_S, IMAGE_SIZE = 5, 300.0, 224
CONCURRENCY = (16, 256)


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the data and the machine."""

    target: Target
    ranks: int
    locations: Sequence[str] = ()
    topics: Sequence[str] = TOPICS
    repeats: int = REPEATS
    budget_s: float = BUDGET_S
    seed: int = 0
    batch_size: int | None = None
    image_size: int = IMAGE_SIZE
    device: str | None = None
    model: str | None = None
    samples: int | None = None
    sample_bytes: int | None = None
    shard_bytes: Sequence[int] = ()
    concurrency: Sequence[int] = CONCURRENCY
