"""RAM, swap, and the shared memory through which workers hand over batches."""

import os
from dataclasses import dataclass
from pathlib import Path

from feedline.machine.kernel_files import read_sizes_bytes


@dataclass(frozen=True)
class Memory:
    ram_bytes: int | None = None
    available_bytes: int | None = None
    swap_bytes: int | None = None
    shm_bytes: int | None = None
    shm_used_bytes: int | None = None


def _shm_size_and_use_bytes(root: Path) -> tuple[int | None, int | None]:
    try:
        shm = os.statvfs(root / "dev/shm")
    except OSError:
        return None, None
    # A tmpfs with no limit reports no blocks.
    if not shm.f_blocks:
        return None, None
    return shm.f_blocks * shm.f_frsize, (shm.f_blocks - shm.f_bfree) * shm.f_frsize


def read_memory(root: Path) -> Memory:
    sizes = read_sizes_bytes(root / "proc/meminfo")
    return Memory(
        sizes.get("MemTotal"),
        sizes.get("MemAvailable"),
        sizes.get("SwapTotal"),
        *_shm_size_and_use_bytes(root),
    )
