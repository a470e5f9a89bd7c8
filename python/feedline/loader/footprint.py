"""About how much memory a value holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image

_DEEPEST = 6
_SMALL_OBJECT_BYTES = 32


def bytes_in(value: Any, depth: int = 0) -> int:
    if isinstance(value, torch.Tensor):
        return value.numel() * value.element_size()
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, str | bytes | bytearray):
        return len(value)
    if isinstance(value, Image.Image):
        return 4 * value.width * value.height
    if depth == _DEEPEST or isinstance(value, int | float) or callable(value):
        return _SMALL_OBJECT_BYTES
    if isinstance(value, Mapping):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        # An object may lead anywhere, so only what it holds itself is counted.
        parts, depth = list(getattr(value, "__dict__", {}).values()), max(depth, _DEEPEST - 2)
    if set(map(type, parts)) <= {int, float}:
        return _SMALL_OBJECT_BYTES * (1 + len(parts))
    return sum(bytes_in(part, depth + 1) for part in parts)
