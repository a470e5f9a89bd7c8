"""Arrow's columns as the flat buffers that the native reader copies."""

from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from feedline._core import CellType
from feedline.loader.sources.parquet import shapes
from feedline.loader.sources.parquet.columns import Use
from feedline.loader.sources.parquet.text import (
    in_seconds,
    json_text,
    plain,
    scalar_text,
    with_offsets,
)


@dataclass(frozen=True)
class Flat:
    """As the native `ArrowArray`."""

    length: int
    first: int
    wide: bool
    validity: Any
    offsets: Any
    data: Any = None


@dataclass(frozen=True)
class FlatColumn:
    """As the native `ParquetColumn`."""

    type: CellType
    values: Flat | None = None
    paths: Flat | None = None
    lists: Flat | None = None


def flatten(array: Any, use: Use, seconds: bool = False) -> FlatColumn:
    array = plain(array)
    if seconds and pa.types.is_duration(array.type):
        array = in_seconds(array)
    kind = array.type
    if use is Use.MEDIA and shapes.is_list(kind):
        lists = with_offsets(array)
        items = flatten(lists.values, use)
        wide = pa.types.is_large_list(lists.type)
        return replace(items, lists=Flat(len(lists), lists.offset, wide, *lists.buffers()[:2]))
    if shapes.is_file_struct(kind):
        # Unlike `field`, `flatten` makes the members of a null struct null.
        members = dict(zip((field.name for field in kind), array.flatten(), strict=True))
        path = _strings(members["path"]) if "path" in members else None
        return FlatColumn(CellType.BYTES, _strings(members["bytes"]), path)
    if shapes.is_binary(kind):
        return FlatColumn(CellType.BYTES, _strings(array))
    if use is Use.MEDIA:
        return FlatColumn(CellType.BYTES, paths=_strings(array))
    if shapes.is_text(kind):
        return FlatColumn(CellType.STRING, _strings(array))
    if use is Use.KEY or shapes.shape_of(kind) is shapes.Shape.TIME:
        return FlatColumn(CellType.STRING, _strings(scalar_text(array)))
    return FlatColumn(CellType.JSON, _strings(json_text(array)))


def _strings(array: Any) -> Flat:
    array = plain(array)
    narrow = array.type in (pa.string(), pa.binary())
    if not narrow and array.type not in (pa.large_string(), pa.large_binary()):
        array = array.cast(pa.large_binary())
    return Flat(len(array), array.offset, not narrow, *array.buffers())
