"""What a pack was made of, and how far it has come."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from feedline.errors import Error
from feedline.scan.broken import Broken

# It also covers the spool, the members' names and the order: raise it when any of them changes.
FORMAT = 1


@dataclass(frozen=True)
class Origin:
    kind: str
    samples: int
    # Of the source's identity, and of the size and time of its shards or tables.
    digest: str


@dataclass(frozen=True)
class ShardEntry:
    name: str
    samples: int
    size_bytes: int


@dataclass(frozen=True)
class Record:
    # As the user named it, for people.
    data: list[str]
    origin: Origin
    options: dict[str, Any]
    # The releases of the programs that shrink, whose bytes differ from one to the next.
    programs: dict[str, str]
    # The class folders' names, by label.
    classes: list[str]
    # None until every sample has been read: then of the size and time of the loose files.
    stamp: str | None = None
    packed_samples: int = 0
    skipped: list[Broken] = field(default_factory=list)
    # Empty until every shard has been written.
    shards: list[ShardEntry] = field(default_factory=list)
    is_complete: bool = False

    def to_text(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n"

    @staticmethod
    def from_text(text: bytes, name: str) -> "Record":
        try:
            stored = json.loads(text)
            if (number := stored.pop("format")) != FORMAT:
                raise Error(
                    f"{name} has format {number!r}, and this Feedline reads {FORMAT}. Use the "
                    "release that wrote it, or pack into another folder."
                )
            stored["origin"] = Origin(**stored["origin"])
            stored["skipped"] = [Broken(**each) for each in stored["skipped"]]
            stored["shards"] = [ShardEntry(**each) for each in stored["shards"]]
            stored["options"], stored["programs"] = (
                dict(stored["options"]),
                dict(stored["programs"]),
            )
            record = Record(**stored)
            if [each.name for each in record.shards] != shard_names(len(record.shards)):
                raise ValueError("the shards' names")
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise Error(
                f"{name} is damaged, or not Feedline's. Pack into another folder."
            ) from None
        return record

    def difference_from(self, wanted: "Record") -> str | None:
        """Why this pack is not the one that is wanted, or the start of it."""
        for name, value in wanted.options.items():
            if (before := self.options.get(name)) != value:
                return f"it was started with {name} = {before!r}, and not {value!r}"
        if self.origin != wanted.origin:
            return "it is of other data, or the data has changed since"
        for name, release in wanted.programs.items() if self.stamp is None else ():
            if (before := self.programs.get(name, release)) != release:
                return f"it was started with {before}, and this is {release}"
        return None


def shard_names(count: int) -> list[str]:
    width = max(len(str(count - 1)), 6)
    return [f"shard-{number:0{width}}.tar" for number in range(count)]
