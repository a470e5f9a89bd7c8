"""A source that a run reads, in a form that a file can hold."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import feedline as fl
from feedline.loader.sources.source import Source
from feedline.storage.storage import Storage
from feedline.study.run_folder import write_text

Split = Literal["sample", "shard"]
SPLITS: tuple[Split, ...] = ("sample", "shard")


@dataclass(frozen=True)
class Feed:
    """Its addresses may hold secrets, so a run gets the file's name and not its content."""

    # "folder", "manifest", "webdataset" or "parquet".
    kind: str
    names: list[str]
    # Of the media.
    column: str
    samples: int
    # Where a manifest's paths start.
    root: str | None = None
    # Whether it holds samples that cannot be decoded.
    has_broken: bool = False

    @property
    def is_remote(self) -> bool:
        return "://" in (self.root or self.names[0])

    def open(self, storage: Storage, split: Split = "sample") -> Source:
        if self.kind == "folder":
            return fl.folder(self.names[0], storage=storage)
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
