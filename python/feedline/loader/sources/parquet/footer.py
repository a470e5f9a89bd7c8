"""What one file's footer says."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader.sources.parquet.shapes import Shape, shape_of
from feedline.loader.sources.parquet.stored import OpenFile, Stamp, opened
from feedline.storage.locations import shown
from feedline.storage.objects import Stored

_MAGIC = b"PAR1"
_TAIL_BYTES = 8
_LARGEST_FOOTER_BYTES = 2**30
# A footer can be the same for other data, so the digest also covers blocks spread over the file.
_PROBES = 8
_PROBE_BYTES = 8192

Schema = tuple[tuple[str, Shape], ...]


@dataclass(frozen=True)
class Footer:
    stamp: Stamp
    digest: int
    schema: Schema
    # For each row group, empty ones too.
    group_rows: tuple[int, ...]
    group_bytes: tuple[int, ...]


def read_metadata(path: str, file: OpenFile, with_probes: bool = True) -> tuple[int, Any]:
    """The file's digest, which needs the probes, and its footer as pyarrow parses it."""
    size = file.stamp[0]
    spans = [(size * at // _PROBES, _PROBE_BYTES) for at in range(_PROBES)]
    if size <= _PROBES * _PROBE_BYTES:
        spans = [(0, size)]
    if not with_probes:
        spans = []
    *pieces, tail = file.read_each([*spans, (max(size - _TAIL_BYTES, 0), min(size, _TAIL_BYTES))])
    probes = b"".join(pieces)
    if size < len(_MAGIC) + _TAIL_BYTES or not tail.endswith(_MAGIC):
        raise DecodeError(f"{path} {_why_not_parquet(probes)}")
    length = int.from_bytes(tail[:4], "little") + _TAIL_BYTES
    if length > min(size - len(_MAGIC), _LARGEST_FOOTER_BYTES):
        raise _damaged_footer(path, f"it claims {length} bytes")
    (footer,) = file.read_each([(size - length, length)])
    try:
        metadata = pq.read_metadata(pa.BufferReader(_MAGIC + footer))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _damaged_footer(path, error) from None
    return _core.digest(footer, _core.digest(probes, size)), metadata


def read_footer(stored: Stored, access: _core.Access) -> Footer:
    path = shown(stored.location)
    with opened(stored, access) as file:
        stamp = file.stamp
        digest, metadata = read_metadata(path, file)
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
