"""The tightest limits on this process's control groups and their visible ancestors."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from feedline.machine.kernel_files import count_in, read_count, read_lines, read_text
from feedline.machine.mount_table import Entry

# Version 1 writes "no limit" as the largest whole number of pages.
_UNLIMITED_BYTES = 2**62


@dataclass(frozen=True)
class Cgroup:
    # "v1", "v2" or "hybrid".
    version: str
    cpu_quota_cores: float | None = None
    memory_limit_bytes: int | None = None
    # Past this, version 2 slows the group down instead of killing it.
    memory_high_bytes: int | None = None
    pids_limit: int | None = None


def _own_and_ancestors(root: Path, mount: Entry, group: str) -> list[Path]:
    top = root / mount.mount_point.lstrip("/")
    try:
        inner = PurePosixPath(group).relative_to(mount.subtree)
    except ValueError:
        return []
    # The group lies outside this cgroup namespace, whose limits are then not its own.
    if ".." in inner.parts:
        return []
    return [top / each for each in (inner, *inner.parents)]


def _folders(root: Path, table: list[Entry]) -> dict[str, list[Path]]:
    """By controller. Version 2's single hierarchy has the empty name."""
    folders: dict[str, list[Path]] = {}
    for line in read_lines(root / "proc/self/cgroup"):
        controllers, _, group = line.partition(":")[2].partition(":")
        for name in controllers.split(","):
            for mount in table:
                v1 = mount.file_system == "cgroup" and name in mount.options
                v2 = mount.file_system == "cgroup2" and not name
                if (v1 or v2) and (found := _own_and_ancestors(root, mount, group)):
                    folders.setdefault(name, []).extend(found)
    return folders


def _quota_cores(folder: Path) -> float | None:
    if both := read_text(folder / "cpu.max"):
        quota_us, period_us = map(count_in, both.partition(" ")[::2])
    else:
        quota_us = read_count(folder / "cpu.cfs_quota_us")
        period_us = read_count(folder / "cpu.cfs_period_us")
    return quota_us / period_us if quota_us and period_us else None


def _least(folders: list[Path], *names: str) -> int | None:
    limits = (read_count(folder / name) for folder in folders for name in names)
    return min((n for n in limits if n is not None and n < _UNLIMITED_BYTES), default=None)


def _inherited_memory_limit_bytes(folders: list[Path]) -> int | None:
    """Version 1 also tells of ancestors that a container cannot see."""
    for line in read_lines(folders[0] / "memory.stat") if folders else ():
        name, _, value = line.partition(" ")
        if name == "hierarchical_memory_limit" and (limit := count_in(value)):
            return limit if limit < _UNLIMITED_BYTES else None
    return None


def read_cgroup(root: Path, table: list[Entry]) -> Cgroup | None:
    folders = _folders(root, table)
    if not folders:
        return None
    unified = folders.pop("", [])
    cpu, memory, pids = (folders.get(name, unified) for name in ("cpu", "memory", "pids"))
    memory_limits = (
        _least(memory, "memory.max", "memory.limit_in_bytes"),
        _inherited_memory_limit_bytes(memory),
    )
    return Cgroup(
        version="v2" if not folders else "hybrid" if unified else "v1",
        cpu_quota_cores=min(filter(None, map(_quota_cores, cpu)), default=None),
        memory_limit_bytes=min(filter(None, memory_limits), default=None),
        memory_high_bytes=_least(memory, "memory.high"),
        pids_limit=_least(pids, "pids.max"),
    )
