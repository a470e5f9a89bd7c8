"""Translates RandomErasing, torchvision's and timm's."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from feedline._core import NOISE_LEVELS, Erasing, ErasingFill
from feedline.loader.recipes.settings import interval, number, ratios, require, whole


def raw_bytes(values: torch.Tensor) -> bytes:
    return values.as_subclass(torch.Tensor).contiguous().view(torch.uint8).numpy().tobytes()


@functools.cache
def _noise(dtype: torch.dtype) -> bytes:
    """Equally likely values of a standard normal number that is stored as `dtype`."""
    shares = (torch.arange(NOISE_LEVELS, dtype=torch.float64, device="cpu") + 0.5) / NOISE_LEVELS
    return raw_bytes(torch.special.ndtri(shares).float().to(dtype))


def _torchvision(step: Any, dtype: torch.dtype) -> Erasing:
    if step.value is None or isinstance(step.value, str):
        fill, palette = ErasingFill.NOISE, _noise(dtype)
    else:
        values = step.value if isinstance(step.value, list | tuple) else [step.value]
        require(len(values) in (1, 3), f"the value {step.value!r}")
        constants = torch.tensor([number(each) for each in values], device="cpu")
        fill, palette = ErasingFill.CONSTANT, raw_bytes(constants.to(dtype))
    return Erasing(number(step.p), interval(step.scale, 0), ratios(step.ratio), 1, 1, fill, palette)


def _timm(step: Any, dtype: torch.dtype) -> Erasing:
    if step.per_pixel or step.rand_color:
        require(dtype.is_floating_point, "noise for a tensor of integers")
        fill, palette = ErasingFill.NOISE if step.per_pixel else ErasingFill.COLOUR, _noise(dtype)
    else:
        fill, palette = ErasingFill.CONSTANT, bytes(dtype.itemsize)
    return Erasing(
        number(step.probability),
        interval((step.min_area, step.max_area), 0),
        ratios(sorted(map(math.exp, step.log_aspect_ratio))),
        whole(step.min_count, 0),
        whole(step.max_count, step.min_count),
        fill,
        palette,
    )


TRANSLATORS: dict[str, Callable[[Any, torch.dtype], Erasing]] = {
    "v1.RandomErasing": _torchvision,
    "v2.RandomErasing": _torchvision,
    "timm.RandomErasing": _timm,
}
