"""Notes the shapes of the inputs: of each batch, and of each sequence before it is padded."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from feedline import redact
from feedline.hooks import notes

_MOST_FIELDS = 12
# Of a list that holds one array for each sample.
_MOST_ITEMS = 4
_SEQUENCE_FIELDS = ("attention_mask", "input_ids", "tokens", "token_ids", "text")


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _arrays(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        if not getattr(value, "is_nested", False):
            yield path, value
    elif depth < 3 and (fields := fields_of(value)) is not None:
        for key, field in itertools.islice(fields.items(), 4 * _MOST_FIELDS):
            yield from _arrays(field, f"{path}.{key}" if path else str(key), depth + 1)
    elif depth < 3 and isinstance(value, list | tuple):
        holds_fields = depth == 0 and len(value) <= _MOST_FIELDS
        for index, item in enumerate(value[: _MOST_FIELDS if holds_fields else _MOST_ITEMS]):
            yield from _arrays(item, str(index) if holds_fields else f"{path}[]", depth + 1)


@functools.lru_cache(maxsize=1024)
def _field_text(path: str, dtype: Any, shape: tuple[Any, ...]) -> str:
    kind = str(dtype).removeprefix("torch.")[:20]
    return json.dumps([redact.redact_text(path)[:60], kind, [int(size) for size in shape]])


def note_batch(batch: Any) -> None:
    for path, array in itertools.islice(_arrays(batch), _MOST_FIELDS):
        notes.note("batch field", _field_text(path, array.dtype, tuple(array.shape)))


def _is_sequence(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) > 1 and type(value[0]) is int
    return len(getattr(value, "shape", ())) == 1 and "int" in str(getattr(value, "dtype", ""))


def _sequence_field(sample: Any) -> Any:
    if isinstance(sample, Mapping):
        keys = [key for key in _SEQUENCE_FIELDS if key in sample]
        return next((key for key in keys if _is_sequence(sample[key])), None)
    if isinstance(sample, list | tuple):
        fields = enumerate(sample[:_MOST_FIELDS])
        return next((index for index, field in fields if _is_sequence(field)), None)
    return None


def note_sequences(samples: Any) -> None:
    """Takes the samples as collate_fn gets them."""
    if not isinstance(samples, list) or not samples:
        return
    if (field := _sequence_field(samples[0])) is None:
        return
    for sample in samples:
        if type(sample) is type(samples[0]):
            values = sample[field]
            if field != "attention_mask":
                notes.fact("sequence length", len(values))
            else:
                notes.fact(
                    "sequence length", int(values.sum() if hasattr(values, "sum") else sum(values))
                )
