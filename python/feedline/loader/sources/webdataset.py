"""WebDataset shards: tar files in which neighbouring members with one key are a sample."""

import os
from typing import Any, Literal

from feedline import _core, arguments
from feedline.loader.sources.indexed import IndexedSource, absolute
from feedline.loader.sources.patterns import Urls, find_files, name_of
from feedline.loader.sources.shard_plan import Index, ShardPlan, plan_shards
from feedline.loader.sources.sidecars import SUFFIX
from feedline.storage.locations import is_remote, shown
from feedline.storage.objects import Stored
from feedline.storage.storage import Storage, given_or_default

SHARD_ENDINGS = (".tar", ".tar.gz", ".tgz")


class WebDataset(IndexedSource):
    def __init__(
        self, urls: Urls, storage: Storage | None = None, index: str = "auto", split: str = "auto"
    ) -> None:
        arguments.one_of("index", index, "auto", "full", "sidecar", "counts", "stream")
        arguments.one_of("split", split, "auto", "sample", "shard")
        self.storage = given_or_default(storage)
        named = find_files(urls, SHARD_ENDINGS, self.storage)
        located = [
            each if is_remote(each.location) else Stored(os.fsdecode(absolute(each.location)))
            for each in named
        ]
        self._plan = plan_shards(located, index, split, self.storage)
        is_plain = isinstance(urls, str) and "://" not in urls
        super().__init__("webdataset", str(urls) if is_plain else name_of(named))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_plan" not in state:
            shards = tuple(Stored(os.fsdecode(path)) for path in state["_paths"])
            state = state | {"_plan": ShardPlan(shards, "full", False)}
        super().__setstate__(state)

    @property
    def index(self) -> Index:
        """How its samples are found. Under "stream", len() is an estimate."""
        return self._plan.index

    @property
    def split(self) -> Literal["sample", "shard"]:
        return "shard" if self._plan.by_shard else "sample"

    @property
    def kind_in_states(self) -> str:
        if self.index in ("counts", "stream"):
            return f"webdataset (index={self.index})"
        return "webdataset (split=shard)" if self._plan.by_shard else "webdataset"

    def shard_names(self) -> list[str]:
        return [shown(shard.location) for shard in self._plan.shards]

    def _open(self, cache: bytes) -> _core.IndexedSource:
        plan = self._plan
        objects = [shard.native() for shard in plan.shards]
        shards = _core.ShardList(objects, self.storage.native, plan.by_shard)
        if plan.index == "full":
            return _core.open_webdataset(shards, cache)
        if plan.index != "sidecar":
            return _core.open_walked(shards, plan.counts, cache)
        columns = dict.fromkeys(name for each in plan.described for name in each.columns)
        return _core.open_with_sidecars(
            shards,
            [each.samples for each in plan.described],
            [int(each.digest, 16) for each in plan.described],
            [os.fsencode(shard.location + SUFFIX) for shard in plan.shards],
            list(map(os.fsencode, columns)),
        )

    def _count_parts(self) -> int:
        return len(self._plan.shards)


def webdataset(
    urls: Urls,
    *,
    storage: Storage | None = None,
    index: Literal["auto"] | Index = "auto",
    split: Literal["auto", "sample", "shard"] = "auto",
) -> WebDataset:
    """The samples of tar files, plain or gzipped. A member's extension is its column.

    Args:
        urls: A path or URL, a folder of shards, a pattern with braces or `*`, or a list of those.
        storage: The settings for `s3://` and `http(s)://`.
        index: How samples are found. "full" reads every header now. "sidecar" uses the files of
            `feedline index`, "counts" those of img2dataset or open_clip, and "stream" needs none.
        split: Whether a shuffle deals runs of samples or whole shards to the ranks. By default,
            samples wherever the index allows it.
    """
    return WebDataset(urls, storage, index, split)
