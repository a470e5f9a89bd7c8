"""DATA in its own format, as its own place and any copy of it hold it."""

import csv
import itertools
import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, unquote

from feedline.scan.balance import shards_of
from feedline.scan.data import Data
from feedline.scan.samples import Samples
from feedline.storage.locations import has_query, shown
from feedline.storage.storage import Storage
from feedline.study.comparison.draw import Draw
from feedline.study.comparison.feed import Feed

CONTAINERS = ("webdataset", "parquet")


def absolute(name: str) -> str:
    """A path or a URL, with no slash at its end."""
    if "://" in name and not name.startswith("file://"):
        return name.rstrip("/")
    return os.path.abspath(os.path.expanduser(name.removeprefix("file://")))


def joined(base: str, name: str) -> str:
    return f"{base}/{quote(os.fsencode(name)) if base.startswith('http') else name}"


def _relative(base: str, address: str) -> str:
    """The inverse of `joined`."""
    name = shown(address)[len(shown(base)) + 1 :] if "://" in base else address[len(base) + 1 :]
    name = name.partition("?")[0] if has_query(address) else name
    return unquote(name, errors="surrogateescape") if base.startswith("http") else name


@dataclass(frozen=True)
class Original:
    """A bounded part of it: the files that were drawn, or some of its shards or Parquet files."""

    base: str
    # From `base`.
    files: list[str]
    feed: Feed

    def at(self, base: str) -> Feed:
        if base == self.base:
            return self.feed
        if self.feed.kind == "manifest":
            return replace(self.feed, root=base)
        return replace(self.feed, names=[joined(base, name) for name in self.files])

    def first_at(self, base: str) -> str:
        """The address of one of its files."""
        if self.feed.kind == "manifest":
            return joined(base, self.files[0])
        return self.at(base).names[0]


def _base(data: Data, names: Sequence[str]) -> str:
    """The folder that the user would call the data's, if it holds all these files."""
    given = absolute(data.table.get("root") or data.names[0])
    for base in (given, posixpath.dirname(given)):
        if all(name.startswith((f"{base}/", f"{shown(base)}/")) for name in names):
            return base
    folders = [name.partition("?")[0].split("/")[:-1] for name in names]
    shared = itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))
    return "/".join(parts[0] for parts in shared)


def _of_containers(
    data: Data, samples: Samples, draw: Draw, wanted: int, storage: Storage
) -> Original:
    names = [absolute(path) for path in samples.paths]
    some = names[:: max(samples.count // wanted, 1)]
    column = ";".join(samples.media) if samples.kind == "webdataset" else samples.media[0]
    feed = Feed(samples.kind, some, column, 0, has_broken=draw.left_out > 0)
    base = _base(data, names)
    files = [_relative(base, name) for name in some]
    return Original(base, files, replace(feed, samples=len(feed.open(storage))))


def original(
    data: Data, samples: Samples, draw: Draw, wanted: int, scratch: Path, storage: Storage
) -> Original:
    """Takes whole shards or Parquet files that hold about `wanted` samples."""
    if samples.kind in CONTAINERS:
        return _of_containers(data, samples, draw, wanted, storage)
    names = [absolute(each.name) for each in sorted(draw.drawn, key=lambda each: each.sample)]
    base, listing = _base(data, names), scratch / "drawn.csv"
    files = [_relative(base, name) for name in names]
    # A list serves a plain web server too, which cannot be asked what a folder holds.
    with listing.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([name] for name in ("file", *files))
    return Original(base, files, Feed("manifest", [str(listing)], "file", len(files), base or "/"))


def shard_samples(samples: Samples) -> list[int]:
    """The samples in each shard or Parquet file. Empty for loose files."""
    return [each.samples for each in shards_of(samples)] if samples.kind in CONTAINERS else []
