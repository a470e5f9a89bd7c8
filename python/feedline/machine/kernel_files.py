"""Reads the small files of /proc and /sys. One that is absent or unreadable gives None."""

import os
from pathlib import Path


def read_text(path: Path) -> str | None:
    try:
        return os.fsdecode(path.read_bytes()).strip() or None
    except (OSError, ValueError):
        return None


def read_lines(path: Path) -> list[str]:
    text = read_text(path)
    return text.split("\n") if text else []


def count_in(text: str | None) -> int | None:
    """The kernel writes -1 or `max` for what is unknown or unlimited."""
    return int(text) if text and text.isdecimal() else None


def read_count(path: Path) -> int | None:
    return count_in(read_text(path))


def read_sizes_bytes(path: Path) -> dict[str, int]:
    """From lines such as `MemTotal: 8 kB` or `Node 0 MemTotal: 8 kB`."""
    rows = (line.split()[-3:] for line in read_lines(path) if line.endswith(" kB"))
    return {
        row[0].rstrip(":"): int(row[1]) * 1024
        for row in rows
        if len(row) == 3 and row[1].isdecimal()
    }


def names_in(folder: Path) -> list[str]:
    """With node2 before node10."""
    try:
        return sorted(os.listdir(folder), key=lambda name: (len(name), name))
    except (OSError, ValueError):
        return []


def link_name(path: Path) -> str | None:
    try:
        return os.path.basename(os.readlink(path))
    except OSError:
        return None
