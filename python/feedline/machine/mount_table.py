"""The kernel's table of mounts. Reading it touches no file system, so it cannot hang."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from feedline.machine.kernel_files import read_lines


@dataclass(frozen=True)
class Entry:
    """Not redacted, and so never stored."""

    id: str
    parent_id: str
    device_number: str
    # The folder of the file system that appears at the mount point.
    subtree: str
    mount_point: str
    file_system: str
    source: str
    options: tuple[str, ...]


def _unescape(text: str) -> str:
    return re.sub(r"\\([0-3][0-7]{2})", lambda code: chr(int(code[1], 8)), text)


def _parse(line: str) -> Entry | None:
    before, _, after = line.partition(" - ")
    mount, system = before.split(" "), after.split(" ")
    if len(mount) < 6 or len(system) < 3:
        return None
    # The mount's own `ro` or `rw` overrides that of the file system.
    shared = [option for option in system[2].split(",") if option not in ("ro", "rw")]
    return Entry(
        id=mount[0],
        parent_id=mount[1],
        device_number=mount[2],
        subtree=_unescape(mount[3]),
        mount_point=_unescape(mount[4]),
        file_system=system[0],
        source=_unescape(system[1]),
        options=tuple(map(_unescape, mount[5].split(",") + shared)),
    )


def nearest(path: str, mount_points: Container[str]) -> str | None:
    """The path itself, or the closest folder above it, that is among the mount points."""
    while path not in mount_points:
        path, below = posixpath.dirname(path), path
        if path == below:
            return None
    return path


def _visible(entries: list[Entry]) -> list[Entry]:
    """Leaves out what another mount covers. The table's order does not tell which that is."""
    ids = {entry.id for entry in entries}
    children: dict[str | None, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        has_parent = entry.parent_id in ids and entry.parent_id != entry.id
        children[entry.parent_id if has_parent else None][entry.mount_point] = entry
    found: dict[str, Entry] = {}
    waiting = list(children.pop(None, {}).values())
    while waiting:
        entry = waiting.pop()
        found[entry.mount_point] = entry
        below = children.pop(entry.id, {})
        waiting += [
            child
            for point, child in below.items()
            if point == "/" or nearest(posixpath.dirname(point), below) is None
        ]
    return [found[point] for point in sorted(found)]


def read_mount_table(root: Path) -> list[Entry]:
    entries = map(_parse, read_lines(root / "proc/self/mountinfo"))
    return _visible([entry for entry in entries if entry])
