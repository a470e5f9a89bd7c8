"""The processors, and their NUMA nodes."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from feedline.machine.kernel_files import names_in, read_lines, read_sizes_bytes, read_text


@dataclass(frozen=True)
class NumaNode:
    node: int
    # In the kernel's notation, such as "0-15,32-47". Empty for a node that is only memory.
    cpus: str
    memory_bytes: int | None = None


@dataclass(frozen=True)
class Cpu:
    model: str | None = None
    logical_cores: int | None = None
    physical_cores: int | None = None
    sockets: int | None = None
    numa_nodes: tuple[NumaNode, ...] | None = None


def format_cpus(cpus: Iterable[int]) -> str:
    ranges = []
    for _, pairs in itertools.groupby(enumerate(sorted(cpus)), lambda pair: pair[1] - pair[0]):
        first, *rest = (cpu for _, cpu in pairs)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(ranges)


def _parse_cpus(text: str) -> list[int]:
    ranges = (part.split("-") for part in text.split(",") if part)
    return [cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)]


def _model(root: Path) -> str | None:
    fields: dict[str, str] = {}
    for line in read_lines(root / "proc/cpuinfo"):
        name, _, value = line.partition(":")
        fields.setdefault(name.strip(), value.strip())
        if "model name" in fields:
            return fields["model name"]
    if "CPU part" in fields:
        return f"Arm implementer {fields.get('CPU implementer')}, part {fields['CPU part']}"
    return fields.get("cpu")


def _count_groups(folder: Path, cpus: list[int], siblings: str) -> int | None:
    """Reads one file for each group, not for each CPU, of which there can be hundreds."""
    seen: set[int] = set()
    groups = 0
    for cpu in cpus:
        if cpu not in seen:
            if (members := read_text(folder / f"cpu{cpu}/topology" / siblings)) is None:
                return None
            seen.update(_parse_cpus(members))
            groups += 1
    return groups or None


def _numa_nodes(folder: Path) -> tuple[NumaNode, ...]:
    return tuple(
        NumaNode(
            node=int(name.removeprefix("node")),
            cpus=read_text(folder / name / "cpulist") or "",
            memory_bytes=read_sizes_bytes(folder / name / "meminfo").get("MemTotal"),
        )
        for name in names_in(folder)
        if name.removeprefix("node").isdecimal()
    )


def read_cpu(root: Path) -> Cpu:
    folder = root / "sys/devices/system/cpu"
    online = _parse_cpus(read_text(folder / "online") or "")
    return Cpu(
        model=_model(root),
        logical_cores=len(online) or None,
        physical_cores=_count_groups(folder, online, "thread_siblings_list"),
        sockets=_count_groups(folder, online, "core_siblings_list"),
        numa_nodes=_numa_nodes(root / "sys/devices/system/node") or None,
    )
