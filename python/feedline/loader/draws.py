"""Takes from torch's generator exactly what torchvision's random transforms take."""

import functools
import math
from collections.abc import Sequence

import torch

Box = tuple[int, int, int, int]


def below(bound: int) -> int:
    return int(torch.randint(bound, ()))


def happens(probability: float) -> bool:
    # The comparison is torch's, so that it rounds the probability as torchvision's does.
    return bool(torch.rand(()) < probability)


def applies(probability: float, v2: bool) -> bool:
    """RandomApply's choice. The two versions differ when the draw equals the probability."""
    return happens(probability) if v2 else bool(torch.rand(()) <= probability)


def uniform(low: float, high: float) -> float:
    return torch.empty(()).uniform_(low, high).item()


@functools.lru_cache(maxsize=64)
def log_bounds(ratio: tuple[float, ...], default_dtype: torch.dtype) -> list[float]:
    """`default_dtype` only keys the cache."""
    return torch.tensor(ratio).log().tolist()


def resized_crop_box(
    size: tuple[int, int],
    scale: Sequence[float],
    ratio: Sequence[float],
    log_ratio: Sequence[float],
) -> Box:
    """RandomResizedCrop's choice: ten random tries, then the centre."""
    full_width, full_height = size
    draw = torch.empty(())
    for _ in range(10):
        area = full_width * full_height * draw.uniform_(scale[0], scale[1]).item()
        aspect = draw.uniform_(log_ratio[0], log_ratio[1]).exp_().item()
        width, height = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < width <= full_width and 0 < height <= full_height:
            top = below(full_height - height + 1)
            left = below(full_width - width + 1)
            break
    else:
        width, height = size
        if width / height < min(ratio):
            height = round(width / min(ratio))
        elif width / height > max(ratio):
            width = round(height * max(ratio))
        left, top = (full_width - width) // 2, (full_height - height) // 2
    return left, top, left + width, top + height
