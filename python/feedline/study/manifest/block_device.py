"""The block devices under a file system, through partitions, device mapper and RAID."""

import os
from dataclasses import dataclass
from pathlib import Path

from feedline.machine.kernel_files import names_in, read_count, read_text


@dataclass(frozen=True)
class BlockDevice:
    name: str
    # "disk", "loop", "dm", or a RAID level such as "raid0".
    kind: str = "disk"
    model: str | None = None
    rotational: bool | None = None
    read_ahead_bytes: int | None = None
    scheduler: str | None = None


def _describe(folder: Path) -> BlockDevice:
    rotational = read_count(folder / "queue/rotational")
    read_ahead_kb = read_count(folder / "queue/read_ahead_kb")
    # The one in use is in brackets, unless there is no choice.
    schedulers = read_text(folder / "queue/scheduler") or ""
    virtual = next((kind for kind in ("dm", "loop") if (folder / kind).is_dir()), None)
    return BlockDevice(
        name=folder.name,
        kind=read_text(folder / "md/level") or virtual or "disk",
        model=read_text(folder / "device/model"),
        rotational=None if rotational is None else bool(rotational),
        read_ahead_bytes=None if read_ahead_kb is None else read_ahead_kb * 1024,
        scheduler=schedulers.rpartition("[")[2].partition("]")[0] or None,
    )


def _entry_of(root: Path, number: str, source: str) -> Path | None:
    if os.path.exists(by_number := root / "sys/dev/block" / number):
        return by_number
    # Btrfs gives its mounts numbers that belong to no device.
    folder, name = root / "sys/class/block", os.path.basename(source)
    if source.startswith("/dev/mapper/"):
        mapped = (folder / each for each in names_in(folder) if each.startswith("dm-"))
        return next((each for each in mapped if read_text(each / "dm/name") == name), None)
    return folder / name if source.startswith("/dev/") and os.path.exists(folder / name) else None


def devices_under(root: Path, number: str, source: str) -> tuple[BlockDevice, ...]:
    """The mounted device comes first: its read-ahead is the one that applies."""
    found: dict[Path, BlockDevice] = {}
    waiting = [entry] if (entry := _entry_of(root, number, source)) else []
    while waiting:
        folder = Path(os.path.realpath(waiting.pop(0)))
        if os.path.exists(folder / "partition"):
            folder = folder.parent
        if folder not in found:
            found[folder] = _describe(folder)
            waiting += [folder / "slaves" / name for name in names_in(folder / "slaves")]
    return tuple(found.values())
