"""Chooses how the samples of some shards are found, from what lies beside them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from feedline.errors import StorageError
from feedline.loader.sources.counts import read_counts
from feedline.loader.sources.sidecars import CATALOGUE, Described, read_catalogues
from feedline.storage.locations import is_remote, shown
from feedline.storage.objects import Stored, stamped
from feedline.storage.storage import Storage

Index = Literal["full", "sidecar", "counts", "stream"]

# Reading so much takes seconds, and gives the very order of a local copy.
MOST_INDEXED_BYTES = 2**30


@dataclass(frozen=True)
class ShardPlan:
    shards: tuple[Stored, ...]
    index: Index
    by_shard: bool
    # For "sidecar".
    described: tuple[Described, ...] = ()
    # For "counts".
    counts: tuple[int, ...] = ()


def plan_shards(shards: Sequence[Stored], index: str, split: str, storage: Storage) -> ShardPlan:
    if index in ("counts", "stream") and split == "sample":
        raise ValueError(f'index="{index}" reads shards forwards, so split cannot be "sample"')
    by_shard = split == "shard"
    if index in ("auto", "full") and not any(is_remote(shard.location) for shard in shards):
        return ShardPlan(tuple(shards), "full", by_shard)
    known = tuple(stamped(shards, storage))
    if index == "full":
        return ShardPlan(known, "full", by_shard)
    if index == "stream":
        return ShardPlan(known, "stream", True)

    described = read_catalogues(known, storage)
    if index != "counts" and described and all(each.has_sidecar for each in described):
        return ShardPlan(known, "sidecar", by_shard, described=tuple(described))
    first = shown(known[0].location)
    if index == "sidecar":
        raise StorageError(
            f"{first} and the other shards do not all have a sidecar index and an entry in "
            f"{CATALOGUE}. Run `feedline index` on them. They must not be gzipped."
        )
    is_small = sum(shard.size_bytes or 0 for shard in known) <= MOST_INDEXED_BYTES
    if index == "auto" and (is_small or split == "sample"):
        return ShardPlan(known, "full", by_shard)
    counts = [each.samples for each in described] if described else read_counts(known, storage)
    if counts is not None:
        return ShardPlan(known, "counts", True, counts=tuple(counts))
    if index == "counts":
        raise StorageError(
            f"{first} and the other shards do not all have a count in {CATALOGUE}, sizes.json or "
            'NAME_stats.json. Run `feedline index` on them, or pass index="stream".'
        )
    warnings.warn(
        f"{first} and the other shards have no index or counts beside them, so they are streamed: "
        "len() is an estimate, and a resume on other nodes reads past shards again. Run "
        '`feedline index` on them once, or pass index="stream" to accept this.',
        stacklevel=4,
    )
    return ShardPlan(known, "stream", True)
