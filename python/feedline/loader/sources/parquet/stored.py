"""A Parquet file's bytes, on a disk or in a store."""

import bisect
import contextlib
import io
import os
import stat
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import pyarrow as pa

from feedline import _core
from feedline.errors import StorageError
from feedline.storage.locations import is_remote, shown
from feedline.storage.objects import Stored
from feedline.storage.storage import storage_errors

Stamp = tuple[int, ...]
# An offset and a size.
Span = tuple[int, int]

# A long stretch comes in requests of this size, side by side.
_REQUEST_BYTES = 4 * 2**20
_MOST_GAP_BYTES = 64 * 2**10


class OpenFile(Protocol):
    @property
    def stamp(self) -> Stamp:
        """As it is now. It starts with the size."""

    def read_each(self, spans: Sequence[Span]) -> list[bytes]:
        """The spans must lie within the file."""

    def for_arrow(self, spans: Sequence[Span]) -> Any:
        """A file to close, of which pyarrow will read those spans."""


def stamp_of(file: Stored) -> Stamp:
    if is_remote(file.location):
        return file.size_bytes or 0, file.tag
    return _stamp(os.stat(file.location))


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def unreadable(path: str, error: OSError) -> StorageError:
    cause = os.strerror(error.errno) if error.errno else str(error)
    return StorageError(f"Cannot read {shown(path)}: {cause}. Check the file and its storage.")


def changed(path: str) -> StorageError:
    return StorageError(
        f"{path} has changed since it was opened. Let its writer finish, and make the source again."
    )


@contextlib.contextmanager
def opened(file: Stored, access: _core.Access) -> Iterator[OpenFile]:
    """Any OSError meanwhile is put down to the file."""
    path = file.location
    try:
        if is_remote(path):
            yield _RemoteFile(file, access)
            return
        # Opening a named pipe would wait for a writer.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise StorageError(f"{path} is not a regular file. Copy its content to one.")
        with open(path, "rb", buffering=0) as local:
            yield _LocalFile(path, local.fileno())
    except OSError as error:
        raise unreadable(path, error) from None


class _LocalFile:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path, self._descriptor = path, descriptor

    @property
    def stamp(self) -> Stamp:
        return _stamp(os.fstat(self._descriptor))

    def read_each(self, spans: Sequence[Span]) -> list[bytes]:
        return [os.pread(self._descriptor, size, offset) for offset, size in spans]

    def for_arrow(self, spans: Sequence[Span]) -> Any:
        # pyarrow reads a file of its own without the GIL.
        stream = pa.OSFile(os.fsencode(self._path))
        if not os.path.samestat(os.stat(self._path), os.fstat(self._descriptor)):
            stream.close()
            raise changed(self._path)
        return stream


class _RemoteFile:
    """The store checks each answer against the stamp."""

    def __init__(self, file: Stored, access: _core.Access) -> None:
        self._file, self._access = file, access

    @property
    def stamp(self) -> Stamp:
        return stamp_of(self._file)

    def read_each(self, spans: Sequence[Span]) -> list[bytes]:
        with storage_errors():
            return self._access.read_ranges(self._file.native(), spans)

    def for_arrow(self, spans: Sequence[Span]) -> Any:
        requests = _as_requests(spans, self.stamp[0])
        return pa.PythonFile(_Fetched(self, requests, self.read_each(requests)), "r")


def _as_requests(spans: Sequence[Span], size: int) -> list[Span]:
    joined: list[list[int]] = []
    for offset, length in sorted(spans):
        start, end = max(offset, 0), min(offset + length, size)
        if joined and start - joined[-1][1] <= _MOST_GAP_BYTES:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return [
        (at, min(_REQUEST_BYTES, end - at))
        for start, end in joined
        for at in range(start, end, _REQUEST_BYTES)
    ]


class _Fetched(io.RawIOBase):
    """A remote file, some parts of which are in memory."""

    def __init__(self, file: _RemoteFile, spans: Sequence[Span], parts: Sequence[bytes]) -> None:
        self._file, self._parts = file, parts
        self._starts = [offset for offset, _ in spans]
        self._size, self._position = file.stamp[0], 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        pieces: list[bytes | memoryview] = []
        while self._position < end:
            at, piece = bisect.bisect_right(self._starts, self._position) - 1, memoryview(b"")
            if at >= 0:
                start = self._starts[at]
                piece = memoryview(self._parts[at])[self._position - start : end - start]
            # pyarrow reads a little past the columns of old writers, which misstated their sizes.
            pieces += (
                [piece] if piece else self._file.read_each([(self._position, end - self._position)])
            )
            self._position += len(pieces[-1])
        return b"".join(pieces)
