"""The footers of a data set: read in parallel, and kept in the cache for the next time."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from feedline import _core
from feedline.loader.sources.cache import cache_folder, keep_json, recall_json
from feedline.loader.sources.parquet.footer import Footer, Schema, read_footer
from feedline.loader.sources.parquet.shapes import Shape
from feedline.loader.sources.parquet.stored import stamp_of, unreadable
from feedline.storage.locations import is_remote
from feedline.storage.objects import Stored
from feedline.storage.storage import Storage

# They mostly wait for storage.
_THREADS = 16
_FILES_A_TASK = 8
# Fewer footers than this are read about as quickly as the cache is.
_FEWEST_CACHED_FILES = 8
_FORMAT = 1


def read_footers(files: Sequence[Stored], storage: Storage) -> list[Footer]:
    """Paths are absolute, and objects have their size. Only those that have changed are opened."""
    paths = [file.location for file in files]
    if len(paths) < _FEWEST_CACHED_FILES and not any(map(is_remote, paths)):
        return _refresh(files, {}, storage)
    name = _core.digest(b"\0".join(map(os.fsencode, paths)))
    kept = cache_folder() / f"parquet-{_FORMAT}-{name:016x}.json"
    known = _load(kept, paths)
    footers = _refresh(files, known, storage)
    if footers != [known.get(path) for path in paths]:
        _save(kept, footers)
    return footers


def _refresh(files: Sequence[Stored], known: dict[str, Footer], storage: Storage) -> list[Footer]:
    access = _core.Access.uncached(storage.native)

    def current(file: Stored) -> Footer:
        path = file.location
        shows_changes = file.tag or not is_remote(path)
        try:
            if shows_changes and path in known and known[path].stamp == stamp_of(file):
                return known[path]
        except OSError as error:
            raise unreadable(path, error) from None
        return read_footer(file, access)

    step = min(_FILES_A_TASK, len(files) // _THREADS + 1)
    tasks = [files[at : at + step] for at in range(0, len(files), step)]
    pool = ThreadPoolExecutor(_THREADS, "feedline-footers")
    try:
        done = pool.map(lambda task: [current(file) for file in task], tasks)
        return [footer for footers in done for footer in footers]
    finally:
        access.cancel()
        pool.shutdown(cancel_futures=True)


def _load(kept: Path, paths: Sequence[str]) -> dict[str, Footer]:
    if (stored := recall_json(kept)) is None:
        return {}
    schemas = [tuple((name, Shape[shape]) for name, shape in each) for each in stored["schemas"]]
    return {
        path: Footer(tuple(stamp), digest, schemas[schema], tuple(rows), tuple(sizes))
        for path, (stamp, digest, schema, rows, sizes) in zip(paths, stored["files"], strict=True)
    }


def _save(kept: Path, footers: Sequence[Footer]) -> None:
    numbers: dict[Schema, int] = {}
    files = [
        (f.stamp, f.digest, numbers.setdefault(f.schema, len(numbers)), f.group_rows, f.group_bytes)
        for f in footers
    ]
    schemas = [[(name, shape.name) for name, shape in schema] for schema in numbers]
    keep_json(kept, {"schemas": schemas, "files": files})
