"""Arrow's arrays as text, by its own kernels: Python's work does not grow with the rows."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feedline.loader.sources.parquet import shapes

_TEXT = pa.large_string()
_CONTROLS = [chr(code) for code in range(32)]


def _text(value: str) -> Any:
    """pa.scalar would import pandas."""
    data = value.encode()
    offsets = np.array([0, len(data)], np.int64)
    return pa.Array.from_buffers(_TEXT, 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])[0]


def _joined(*parts: Any) -> Any:
    """Null where a part is."""
    texts = [_text(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, _text(""))


def plain(array: Any) -> Any:
    """Without a dictionary or an extension type, apart from JSON."""
    if pa.types.is_dictionary(array.type):
        values = plain(array.dictionary)
        # What is repeated may not fit in 32-bit offsets.
        if shapes.is_text(values.type) or shapes.is_binary(values.type):
            values = values.cast(_TEXT if shapes.is_text(values.type) else pa.large_binary())
        return values.take(array.indices)
    if isinstance(array.type, pa.BaseExtensionType) and not shapes.is_json(array.type):
        return plain(array.storage)
    return array


def with_offsets(array: Any) -> Any:
    """Any list or map as a list or a large list."""
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        return array
    if pa.types.is_map(array.type):
        return pa.ListArray.from_arrays(array.offsets, array.values, mask=array.is_null())
    lengths = pc.list_value_length(array).cast(pa.int64())
    zero = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(bytes(8))])
    offsets = pa.concat_arrays([zero, pc.cumulative_sum(pc.coalesce(lengths, zero[0]))])
    return pa.LargeListArray.from_arrays(offsets, array.flatten(), mask=array.is_null())


def in_seconds(durations: Any) -> Any:
    exponent = {"s": "", "ms": "e-3", "us": "e-6", "ns": "e-9"}[durations.type.unit]
    return _joined(scalar_text(durations), exponent)


def scalar_text(array: Any) -> Any:
    """A float reads back as the same double, and is never taken for an integer."""
    if pa.types.is_duration(array.type):
        return array.cast(pa.int64()).cast(_TEXT)
    if not pa.types.is_floating(array.type):
        return array.cast(_TEXT)
    text = array.cast(pa.float64()).cast(_TEXT)
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    text = pc.if_else(whole, _joined(text, ".0"), text)
    if pc.all(pc.is_finite(array.cast(pa.float64()))).as_py():
        return text
    return pc.replace_substring(pc.replace_substring(text, "nan", "NaN"), "inf", "Infinity")


def json_text(array: Any) -> Any:
    """Null stays null. NaN and the infinities are spelled as Python's json spells them."""
    array = plain(array)
    kind = array.type
    if pa.types.is_null(kind):
        return array.cast(_TEXT)
    if shapes.is_json(kind):
        return array.storage.cast(_TEXT)
    if shapes.is_number(kind):
        return scalar_text(array)
    if pa.types.is_struct(kind):
        parts: list[Any] = []
        for field, child in zip(kind, array.flatten(), strict=True):
            parts += ["," if parts else "{", f"{json.dumps(field.name)}:", _inner_json(child)]
        return pc.if_else(array.is_valid(), _joined(*parts, "}"), pa.nulls(1, _TEXT)[0])
    if shapes.is_list(kind) or pa.types.is_map(kind):
        lists = with_offsets(array)
        if pa.types.is_map(kind):
            key, value = map(_inner_json, lists.values.flatten())
            items = _joined("[", key, ",", value, "]")
        else:
            items = _inner_json(lists.values)
        texts = pa.LargeListArray.from_arrays(
            lists.offsets.cast(pa.int64()), items, mask=lists.is_null()
        )
        return _joined("[", pc.binary_join(texts, _text(",")), "]")
    return _quoted(scalar_text(array))


def _inner_json(array: Any) -> Any:
    return pc.coalesce(json_text(array), _text("null"))


def _quoted(text: Any) -> Any:
    data = text.buffers()[2]
    codes = np.frombuffer(b"" if data is None else data, np.uint8)
    present = np.bincount(codes[codes < len(_CONTROLS)], minlength=len(_CONTROLS))
    for special in ["\\", '"', *(c for c in _CONTROLS if present[ord(c)])]:
        text = pc.replace_substring(text, special, json.dumps(special)[1:-1])
    return _joined('"', text, '"')
