"""What the training processes wrote of their loaders and their set-up, a line at a time."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from feedline.study.files import DAMAGE


@dataclass(frozen=True)
class LoaderDescription:
    name: str
    rank: int
    # As `hooks.describe` gives these two. In a damaged line, their values may be of any type.
    settings: dict[str, Any]
    data: dict[str, Any] | None = None
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RankSetup:
    rank: int
    # Around the model, such as "DDP".
    wrappers: list[str]
    # Of the process group.
    backend: str | None


def _lines(raw: Path, topic: str, **kinds: type) -> Iterator[dict[str, Any]]:
    """The oldest first. One that is torn, or lacks a key of its kind, is passed over."""
    for path in sorted(raw.glob(f"*.{topic}.jsonl"), key=os.path.getmtime):
        for text in path.read_bytes().splitlines():
            with contextlib.suppress(*DAMAGE):
                line = json.loads(text)
                if all(type(line[key]) is kind for key, kind in kinds.items()):
                    yield line


def read_loaders(raw: Path) -> list[LoaderDescription]:
    return [
        LoaderDescription(
            name=line["name"],
            rank=line["rank"],
            settings=line["settings"],
            data=line["data"] if type(line.get("data")) is dict else None,
            versions={name: str(version) for name, version in line["versions"].items()},
        )
        for line in _lines(raw, "loaders", name=str, rank=int, settings=dict, versions=dict)
    ]


def read_worker_versions(raw: Path) -> dict[str, str]:
    lines = _lines(raw, "workers", versions=dict)
    return {name: str(version) for line in lines for name, version in line["versions"].items()}


def read_setups(raw: Path) -> list[RankSetup]:
    return [
        RankSetup(
            rank=line["rank"],
            wrappers=list(map(str, line["wrappers"])),
            backend=str(line["backend"]) if line.get("backend") else None,
        )
        for line in _lines(raw, "setup", rank=int, wrappers=list)
    ]
