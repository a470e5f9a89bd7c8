"""The trial set as loose files, and as shards of several sizes."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from feedline.errors import Error
from feedline.pack import PackOptions, pack
from feedline.study.comparison.draw import Draw
from feedline.study.comparison.feed import Feed
from feedline.units import size

# The shards that the trial set makes at each default size. The first is the baseline.
_SHARD_COUNTS = (16, 64, 4)


@dataclass(frozen=True)
class Layout:
    folder: Path
    feed: Feed
    # 0 for loose files.
    shard_bytes: int = 0

    @property
    def label(self) -> str:
        return size(self.shard_bytes).replace(" ", "") if self.shard_bytes else "loose"

    def at(self, address: str) -> Feed:
        """Where a copy of the folder lies."""
        if not self.shard_bytes:
            return replace(self.feed, root=address)
        start = len(str(self.folder))
        return replace(self.feed, names=[address + name[start:] for name in self.feed.names])


def shard_sizes(asked: Sequence[int], total_bytes: int, samples: int) -> list[int]:
    if too_large := [each for each in asked if 2 * each > total_bytes]:
        raise Error(
            f"The trial set has {size(total_bytes)}, which is too little for two shards of "
            f"{size(too_large[0])}. Raise --samples and --sample-bytes, or lower --shard-sizes."
        )
    usual = (2 ** round(math.log2(total_bytes / min(n, samples // 2))) for n in _SHARD_COUNTS)
    return list(dict.fromkeys(asked or usual))


def loose(draw: Draw, samples: int) -> Layout:
    """By a list, which spares each run the listing of a store."""
    listing = draw.folder.with_suffix(".csv")
    listing.write_text("\n".join(["file", *sorted(os.listdir(draw.folder))]) + "\n")
    return Layout(draw.folder, Feed("manifest", [str(listing)], "file", samples, str(draw.folder)))


def packed(draw: Draw, samples: int, shard_bytes: int) -> Layout:
    folder = draw.folder.with_name(f"shards-{shard_bytes}")
    result = pack([str(draw.folder)], folder, PackOptions(shard_bytes=shard_bytes, shuffle=False))
    column = ";".join(sorted({each.path.suffix[1:] for each in draw.drawn}))
    names = [str(folder / Path(path).name) for path in result.shards]
    return Layout(folder, Feed("webdataset", names, column, samples), shard_bytes)
