"""What the loader needs of any source."""

import abc
from dataclasses import dataclass
from typing import Any

from feedline import _core
from feedline.storage.storage import Storage


@dataclass(frozen=True)
class Identity:
    """Tells one data set from another. It survives a copy to another path or machine."""

    # "folder", "manifest", "webdataset" or "parquet".
    kind: str
    samples: int
    # Shards, Parquet files or class folders. 1 for a manifest.
    parts: int
    # Hexadecimal. It covers which samples there are, and their order.
    digest: str


class Source(abc.ABC):
    """Made by `fl.folder` and its kin, which raise at once if the data cannot be used.

    A source can be pickled, and works in a forked child.
    """

    # For people: the root, file or pattern that it was made from.
    name: str
    identity: Identity
    # The columns that at least one sample has.
    columns: tuple[str, ...]
    storage: Storage

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"storage": Storage()} | state)

    @property
    def kind_in_states(self) -> str:
        """Differs between sources that order the same samples in different ways."""
        return self.identity.kind

    def shard_names(self) -> list[str]:
        """Of its tars or Parquet files, with no secret. Empty for loose files."""
        return []

    def shape_of(self, column: str) -> str | None:
        """The name of a Parquet column's `Shape`. Other sources do not state one."""
        return None

    def __len__(self) -> int:
        return self.identity.samples

    def __repr__(self) -> str:
        return f"<{self.identity.kind} {self.name}: {len(self)} samples>"

    @abc.abstractmethod
    def native(self) -> _core.DataSource:
        """The samples, for this process."""
