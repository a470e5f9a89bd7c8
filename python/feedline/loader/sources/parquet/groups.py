"""Decodes the wanted columns of one row group."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader.sources.parquet.columns import Decoded
from feedline.loader.sources.parquet.flatten import flatten
from feedline.loader.sources.parquet.footer import (
    Footer,
    Stamp,
    changed,
    opened,
    read_metadata,
    stamp_of,
)

LARGEST_GROUP_BYTES = 4 * 2**30
# A group is decoded in pieces. The cap on rows is for values that a dictionary repeats, which are
# far larger than the footer says.
_PIECE_BYTES = 16 * 2**20
_MOST_PIECE_ROWS = 4096
_READ_BYTES = 2**20
# Arrow's allocator would keep several times a group's size for each thread that has decoded one.
_RELEASE_PAST_BYTES = 2**20


@dataclass(frozen=True)
class File:
    path: str
    footer: Footer


class GroupDecoder:
    """Thread-safe."""

    def __init__(self, columns: Sequence[Decoded], places: int) -> None:
        self._columns = columns
        self._names = list(dict.fromkeys(column.name for column in columns))
        # A footer is parsed whole, however few of its groups are read.
        self._parsed: Callable[[str, Stamp], list[Any]] = functools.lru_cache(places + 2)(
            lambda _path, _stamp: []
        )

    def check_size(self, file: File) -> None:
        """Opens the file only if a group might be past the limit."""
        large = [
            at for at, size in enumerate(file.footer.group_bytes) if size > LARGEST_GROUP_BYTES
        ]
        if not large:
            return
        with opened(file.path) as descriptor:
            metadata = self._metadata(file, descriptor)
        inside = tuple(f"{name}." for name in self._names)
        for number in large:
            group = metadata.row_group(number)
            chunks = (group.column(at) for at in range(group.num_columns))
            wanted = (c for c in chunks if f"{c.path_in_schema}.".startswith(inside))
            if sum(chunk.total_uncompressed_size for chunk in wanted) > LARGEST_GROUP_BYTES:
                raise _too_large(file, number)

    def decode(
        self, file: File, number: int, cancelled: Callable[[], bool]
    ) -> _core.ParquetGroup | None:
        # pyarrow reads a file of its own without the GIL.
        with opened(file.path) as descriptor, pa.OSFile(os.fsencode(file.path)) as stream:
            if not os.path.samestat(os.stat(file.path), os.fstat(descriptor)):
                raise changed(file.path)
            metadata = self._metadata(file, descriptor)
            try:
                return self._decode(file, number, stream, metadata, cancelled)
            except (pa.ArrowException, OSError, ValueError, _core.BadData) as error:
                if isinstance(error, MemoryError) or getattr(error, "errno", None):
                    raise
                raise DecodeError(
                    f"Row group {number} of {file.path} is damaged ({str(error).strip()}). "
                    "Copy or write the file again."
                ) from None
            finally:
                if file.footer.group_bytes[number] > _RELEASE_PAST_BYTES:
                    pa.default_memory_pool().release_unused()
                # A change meanwhile is the true cause of any damage.
                self._metadata(file, descriptor)

    def _decode(
        self, file: File, number: int, stream: Any, metadata: Any, cancelled: Callable[[], bool]
    ) -> _core.ParquetGroup | None:
        rows, size = file.footer.group_rows[number], file.footer.group_bytes[number]
        piece_rows = min(max(rows * _PIECE_BYTES // max(size, 1), 1), _MOST_PIECE_ROWS)
        # Arrow's own threads are not used: they would take the loader's cores, and die in a fork.
        pieces = pq.ParquetFile(
            stream,
            metadata=metadata,
            buffer_size=_READ_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        ).iter_batches(piece_rows, [number], self._names, use_threads=False)
        group = _core.ParquetGroup()
        for piece in pieces:
            if cancelled():
                return None
            piece.validate()
            group.add(
                piece.num_rows, [flatten(piece[c.name], c.use, c.seconds) for c in self._columns]
            )
            if group.held_bytes > LARGEST_GROUP_BYTES:
                raise _too_large(file, number)
        if group.rows != rows:
            raise ValueError(f"it has {group.rows} rows, not {rows}")
        return group

    def _metadata(self, file: File, descriptor: int) -> Any:
        """A file that was only touched, or copied to this machine, keeps its digest."""
        parsed = self._parsed(file.path, stamp_of(descriptor))
        if not parsed:
            try:
                digest, metadata = read_metadata(file.path, descriptor)
            except DecodeError:
                raise changed(file.path) from None
            if digest != file.footer.digest:
                raise changed(file.path)
            parsed.append(metadata)
        return parsed[0]


def _too_large(file: File, number: int) -> DecodeError:
    return DecodeError(
        f"Row group {number} of {file.path} is past the limit of "
        f"{LARGEST_GROUP_BYTES / 2**30:g} GiB for the columns that are read. Write the file with "
        "smaller row groups: `row_group_size` in pyarrow, or `batch_size` in `Dataset.to_parquet`."
    )
