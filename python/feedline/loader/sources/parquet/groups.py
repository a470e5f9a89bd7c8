"""Decodes the wanted columns of one row group."""

import functools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader.sources.parquet.columns import Decoded
from feedline.loader.sources.parquet.flatten import flatten
from feedline.loader.sources.parquet.footer import Footer, read_metadata
from feedline.loader.sources.parquet.stored import OpenFile, Span, Stamp, changed, opened
from feedline.storage.locations import shown
from feedline.storage.objects import Stored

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
    stored: Stored
    footer: Footer

    @property
    def path(self) -> str:
        """As it may be shown."""
        return shown(self.stored.location)


class _Parsed:
    """A footer. Of the threads that want it, the first reads it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.metadata: Any = None


class GroupDecoder:
    """Thread-safe."""

    def __init__(self, columns: Sequence[Decoded], places: int, access: _core.Access) -> None:
        self._columns, self._access = columns, access
        self._names = list(dict.fromkeys(column.name for column in columns))
        # A footer is parsed whole, however few of its groups are read.
        self._parsed: Callable[[Stored, Stamp], _Parsed] = functools.lru_cache(places + 2)(
            lambda _file, _stamp: _Parsed()
        )

    def check_size(self, file: File) -> None:
        """Opens the file only if a group might be past the limit."""
        large = [
            at for at, size in enumerate(file.footer.group_bytes) if size > LARGEST_GROUP_BYTES
        ]
        if not large:
            return
        with opened(file.stored, self._access) as content:
            metadata = self._metadata(file, content)
        for number in large:
            chunks = self._chunks(metadata, number)
            if sum(chunk.total_uncompressed_size for chunk in chunks) > LARGEST_GROUP_BYTES:
                raise _too_large(file, number)

    def _chunks(self, metadata: Any, number: int) -> list[Any]:
        """Those of the wanted columns."""
        group, inside = metadata.row_group(number), tuple(f"{name}." for name in self._names)
        chunks = (group.column(at) for at in range(group.num_columns))
        return [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(inside)]

    def decode(
        self, file: File, number: int, cancelled: Callable[[], bool]
    ) -> _core.ParquetGroup | None:
        with opened(file.stored, self._access) as content:
            metadata = self._metadata(file, content)
            try:
                spans = [_span(chunk) for chunk in self._chunks(metadata, number)]
                with content.for_arrow(spans) as stream:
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
                self._metadata(file, content)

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

    def _metadata(self, file: File, content: OpenFile) -> Any:
        """A file that was only touched, or copied to this machine, keeps its digest."""
        parsed = self._parsed(file.stored, content.stamp)
        with parsed.lock:
            if parsed.metadata is None:
                # An ETag shows a change by itself.
                with_probes = not file.stored.tag
                try:
                    digest, metadata = read_metadata(file.path, content, with_probes)
                except DecodeError:
                    raise changed(file.path) from None
                if with_probes and digest != file.footer.digest:
                    raise changed(file.path)
                parsed.metadata = metadata
        return parsed.metadata


def _span(chunk: Any) -> Span:
    start = chunk.data_page_offset
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < start:
        start = chunk.dictionary_page_offset
    return start, chunk.total_compressed_size


def _too_large(file: File, number: int) -> DecodeError:
    return DecodeError(
        f"Row group {number} of {file.path} is past the limit of "
        f"{LARGEST_GROUP_BYTES / 2**30:g} GiB for the columns that are read. Write the file with "
        "smaller row groups: `row_group_size` in pyarrow, or `batch_size` in `Dataset.to_parquet`."
    )
