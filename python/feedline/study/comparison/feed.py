"""A source that a run reads, in a form that a file can hold."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import feedline as fl
from feedline.errors import StorageError
from feedline.loader.sources.source import Source
from feedline.storage.storage import Storage
from feedline.study.files import write_text

Split = Literal["sample", "shard"]
SPLITS: tuple[Split, ...] = ("sample", "shard")


@dataclass(frozen=True)
class Feed:
    """Its addresses may hold secrets, so a run gets the file's name and not its content."""

    # "manifest", "webdataset" or "parquet".
    kind: str
    names: list[str]
    # Of the media.
    column: str
    # 0 until they have been counted.
    samples: int
    # Where a manifest's paths start.
    root: str | None = None
    # Whether it holds samples that cannot be decoded.
    has_broken: bool = False

    @property
    def is_remote(self) -> bool:
        return "://" in (self.root or self.names[0])

    def open(self, storage: Storage, split: Split = "sample") -> Source:
        source = self._source(storage, split)
        if self.samples and len(source) != self.samples:
            raise StorageError(
                f"{source.name} has {len(source):,} samples, and should have {self.samples:,}. "
                "Check that it is a whole copy, and that the store lists all its objects."
            )
        return source

    def _source(self, storage: Storage, split: Split) -> Source:
        if self.kind == "manifest":
            return fl.manifest(self.names[0], root=self.root, storage=storage)
        if self.kind == "parquet":
            return fl.parquet(self.names, storage=storage)
        # Asked for by sample, shards are never streamed, so every place gives the same order.
        return fl.webdataset(self.names, storage=storage, split=split)

    def save(self, path: Path) -> str:
        write_text(path, json.dumps(asdict(self)))
        return str(path)

    @staticmethod
    def load(path: str) -> "Feed":
        return Feed(**json.loads(Path(path).read_bytes()))
