"""What one file's footer says, and whether the file is still the one that it described."""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from feedline import _core
from feedline.errors import DecodeError, StorageError
from feedline.loader.sources.parquet.shapes import Shape, shape_of

_MAGIC = b"PAR1"
_TAIL_BYTES = 8
_LARGEST_FOOTER_BYTES = 2**30
# A footer can be the same for other data, so the digest also covers blocks spread over the file.
_PROBES = 8
_PROBE_BYTES = 8192

Stamp = tuple[int, ...]
Schema = tuple[tuple[str, Shape], ...]


@dataclass(frozen=True)
class Footer:
    stamp: Stamp
    digest: int
    schema: Schema
    # For each row group, empty ones too.
    group_rows: tuple[int, ...]
    group_bytes: tuple[int, ...]


def stamp_of(file: str | int) -> Stamp:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def unreadable(path: str, error: OSError) -> StorageError:
    cause = os.strerror(error.errno) if error.errno else str(error)
    return StorageError(f"Cannot read {path}: {cause}. Check the file and its storage.")


def changed(path: str) -> StorageError:
    return StorageError(
        f"{path} has changed since it was opened. Let its writer finish, and make the source again."
    )


@contextlib.contextmanager
def opened(path: str) -> Iterator[int]:
    """A descriptor. Any OSError meanwhile is put down to the file."""
    try:
        # Opening a named pipe would wait for a writer.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise StorageError(f"{path} is not a regular file. Copy its content to one.")
        with open(path, "rb", buffering=0) as file:
            yield file.fileno()
    except OSError as error:
        raise unreadable(path, error) from None


def read_metadata(path: str, descriptor: int) -> tuple[int, Any]:
    """The file's digest, and its footer as pyarrow parses it."""
    size = os.fstat(descriptor).st_size
    if size <= _PROBES * _PROBE_BYTES:
        probes = os.pread(descriptor, size, 0)
    else:
        starts = (size * at // _PROBES for at in range(_PROBES))
        probes = b"".join(os.pread(descriptor, _PROBE_BYTES, start) for start in starts)
    tail = os.pread(descriptor, _TAIL_BYTES, max(size - _TAIL_BYTES, 0))
    if size < len(_MAGIC) + _TAIL_BYTES or not tail.endswith(_MAGIC):
        raise DecodeError(f"{path} {_why_not_parquet(probes)}")
    length = int.from_bytes(tail[:4], "little") + _TAIL_BYTES
    if length > min(size - len(_MAGIC), _LARGEST_FOOTER_BYTES):
        raise _damaged_footer(path, f"it claims {length} bytes")
    footer = os.pread(descriptor, length, size - length)
    try:
        metadata = pq.read_metadata(pa.BufferReader(_MAGIC + footer))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _damaged_footer(path, error) from None
    return _core.digest(footer, _core.digest(probes, size)), metadata


def read_footer(path: str) -> Footer:
    with opened(path) as descriptor:
        stamp = stamp_of(descriptor)
        digest, metadata = read_metadata(path, descriptor)
    try:
        fields = metadata.schema.to_arrow_schema()
        schema = tuple((field.name, shape_of(field.type)) for field in fields)
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _damaged_footer(path, error) from None
    rows = tuple(group.num_rows for group in groups)
    if min(rows, default=0) < 0 or sum(rows) != metadata.num_rows:
        raise _damaged_footer(path, "its counts of rows disagree")
    return Footer(stamp, digest, schema, rows, tuple(max(g.total_byte_size, 0) for g in groups))


def _damaged_footer(path: str, cause: object) -> DecodeError:
    return DecodeError(
        f"{path} has a damaged footer ({str(cause).strip()}). Copy or write the file again."
    )


def _why_not_parquet(head: bytes) -> str:
    if not head:
        return "is empty. Copy or write it again, or leave it out."
    if head.startswith(_MAGIC):
        return "is cut short: it has no Parquet footer. Copy it again, or let its writer finish."
    if head.startswith(b"PARE"):
        return "is encrypted. Write a decrypted copy."
    if head.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the data. Run `git lfs pull`."
    if head.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return "is an Arrow file, not Parquet. Write it with `Dataset.to_parquet`."
    if head.lstrip().startswith(b"<"):
        return "is an HTML or XML page, not Parquet. Download it again."
    return f"is not a Parquet file: it starts with {head[:8]!r}. Check the path or pattern."
