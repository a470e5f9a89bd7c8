"""The numbers of samples in shards, from the files that other tools leave beside them."""

import os
import re
import warnings
from collections.abc import Sequence

from feedline import _core
from feedline.loader.sources.cache import cache_folder, keep_json, locked, recall_json
from feedline.loader.sources.sidecars import by_folder, is_count, read_lists
from feedline.storage.locations import has_query, shown, split_name
from feedline.storage.objects import Stored
from feedline.storage.storage import Storage

_FORMAT = 1
# Each may hold a long list of errors, so only so many are in memory together.
_STATS_AT_ONCE = 1024


def read_counts(shards: Sequence[Stored], storage: Storage) -> list[int] | None:
    """None unless every shard has one."""
    if any(has_query(shard.location) for shard in shards):
        return None
    return _from_sizes(shards, storage) or _from_cached_stats(shards, storage)


def _from_sizes(shards: Sequence[Stored], storage: Storage) -> list[int] | None:
    """open_clip's `sizes.json` has a count for each name."""
    folders = list(by_folder(shards))
    found = read_lists([f"{folder}sizes.json" for folder in folders], storage)
    sizes = {f: each for f, each in zip(folders, found, strict=True) if isinstance(each, dict)}
    counts = []
    for folder, name in (split_name(shard.location) for shard in shards):
        # open_clip also takes a count that is written as text, or with a point.
        count = re.fullmatch(r"(\d{1,14})(\.0*)?", str(sizes.get(folder, {}).get(name)), re.ASCII)
        if count is None:
            if sizes:
                warnings.warn(
                    f"{shown(folder)}sizes.json has no whole number for {name!r}, so it is left "
                    "aside. Add that shard's count.",
                    stacklevel=2,
                )
            return None
        counts.append(int(count[1]))
    return counts


def _from_cached_stats(shards: Sequence[Stored], storage: Storage) -> list[int] | None:
    """It takes a request for each shard, so one rank of a node makes them, and only once."""
    if not all(shard.tag for shard in shards):
        return _from_stats(shards, storage)
    facts = "\0".join(f"{shard.location} {shard.size_bytes} {shard.tag}" for shard in shards)
    path = cache_folder() / f"stats-{_FORMAT}-{_core.digest(os.fsencode(facts)):016x}.json"
    with locked(path):
        counts: list[int] | None = recall_json(path)
        if counts is None and (counts := _from_stats(shards, storage)) is not None:
            keep_json(path, counts)
        return counts


def _from_stats(shards: Sequence[Stored], storage: Storage) -> list[int] | None:
    """Beside `00042.tar`, img2dataset and video2dataset write `00042_stats.json`."""
    names = [re.sub(r"\.[^./]*$|$", "_stats.json", each.location, count=1) for each in shards]
    counts: list[int] = []
    while len(counts) < len(names):
        # The first alone shows whether to ask for the others.
        for stats in read_lists(names[len(counts) :][: _STATS_AT_ONCE if counts else 1], storage):
            if not isinstance(stats, dict) or not is_count(stats.get("successes")):
                return None
            counts.append(stats["successes"])
    return counts
