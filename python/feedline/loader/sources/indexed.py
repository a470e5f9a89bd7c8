"""What the sources share whose index the native module builds and caches."""

import abc
import os
import warnings
from pathlib import Path
from typing import Any

from feedline import _core
from feedline.errors import Error, StorageError
from feedline.loader.sources.cache import cache_folder, fall_back
from feedline.loader.sources.source import Identity, Source
from feedline.storage.locations import is_remote


def absolute(path: str) -> bytes:
    """Survives a change of the working folder. `..` stays, since it may follow a symbolic link."""
    return os.fsencode(path if is_remote(path) else Path(path).absolute())


class IndexedSource(Source):
    """A pickle holds only the way to the data, and finds the index again in the cache."""

    def __init__(self, kind: str, name: str) -> None:
        self.name = name
        self._indexed = self._open_in_any_cache()
        names = (name.decode(errors="surrogateescape") for name in self._indexed.columns)
        self.columns = tuple(dict.fromkeys(names))
        self.identity = self._identify(kind)
        self.storage.warn_of_cache_fault()
        for warning in self._indexed.warnings:
            warnings.warn(f"{os.fsdecode(warning)}.", stacklevel=4)

    @abc.abstractmethod
    def _open(self, cache: bytes) -> _core.IndexedSource: ...

    @abc.abstractmethod
    def _count_parts(self) -> int: ...

    def native(self) -> _core.DataSource:
        return self._indexed.source

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_indexed"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._indexed = self._open_in_any_cache()
        if (now := self._identify(self.identity.kind)) != self.identity:
            raise StorageError(
                f"{self.name} has changed since this source was made: it had {len(self)} samples, "
                f"and now has {now.samples} that are not the same. Make the source again."
            )

    def _identify(self, kind: str) -> Identity:
        digest = f"{self._indexed.digest:016x}"
        return Identity(kind, len(self._indexed.source), self._count_parts(), digest)

    def _open_in_any_cache(self) -> _core.IndexedSource:
        cache = cache_folder()
        try:
            try:
                return self._open(os.fsencode(cache))
            except _core.CacheError as error:
                cache = fall_back(f"Cannot write an index to {cache} ({error})")
                return self._open(os.fsencode(cache))
        except _core.CacheError as error:
            raise StorageError(
                f"Cannot write an index to {cache}: {error}. "
                "Set FEEDLINE_CACHE to a folder that has room."
            ) from None
        except _core.StorageError as error:
            raise StorageError(f"Cannot index {self.name}: {error}.") from None
        except (_core.BadData, _core.Unavailable) as error:
            raise Error(f"{error}.") from None
