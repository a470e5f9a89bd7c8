"""Joins one field's samples into a batch."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch

_INT64 = range(-(2**63), 2**63)


class Several(list[Any]):
    """The images of one sample. Unlike a tuple of crops, they are not parts to join one by one."""


def is_numeric_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc"


def as_tensor(value: Any, dtype: torch.dtype | None = None) -> Any:
    """Of numbers, or of each entry of a mapping. Raises for anything else."""
    if isinstance(value, Mapping):
        return {key: as_tensor(each, dtype) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = np.require(value, value.dtype.newbyteorder("="), ("C", "W"))
    # torch would take an empty list for floats.
    if isinstance(value, list | tuple) and not value:
        return torch.empty(0, dtype=dtype or torch.int64)
    if dtype is None or dtype.is_floating_point or dtype.is_complex:
        return torch.as_tensor(value, dtype=dtype)
    exact = value if isinstance(value, torch.Tensor) else torch.as_tensor(np.asarray(value))
    tensor = exact.to(dtype)
    if tensor.tolist() != exact.tolist():
        raise ValueError(f"{dtype} does not hold it")
    return tensor


def _numbers(values: Sequence[Any]) -> torch.Tensor | None:
    """In the types that DataLoader gives."""
    kinds = set(map(type, values))
    if kinds == {bool}:
        return torch.tensor(values, dtype=torch.bool)
    if kinds == {int} and min(values) in _INT64 and max(values) in _INT64:
        return torch.tensor(values, dtype=torch.int64)
    if float in kinds and kinds <= {int, float}:
        return torch.tensor(values, dtype=torch.float64)
    return None


def stack_if_alike(values: Sequence[Any]) -> Any:
    """One tensor if they are tensors of one shape, and else a list."""
    if values and all(isinstance(v, torch.Tensor) and v.shape == values[0].shape for v in values):
        return torch.stack(list(values))
    return list(values)


def join_stored(values: Sequence[Any]) -> Any:
    """For values that no transform has touched. JSON stays as it is, in a list."""
    if (numbers := _numbers(values)) is not None:
        return numbers
    return stack_if_alike([as_tensor(v) if is_numeric_array(v) else v for v in values])


def _is_ids(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(item, int | np.integer) and not isinstance(item, bool) for item in value
    )


def join(values: Sequence[Any], kind: Literal["image", "text", "value"]) -> Any:
    """For what transforms have made. Mappings and tuples are joined part by part.

    So is an image's list of crops. Any other list belongs to its sample, whatever its length.
    """
    first = values[0]
    if all(isinstance(v, Mapping) and v.keys() == first.keys() for v in values):
        return {key: join([v[key] for v in values], kind) for key in first}
    if kind == "text" and all(map(_is_ids, values)):
        return stack_if_alike([torch.tensor(v, dtype=torch.int64) for v in values])
    if any(isinstance(v, Several) for v in values):
        return [stack_if_alike(v) if isinstance(v, Several) else v for v in values]
    of_parts = (tuple, list) if kind == "image" else tuple
    if all(isinstance(v, of_parts) and len(v) == len(first) > 0 for v in values):
        parts = [join(part, kind) for part in zip(*values, strict=True)]
        return type(first)(*parts) if hasattr(first, "_fields") else parts
    return join_stored(values)


def _padded(tensors: Sequence[torch.Tensor], value: float, length: int | None) -> torch.Tensor:
    # A sample with no images, or no tokens, says nothing of the others' rank and type.
    filled = [tensor for tensor in tensors if tensor.numel()] or [tensors[0]]
    if len({tensor.ndim for tensor in filled}) > 1:
        shapes = sorted({tuple(tensor.shape) for tensor in filled})[:4]
        raise ValueError(f"its samples differ in their number of dimensions: {shapes}")
    shape = [max(sizes) for sizes in zip(*(tensor.shape for tensor in filled), strict=True)]
    if length is not None and shape:
        shape[0] = length
    dtype = filled[0].dtype
    for other in {tensor.dtype for tensor in filled}:
        dtype = torch.promote_types(dtype, other)
    batch = torch.full((len(tensors), *shape), value, dtype=dtype)
    for row, tensor in enumerate(tensors):
        if tensor.numel():
            batch[row][tuple(slice(size) for size in tensor.shape)] = tensor
    return batch


def _pad_value(key: Any, first: Any, value: float) -> float:
    """A tokenizer's masks and type ids are padded with 0, and labels with what the loss ignores."""
    return -100 if key == "labels" != first else value if key == first else 0


def main_key(value: Mapping[Any, Any]) -> Any:
    """The entry of a tokenizer's result that holds the tokens."""
    return "input_ids" if "input_ids" in value else next(iter(value))


def length_of(value: Any) -> int:
    return len(value[main_key(value)] if isinstance(value, Mapping) else value)


def pad(values: Sequence[Any], value: float, length: int | None) -> tuple[Any, torch.Tensor]:
    """The batch, and each sample's length or, past one dimension, its shape."""
    if isinstance(values[0], Mapping):
        first = main_key(values[0])
        parts = {
            key: pad([each[key] for each in values], _pad_value(key, first, value), length)
            for key in values[0]
        }
        return {key: batch for key, (batch, _) in parts.items()}, parts[first][1]
    tensors = [
        (_padded(each, value, None) if each else torch.empty(0))
        if isinstance(each, Several)
        else as_tensor(each)
        for each in values
    ]
    batch = _padded(tensors, value, length)
    rank = batch.ndim - 1
    shapes = [tuple(each.shape) if each.ndim == rank else (0,) * rank for each in tensors]
    lengths = torch.tensor(shapes, dtype=torch.int64)
    return batch, lengths[:, 0] if rank == 1 else lengths


def pack(values: Sequence[Any], rows: Sequence[int], value: float, budget: int) -> Any:
    """Lays each row's sequences end to end. `rows` ascends from 0."""
    if isinstance(values[0], Mapping):
        first = main_key(values[0])
        return {
            key: pack([each[key] for each in values], rows, _pad_value(key, first, value), budget)
            for key in values[0]
        }
    pieces: list[list[torch.Tensor]] = [[] for _ in range(rows[-1] + 1)]
    for row, each in zip(rows, values, strict=True):
        pieces[row].append(as_tensor(each))
    return _padded([torch.cat(row) for row in pieces], value, budget)
