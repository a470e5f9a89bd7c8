"""What a column holds, apart from the many ways in which Arrow can store it."""

import enum
from typing import Any

import pyarrow as pa


class Shape(str, enum.Enum):
    """The values complete "it holds", for errors."""

    NULL = "only nulls"
    TEXT = "text"
    # Binary, or a struct of bytes and a path.
    FILE = "bytes"
    NUMBER = "numbers"
    # Dates, times and the like, which are given as text.
    TIME = "times"
    TEXTS = "lists of text"
    FILES = "lists of bytes"
    NESTED = "lists, structs or JSON"
    OPAQUE = "bytes inside a struct or a nested list"


MEDIA = frozenset({Shape.NULL, Shape.TEXT, Shape.FILE, Shape.TEXTS, Shape.FILES})
VALUES = frozenset(Shape) - {Shape.FILES, Shape.OPAQUE}
KEYS = frozenset({Shape.NULL, Shape.TEXT, Shape.NUMBER, Shape.TIME})


def _is(kind: Any, names: str) -> bool:
    """Older releases of pyarrow lack some of the types."""
    return any(getattr(pa.types, f"is_{name}", lambda _: False)(kind) for name in names.split())


def is_text(kind: Any) -> bool:
    return _is(kind, "string large_string string_view")


def is_binary(kind: Any) -> bool:
    return _is(kind, "binary large_binary binary_view fixed_size_binary")


def is_number(kind: Any) -> bool:
    return _is(kind, "integer floating boolean decimal duration")


def is_list(kind: Any) -> bool:
    return _is(kind, "list large_list fixed_size_list list_view large_list_view")


def is_json(kind: Any) -> bool:
    return getattr(kind, "extension_name", None) == "arrow.json"


def plain_type(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType) and not is_json(kind):
        return plain_type(kind.storage_type)
    return kind


def is_file_struct(kind: Any) -> bool:
    if not pa.types.is_struct(kind):
        return False
    fields = {field.name: plain_type(field.type) for field in kind}
    content, path = fields.get("bytes"), fields.get("path", pa.null())
    return (
        content is not None
        and (is_binary(content) or (pa.types.is_null(content) and "path" in fields))
        and (is_text(path) or pa.types.is_null(path))
    )


def _holds_binary(kind: Any) -> bool:
    kind = plain_type(kind)
    children = (kind.field(at).type for at in range(kind.num_fields))
    return is_binary(kind) or any(map(_holds_binary, children))


def shape_of(kind: Any) -> Shape:
    kind = plain_type(kind)
    if pa.types.is_null(kind):
        return Shape.NULL
    if is_text(kind):
        return Shape.TEXT
    if is_binary(kind) or is_file_struct(kind):
        return Shape.FILE
    if is_number(kind):
        return Shape.NUMBER
    if pa.types.is_temporal(kind):
        return Shape.TIME
    if is_list(kind):
        items = shape_of(kind.value_type)
        lists = {Shape.TEXT: Shape.TEXTS, Shape.FILE: Shape.FILES, Shape.NULL: Shape.TEXTS}
        if items in lists:
            return lists[items]
    return Shape.OPAQUE if _holds_binary(kind) else Shape.NESTED
