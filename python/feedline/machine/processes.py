"""Which process has started which."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path


def parent_of(pid: int) -> int:
    """Raises OSError for one that has ended."""
    # The program's name comes before it, and may hold spaces and brackets.
    return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def families(heads: Collection[int]) -> dict[int, list[int]]:
    """Each head with its descendants. One that descends from another has its own family."""
    children = defaultdict(list)
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with contextlib.suppress(OSError, IndexError, ValueError):
            if pid not in heads:
                children[parent_of(pid)].append(pid)
    found = {head: [head] for head in heads}
    for family in found.values():
        for member in family:
            family += children.pop(member, [])
    return found
