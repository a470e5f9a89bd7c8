"""Runs a device's work on pixels: as a Triton kernel on CUDA, and as plain torch elsewhere."""

import functools
from collections.abc import Sequence
from types import ModuleType

import torch

from feedline.loader.devices import twin
from feedline.loader.devices.trip import Trip
from feedline.loader.placement import why_no_triton


@functools.cache
def _implementation(device_type: str) -> ModuleType:
    if device_type != "cuda" or why_no_triton():
        return twin
    from feedline.loader.devices import kernels

    return kernels


def _bits(values: torch.Tensor) -> torch.Tensor:
    """Values are only moved, so one kernel serves all types of a size."""
    return values.view({1: torch.uint8, 2: torch.int16, 4: torch.int32}[values.element_size()])


def look_up(samples: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
    """`samples` is uint8 and ends in CHW, and `table` has 256 values for each channel."""
    out = torch.empty(samples.shape, dtype=table.dtype, device=samples.device)
    _implementation(out.device.type).look_up(samples.contiguous(), _bits(table), _bits(out))
    return out


def resample(
    jobs: torch.Tensor,
    buffers: Sequence[torch.Tensor],
    table: torch.Tensor,
    out: torch.Tensor,
    trip: Trip,
) -> None:
    """Crops, resizes, flips and looks up. Only `jobs` is on the host, and the buffers are dense."""
    if len(jobs):
        _implementation(out.device.type).resample(jobs, buffers, _bits(table), _bits(out), trip)
