"""The data that a job's loaders hold, and the files that they were seen to read."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _core
from feedline.study.descriptions import LoaderDescription
from feedline.study.distribution import Distribution

_MOST_SUFFIXES = 8
# Those on which the kernel is known to count what the page cache fetches.
_COUNTED_FILE_SYSTEMS = (
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "vfat", "exfat"),
    *("overlay", "tmpfs", "ramfs"),
)


@dataclass(frozen=True)
class Files:
    """Of a sample of the files that were opened."""

    seen: int
    suffixes: dict[str, int]
    size_bytes: Distribution | None
    mean_size_bytes: float | None


@dataclass(frozen=True)
class Data:
    loader: str
    role: str
    # As the dataset describes itself. None in a run folder that lacks it.
    dataset: dict[str, Any] | None
    files: Files | None
    # The files' mean size, times the files or shards that the dataset lists.
    estimated_bytes: int | None


def files_seen(loaders: Iterable[_core.LoaderMetrics]) -> dict[str, int | None]:
    """Each path or URL, with its size if that is known."""
    files = {}
    for worker in (worker for loader in loaders for worker in loader.workers):
        for text in worker.work.notes("file"):
            size, _, path = text.partition(" ")
            files[path] = int(size) if size.isascii() and size.isdecimal() else None
    return files


def devices_count(file_systems: Iterable[str]) -> bool:
    return all(name in _COUNTED_FILE_SYSTEMS for name in file_systems)


def _files(seen: dict[str, int | None]) -> Files | None:
    if not seen:
        return None
    sizes = _core.Histogram()
    for size in seen.values():
        if size is not None:
            sizes.add(size)
    suffixes = Counter(posixpath.splitext(path.partition("?")[0])[1].lower()[:16] for path in seen)
    mean = sizes.sum / sizes.count if sizes.count else None
    return Files(
        len(seen), dict(suffixes.most_common(_MOST_SUFFIXES)), Distribution.of(sizes), mean
    )


def _listed_files(dataset: dict[str, Any] | None) -> int | None:
    for key, count in (("shards", "count"), ("files", "listed")):
        listing = (dataset or {}).get(key)
        if isinstance(listing, dict) and type(listing.get(count)) is int:
            return int(listing[count])
    return None


def describe(ranks: Sequence[_core.RankMetrics], lines: Sequence[LoaderDescription]) -> list[Data]:
    """One for each loader that delivered."""
    uses: dict[str, list[_core.LoaderMetrics]] = {}
    for loader in (loader for rank in ranks for loader in rank.loaders):
        uses.setdefault(loader.name, []).append(loader)
    datasets = {line.name: line.data for line in lines if line.data is not None}
    described = []
    for name, loaders in uses.items():
        files, listed = _files(files_seen(loaders)), _listed_files(datasets.get(name))
        mean = files.mean_size_bytes if files else None
        estimate = round(mean * listed) if mean and listed else None
        described.append(
            Data(name, loaders[0].role.name.lower(), datasets.get(name), files, estimate)
        )
    return described
