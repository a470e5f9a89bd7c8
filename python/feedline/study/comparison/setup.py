"""All that one run of the job is told. An arm changes a field or two of it."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields

# `concurrency` and `threads` leave the choice to the loader at this value.
AUTO = 0


@dataclass(frozen=True)
class Setup:
    # The file of a Feed.
    feed: str
    media: str
    image_size: int
    batch_size: int
    # A folder, in which the run may make caches.
    scratch: str
    split: str = "sample"
    concurrency: int = AUTO
    # "off", "cold" for one that starts empty, or the name of one that runs share.
    cache: str = "off"
    device: str = "cpu"
    pinned: bool = True
    overlap: bool = True
    placement: str = "cpu"
    # Empty for the loader alone.
    model: str = ""
    threads: int = AUTO
    # In samples a second. 0 takes them as fast as they come.
    pace: float = 0.0

    def as_settings(self) -> dict[str, str]:
        return {f"arg.{name}": str(value) for name, value in asdict(self).items()}

    @staticmethod
    def command() -> list[str]:
        """Takes the folder for the run's readings, and then NAME=VALUE for each field."""
        words = [f"{each.name}={{{each.name}}}" for each in fields(Setup)]
        return [sys.executable, "-m", "feedline.study.comparison.job", "{run}", *words]

    @staticmethod
    def parse(words: Sequence[str]) -> "Setup":
        texts = dict(word.split("=", 1) for word in words)
        readers = {int: int, float: float, bool: "True".__eq__, str: str}
        return Setup(**{f.name: readers[f.type](texts[f.name]) for f in fields(Setup)})  # type: ignore[index,operator]
