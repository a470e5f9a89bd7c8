"""The footers of a data set: read in parallel, and kept in the cache for the next time."""

import contextlib
import json
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from feedline import _core
from feedline.loader.sources.cache import cache_folder
from feedline.loader.sources.parquet.footer import (
    Footer,
    Schema,
    read_footer,
    stamp_of,
    unreadable,
)
from feedline.loader.sources.parquet.shapes import Shape

# They mostly wait for storage.
_THREADS = 16
_FILES_A_TASK = 8
# Fewer footers than this are read about as quickly as the cache is.
_FEWEST_CACHED_FILES = 8
_FORMAT = 1


def read_footers(paths: Sequence[str]) -> list[Footer]:
    """`paths` are absolute. Only the files that have changed are opened."""
    if len(paths) < _FEWEST_CACHED_FILES:
        return _refresh(paths, {})
    name = _core.digest(b"\0".join(map(os.fsencode, paths)))
    kept = cache_folder() / f"parquet-{_FORMAT}-{name:016x}.json"
    known = _load(kept, paths)
    footers = _refresh(paths, known)
    if footers != [known.get(path) for path in paths]:
        _save(kept, footers)
    return footers


def _refresh(paths: Sequence[str], known: dict[str, Footer]) -> list[Footer]:
    def current(path: str) -> Footer:
        try:
            if path in known and known[path].stamp == stamp_of(path):
                return known[path]
        except OSError as error:
            raise unreadable(path, error) from None
        return read_footer(path)

    step = min(_FILES_A_TASK, len(paths) // _THREADS + 1)
    tasks = [paths[at : at + step] for at in range(0, len(paths), step)]
    pool = ThreadPoolExecutor(_THREADS, "feedline-footers")
    try:
        done = pool.map(lambda task: [current(path) for path in task], tasks)
        return [footer for footers in done for footer in footers]
    finally:
        pool.shutdown(cancel_futures=True)


def _load(kept: Path, paths: Sequence[str]) -> dict[str, Footer]:
    try:
        check, _, text = kept.read_bytes().partition(b"\n")
        if int(check) != _core.digest(text):
            return {}
    except (OSError, ValueError):
        return {}
    stored = json.loads(text)
    schemas = [tuple((name, Shape[shape]) for name, shape in each) for each in stored["schemas"]]
    return {
        path: Footer(tuple(stamp), digest, schemas[schema], tuple(rows), tuple(sizes))
        for path, (stamp, digest, schema, rows, sizes) in zip(paths, stored["files"], strict=True)
    }


def _save(kept: Path, footers: Sequence[Footer]) -> None:
    """Ranks may do this at once, and a full disk only costs time at the next start."""
    numbers: dict[Schema, int] = {}
    files = [
        (f.stamp, f.digest, numbers.setdefault(f.schema, len(numbers)), f.group_rows, f.group_bytes)
        for f in footers
    ]
    schemas = [[(name, shape.name) for name, shape in schema] for schema in numbers]
    text = json.dumps({"schemas": schemas, "files": files}, separators=(",", ":")).encode()
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=kept.parent) as folder:
        written = Path(folder, kept.name)
        written.write_bytes(b"%d\n%s" % (_core.digest(text), text))
        written.replace(kept)
