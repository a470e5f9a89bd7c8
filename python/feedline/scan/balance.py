"""How evenly the samples and bytes of a data set lie in its shards."""

import bisect
import itertools
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from feedline.errors import Error, StorageError
from feedline.loader.sources.parquet import parquet
from feedline.loader.sources.webdataset import webdataset
from feedline.redact import redact_text
from feedline.scan.samples import Samples
from feedline.storage.locations import is_remote, shown
from feedline.storage.objects import Stored, stamped

# Each is the ranks of a job times the workers of a rank.
_READERS = (2, 8, 32, 128, 512)


@dataclass(frozen=True)
class Shard:
    name: str
    samples: int
    size_bytes: int


@dataclass(frozen=True)
class Spread:
    min: int
    median: float
    max: int
    # The standard deviation over the mean.
    variation: float

    @staticmethod
    def of(values: Sequence[int]) -> "Spread":
        variation = statistics.pstdev(values) / statistics.fmean(values)
        return Spread(min(values), statistics.median(values), max(values), variation)


@dataclass(frozen=True)
class Split:
    """Whole shards dealt in turn, in their stored order, to so many readers."""

    readers: int
    least_samples: int
    most_samples: int
    # Of the readers' time, if each takes as long for a sample and all wait for the last.
    idle_fraction: float


@dataclass(frozen=True)
class Balance:
    count: int
    total_bytes: int
    samples: Spread
    size_bytes: Spread
    by_shard: list[Split]
    each: list[Shard]


def _split(counts: Sequence[int], readers: int) -> Split:
    shares = [sum(counts[reader::readers]) for reader in range(readers)]
    return Split(readers, min(shares), max(shares), 1 - sum(shares) / (readers * max(shares)))


def balance_of(shards: Sequence[Shard]) -> Balance:
    counts, sizes = [each.samples for each in shards], [each.size_bytes for each in shards]
    # The last is the first that has more readers than there are shards.
    readers = _READERS[: bisect.bisect_right(_READERS, len(shards)) + 1]
    splits = [_split(counts, each) for each in readers]
    return Balance(len(shards), sum(sizes), Spread.of(counts), Spread.of(sizes), splits, [*shards])


def _end_of(samples: Samples, path: str, first: int) -> int:
    """The sample after the shard's last. A source starts each sample's name with its shard's."""
    start = os.path.normpath(shown(path) if is_remote(path) else os.path.abspath(path)) + ", "

    def is_past(sample: int) -> bool:
        return not os.path.normpath(samples.native.describe(sample)).startswith(start)

    return bisect.bisect_left(range(samples.count), True, lo=first, key=is_past)


def _counts(samples: Samples) -> list[int]:
    paths = samples.paths
    if len(set(map(os.path.abspath, paths))) < len(paths):
        # Names cannot tell where one use of a shard ends and the next begins.
        alone = {path: _count_alone(samples, path) for path in set(paths)}
        return [alone[path] for path in paths]
    starts = [0]
    for path in paths:
        starts.append(_end_of(samples, path, starts[-1]))
    return [end - start for start, end in itertools.pairwise(starts)]


def _count_alone(samples: Samples, path: str) -> int:
    try:
        if samples.kind == "parquet":
            return len(parquet([path], storage=samples.storage))
        return len(webdataset([path], storage=samples.storage, split="sample"))
    except StorageError:
        raise
    except Error:  # It opened among the others, so its only fault is to be empty.
        return 0


def shards_of(samples: Samples) -> list[Shard]:
    """For shards or Parquet files. It takes the counts from the index, and reads no sample."""
    stored = stamped([Stored(path) for path in samples.paths], samples.storage)
    return [
        Shard(redact_text(shown(each.location)), count, each.size_bytes or 0)
        for each, count in zip(stored, _counts(samples), strict=True)
    ]
