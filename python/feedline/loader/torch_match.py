"""Finds out by experiment whether the engine equals torchvision's resize of a uint8 tensor.

That depends on the release and on the processor, since some resizes go through float32.
"""

import functools
import hashlib
import importlib
from typing import Any

import torch
from PIL import Image

from feedline import _core
from feedline.loader.geometry import Method

# By the name of torchvision's InterpolationMode. It has no others for a tensor.
_FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "nearest-exact": Image.Resampling.NEAREST,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}
# Shrinking and growing, with weights on ties, where the order of rounding shows.
_RESIZES = (((40, 30), (17, 19)), ((100, 9), (224, 20)), ((301, 14), (448, 3)))


def _method(mode: str, antialias: bool) -> Method:
    aliased = mode == "nearest" or (mode != "nearest-exact" and not antialias)
    weighting = _core.Weighting.TORCH_ALIASED if aliased else _core.Weighting.TORCH
    return Method(_FILTERS[mode], _core.PassOrder.HORIZONTAL_FIRST, weighting)


@functools.cache
def _matches(mode: str, antialias: bool, v2: bool) -> bool | None:
    """None if torchvision refuses."""
    package = importlib.import_module(f"torchvision.transforms{'.v2' if v2 else ''}")
    interpolation = package.InterpolationMode(mode)
    for (width, height), size in _RESIZES:
        noise = bytearray(hashlib.shake_128().digest(3 * width * height))
        frame = torch.frombuffer(noise, dtype=torch.uint8).view(1, height, width, 3)
        clip = frame.permute(0, 3, 1, 2).contiguous()
        try:
            theirs = package.functional.resize(clip, size[::-1], interpolation, None, antialias)
        except (NotImplementedError, RuntimeError, ValueError):
            return None
        source = _core.DecodedSource.copy_of(noise, width, height, 3)
        plan = _method(mode, antialias).resize(source.plan(), size)
        if _core.render_bytes(source, plan, False) != theirs[0].permute(1, 2, 0).numpy().tobytes():
            return False
    return True


def method_of(name: str, step: Any, fast: bool) -> Method | None:
    """How a step resizes a uint8 tensor. With `fast`, also where the engine only comes near."""
    if name == "fl.PatchBudget":
        mode, antialias = step.tensor_mode(), True
    else:
        mode = getattr(step.interpolation, "_value_", step.interpolation)
        antialias = bool(step.antialias)
        if isinstance(mode, int):
            mode = next((key for key, number in _FILTERS.items() if number == mode), None)
    if not isinstance(mode, str) or mode not in _FILTERS:
        return None
    matches = _matches(mode, antialias, not name.startswith("v1."))
    # On the border of two inputs, torch's nearest-exact rounds by the shape and the processor.
    exact = matches and mode != "nearest-exact"
    return _method(mode, antialias) if exact or (fast and matches is not None) else None
