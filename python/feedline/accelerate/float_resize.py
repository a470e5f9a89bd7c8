"""The engine's twin of torch's antialiased resize in single precision.

torch's bits depend on how its compiler arranged a sum, so nothing here is assumed. The weights are
read from torch, the arrangement is found by experiment, and each geometry is compared with torch
before the result is rounded, where any difference shows.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
import torch

from feedline import _core

# How many inputs each filter reaches on either side, where it does not shrink.
REACHES = {"bilinear": 1, "bicubic": 2}
# After the first product, a compiler takes whole groups of this many apart from their additions,
# and fuses the rest. So 1 fuses none, and the last fuses all.
_GROUPS = (4, 1, 8, 1 << 20)

# Height and width.
Size = tuple[int, int]


def noise(*shape: int) -> torch.Tensor:
    """Draws from no generator of the job's."""
    return torch.from_numpy(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))


def _by_torch(plane: torch.Tensor, size: Size, mode: str) -> torch.Tensor:
    batch = plane.to(torch.float32)[None, None]
    resized: torch.Tensor = torch.nn.functional.interpolate(batch, size, mode=mode, antialias=True)
    return resized[0, 0]


def _axis(inputs: int, outputs: int, mode: str, group: int) -> _core.FloatAxis:
    scale = np.float32(inputs) / np.float32(outputs)
    reach = np.float32(REACHES[mode]) * max(scale, np.float32(1))
    centres = (float(scale) * (np.arange(outputs) + 0.5)).astype(np.float32)
    firsts, ends = (
        (edges.astype(np.float64) + 0.5).astype(np.int64).clip(0, inputs)
        for edges in (centres - reach, centres + reach)
    )
    counts = ends - firsts
    # An output sees at most one tooth of each comb, and so gives that input's weight.
    period = int(counts.max())
    combs = np.arange(inputs) % period == np.arange(period)[:, None]
    seen = _by_torch(torch.from_numpy(combs), (period, outputs), mode).numpy()
    rows = np.take_along_axis(seen.T, (firsts[:, None] + np.arange(period)) % period, axis=1)
    weights = [row[:count] for row, count in zip(rows.tolist(), counts.tolist(), strict=True)]
    first_fused = 1 + (counts - 1) // group * group
    return _core.FloatAxis(inputs, firsts.tolist(), weights, first_fused.tolist())


@dataclass(frozen=True)
class Resizer:
    size: Size
    down: _core.FloatAxis
    across: _core.FloatAxis

    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        """From uint8 to float32, both with the channels first."""
        result = np.empty((len(image), *self.size), np.float32)
        _core.resample_to_floats(image.numpy(), self.across, self.down, result)
        return torch.from_numpy(result)


def _proven(source: Size, size: Size, mode: str, group: int) -> Resizer | None:
    down, across = (_axis(*sides, mode, group) for sides in zip(source, size, strict=True))
    resizer, image = Resizer(size, down, across), noise(1, *source)
    return resizer if torch.equal(resizer(image)[0], _by_torch(image[0], size, mode)) else None


@functools.cache
def _group() -> int | None:
    return next((each for each in _GROUPS if _proven((45, 130), (31, 17), "bicubic", each)), None)


@functools.lru_cache(maxsize=32)
def resizer_for(source: Size, size: Size, mode: str) -> Resizer | None:
    """None where the engine would differ from this build of torch."""
    group = _group()
    return None if group is None else _proven(source, size, mode, group)
