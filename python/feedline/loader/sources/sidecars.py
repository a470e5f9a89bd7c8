"""The indexes that lie beside shards, so that a job starts without reading them."""

import json
import os
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from feedline import _core
from feedline.errors import Error, StorageError
from feedline.loader.sources.cache import cache_folder
from feedline.storage.locations import StrPath, has_query, is_remote, is_s3, shown, split_name
from feedline.storage.objects import Stored, stamped
from feedline.storage.storage import Storage, given_or_default, storage_errors
from feedline.whole_file import partial_file, write_whole

CATALOGUE = "feedline-shards.json"
SUFFIX = ".fli"
MOST_LIST_BYTES = 2**28

_FORMAT = 1
# Their sidecars are in memory together.
_SHARDS_AT_ONCE = 64
_REMEDY = "Run `feedline index` on the shards again"


@dataclass(frozen=True)
class Described:
    """One shard in a catalogue."""

    name: str
    size_bytes: int
    samples: int
    # Hexadecimal.
    digest: str
    columns: tuple[str, ...]
    # Gzip and hard links leave a shard with its count alone.
    has_sidecar: bool


def by_folder(shards: Iterable[Stored]) -> dict[str, list[Stored]]:
    folders = defaultdict(list)
    for shard in shards:
        folders[split_name(shard.location)[0]].append(shard)
    return folders


def read_lists(locations: Sequence[str], storage: Storage) -> list[Any]:
    """The JSON in each, or None where there is none."""
    with storage_errors():
        contents = storage.native.read_each(list(map(os.fsencode, locations)), MOST_LIST_BYTES)
    return [
        _parsed(location, content) for location, content in zip(locations, contents, strict=True)
    ]


def _parsed(location: str, content: bytes | None) -> Any:
    # Some web servers answer every address with a page.
    if content is None or content.lstrip().startswith(b"<"):
        return None
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        warnings.warn(
            f"{shown(location)} is not JSON ({error}), so it is left aside.", stacklevel=2
        )
        return None


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**48


def _catalogue(location: str, stored: Any) -> dict[str, Described]:
    if stored is None:
        return {}
    if isinstance(stored, dict) and is_count(stored.get("format")) and stored["format"] > _FORMAT:
        raise StorageError(
            f"{shown(location)} has format {stored['format']}, not {_FORMAT}. Upgrade Feedline, "
            'or pass index="full".'
        )
    try:
        if stored["format"] != _FORMAT:
            raise ValueError
        shards = [_described(each) for each in stored["shards"]]
    except (KeyError, TypeError, ValueError):
        warnings.warn(
            f"{shown(location)} is damaged, so it is left aside. {_REMEDY}.", stacklevel=2
        )
        return {}
    return {shard.name: shard for shard in shards}


def _described(stored: Any) -> Described:
    shard = Described(
        stored["name"],
        stored["size_bytes"],
        stored["samples"],
        stored["digest"],
        tuple(stored["columns"]),
        stored["has_sidecar"],
    )
    texts = all(type(each) is str for each in (shard.name, *shard.columns))
    numbers = is_count(shard.size_bytes) and is_count(shard.samples)
    kinds = type(shard.has_sidecar) is bool and type(stored["columns"]) is list
    if not (texts and numbers and kinds and 0 <= int(shard.digest, 16) < 2**64):
        raise ValueError
    return shard


def read_catalogues(shards: Sequence[Stored], storage: Storage) -> list[Described] | None:
    """An entry for each shard, whose sizes must be known. None unless all have one that fits."""
    if any(has_query(shard.location) for shard in shards):
        return None
    folders = list(by_folder(shards))
    locations = [folder + CATALOGUE for folder in folders]
    found = map(_catalogue, locations, read_lists(locations, storage))
    catalogues = dict(zip(folders, found, strict=True))
    entries = []
    for shard in shards:
        folder, name = split_name(shard.location)
        entry = catalogues[folder].get(name)
        if entry is None or entry.size_bytes != shard.size_bytes:
            if any(catalogues.values()):
                fault = "is not in" if entry is None else "has another size than in"
                warnings.warn(
                    f"{shown(shard.location)} {fault} the {CATALOGUE} of its folder, so no sidecar "
                    f"index is used. {_REMEDY}.",
                    stacklevel=2,
                )
            return None
        entries.append(entry)
    return entries


def write_indexes(shards: Iterable[StrPath], storage: Storage | None = None) -> list[Described]:
    """Reads the shards' headers, and writes a sidecar beside each and a catalogue in each folder.

    The shards are files, or objects in S3. A catalogue keeps its entries for other shards.
    """
    storage = given_or_default(storage)
    names = [os.fsdecode(shard) for shard in shards]
    for name in names:
        if is_remote(name) and not is_s3(name):
            raise StorageError(
                f"Cannot write beside {shown(name)}. Index the shards where they are stored."
            )
    located = [Stored(name if is_remote(name) else os.path.abspath(name)) for name in names]
    written: dict[str, Described] = {}
    for folder, inside in by_folder(stamped(located, storage)).items():
        (before,) = read_lists([folder + CATALOGUE], storage)
        entries = _catalogue(folder + CATALOGUE, before)
        for start in range(0, len(inside), _SHARDS_AT_ONCE):
            some = inside[start : start + _SHARDS_AT_ONCE]
            for shard, summary in zip(some, _summarise(some, storage), strict=True):
                entry = _write_sidecar(shard, summary, storage)
                entries[entry.name] = written[shard.location] = entry
        listed = ",\n".join(json.dumps(asdict(entries[name])) for name in sorted(entries))
        text = f'{{"format": {_FORMAT}, "shards": [\n{listed}\n]}}\n'
        _write(folder + CATALOGUE, text.encode(), storage)
    return [written[shard.location] for shard in located]


def _summarise(shards: Sequence[Stored], storage: Storage) -> list[_core.ShardSummary]:
    listed = _core.ShardList([shard.native() for shard in shards], storage.native, False)
    with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch, storage_errors("index"):
        try:
            return _core.summarise_shards(listed, os.fsencode(scratch))
        except _core.BadData as error:
            raise Error(f"{error}.") from None
        except _core.CacheError as error:
            raise StorageError(f"{error}. Set FEEDLINE_CACHE to a folder that has room.") from None


def _write_sidecar(shard: Stored, summary: _core.ShardSummary, storage: Storage) -> Described:
    if content := summary.sidecar:
        _write(shard.location + SUFFIX, content, storage)
    return Described(
        split_name(shard.location)[1],
        shard.size_bytes or 0,
        summary.samples,
        f"{summary.digest:016x}",
        tuple(map(os.fsdecode, summary.extensions)),
        bool(content),
    )


def _write(location: str, content: bytes, storage: Storage) -> None:
    """Whole, or not at all."""
    try:
        if is_s3(location):
            with partial_file(cache_folder() / split_name(location)[1]) as partial:
                partial.write_bytes(content)
                storage.upload(partial, location)
        else:
            write_whole(Path(location), content)
    except OSError as error:
        raise StorageError(
            f"Cannot write {location}: {error.strerror}. Check the folder's permissions and room."
        ) from None
