"""The rows of some Parquet files, numbered through them all."""

import functools
import os
import pickle
from collections.abc import Sequence

import numpy as np

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader.sources.parquet import threads
from feedline.loader.sources.parquet.columns import KEY, common_shapes
from feedline.loader.sources.parquet.footer import Schema
from feedline.loader.sources.parquet.groups import File
from feedline.loader.sources.parquet.index import read_footers
from feedline.loader.sources.patterns import name_of
from feedline.loader.sources.source import Identity, Source
from feedline.storage.locations import is_remote
from feedline.storage.objects import Stored, stamped
from feedline.storage.storage import Storage

# Less data than this stays decoded, and is read in any order.
SMALL_BYTES = 128 * 2**20
# Decoded values can be several times the size of encoded ones.
_SMALL_ROOM = 4
# Enough for threads that are spread over many tiny groups.
LEAST_CACHE_BYTES = 32 * 2**20
_GROUPS_A_RUN = 8
_LEAST_GROUPS_A_RUN = 2


class ParquetSource(Source):
    def __init__(self, named: Sequence[Stored], storage: Storage, may_hold_urls: bool) -> None:
        self.name = name_of(named)
        self.storage = storage
        remote = iter(stamped([each for each in named if is_remote(each.location)], storage))
        # Links are not resolved: in Hugging Face's cache, they lead away from the file's folder.
        located = [
            next(remote)
            if is_remote(each.location)
            else Stored(os.path.join(os.getcwd(), each.location))
            for each in named
        ]
        self._is_far = may_hold_urls or any(is_remote(each.location) for each in named)
        files = map(File, located, read_footers(located, storage))
        self._files = [file for file in files if any(file.footer.group_rows)]
        if not self._files:
            raise DecodeError(f"There are no rows in {self.name}. Check the code that wrote it.")
        schemas: dict[Schema, str] = {}
        for file in self._files:
            schemas.setdefault(file.footer.schema, file.path)
        self._shapes = common_shapes(schemas)
        self.columns = tuple(dict.fromkeys([*self._shapes, KEY]))
        digests = b"".join(file.footer.digest.to_bytes(8, "little") for file in self._files)
        samples = sum(sum(file.footer.group_rows) for file in self._files)
        self.identity = Identity(
            "parquet", samples, len(self._files), f"{_core.digest(digests):016x}"
        )

    def shard_names(self) -> list[str]:
        return [file.path for file in self._files]

    def shape_of(self, column: str) -> str | None:
        return self._shapes[column].name if column in self._shapes else None

    def native(self) -> _core.DataSource:
        paths = [os.fsencode(file.stored.location) for file in self._files]
        tidy = [
            os.path.normpath(os.path.join(b"/", os.fsencode(file.path))) for file in self._files
        ]
        root = os.path.commonpath({os.path.dirname(path) for path in tidy})
        described = [
            (path, name[len(root) :].lstrip(b"/"), tuple(filter(None, file.footer.group_rows)))
            for path, name, file in zip(paths, tidy, self._files, strict=True)
        ]
        start = pickle.dumps(functools.partial(threads.start, self._files, self._shapes))
        rows = np.concatenate([file.footer.group_rows for file in self._files])
        sizes = np.concatenate([file.footer.group_bytes for file in self._files])
        total_bytes = sizes.sum(dtype=np.float64)
        locality, cache_bytes = (1, 1, 0), _SMALL_ROOM * SMALL_BYTES
        if total_bytes >= SMALL_BYTES:
            typical_rows = _quantile(rows, rows, 0.5)
            place_bytes = max(_quantile(sizes, rows, 0.9), 1)
            locality = _GROUPS_A_RUN * typical_rows, _LEAST_GROUPS_A_RUN * typical_rows, place_bytes
            cache_bytes = LEAST_CACHE_BYTES
        home = _core.Home.of(self.storage.native, int(self.identity.digest, 16))
        concurrency = self.storage.concurrency if self._is_far else 0
        return _core.parquet_source(described, *locality, cache_bytes, start, home, concurrency)


def _quantile(values: np.ndarray, rows: np.ndarray, fraction: float) -> int:
    """Over samples, so that the short group at the end of each file counts for little."""
    order = np.argsort(values)
    below = np.cumsum(rows[order])
    return int(values[order[np.searchsorted(below, fraction * below[-1])]])
