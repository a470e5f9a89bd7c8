"""Resizes a worker's uint8 clips for torchvision's v1 functions, as qwen-vl-utils calls them.

torchvision makes floats of the whole clip and sums them one at a time, which can take as long as
decoding it. The engine sums whole vectors, and holds one frame of floats.
"""

import functools
from typing import Any

import torch

from feedline.accelerate import float_resize
from feedline.accelerate.float_resize import Resizer
from feedline.accelerate.renderer import Renderer
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import Function, replace

# A new geometry is proven on one plane, and a smaller clip would not repay that.
_LEAST_FRAMES = 4
_LEAST_SAMPLES = 1 << 21


def _layout_of(clip: Any) -> torch.memory_format | None:
    """None unless it is a plain uint8 RGB clip, or a crop of one, that is worth the engine."""
    plain = type(clip) is torch.Tensor and clip.is_cpu and clip.layout is torch.strided
    if not plain or clip.is_nested or clip.dtype != torch.uint8 or clip.ndim != 4:
        return None
    frames, channels, height, width = clip.shape
    if frames < _LEAST_FRAMES or channels != 3 or clip.numel() < _LEAST_SAMPLES:
        return None
    frame, channel, row, column = clip.stride()
    if min(height, width) > 1 and frame > channel > row > column == 1:
        return torch.contiguous_format
    if min(height, width) > 1 and frame > row > column == 3 and channel == 1:
        return torch.channels_last
    return None


def _resized(clip: torch.Tensor, resizer: Resizer, layout: torch.memory_format) -> torch.Tensor:
    shape = (*clip.shape[:2], *resizer.size)
    result = torch.empty(shape, dtype=torch.uint8, device="cpu", memory_format=layout)
    for frame, resized in zip(clip, result, strict=True):
        resized.copy_(resizer(frame).clamp_(0, 255).round_())
    return result


@functools.cache
def _ends_alike(original: Function, mode: str, layout: torch.memory_format) -> bool:
    """Whether this torchvision rounds the floats, and lays the result out, as `_resized` does."""
    clip = float_resize.noise(2, 3, 40, 60).contiguous(memory_format=layout)
    resizer = float_resize.resizer_for((40, 60), (50, 23), mode)
    if resizer is None:
        return False
    ours, theirs = _resized(clip, resizer, layout), original(clip, [50, 23], mode, True)
    return torch.equal(ours, theirs) and ours.stride() == theirs.stride()


def resize(
    original: Function, img: Any, size: Any, interpolation: Any = "bilinear", antialias: Any = True
) -> torch.Tensor | None:
    """Takes the arguments of `original`. None if that has to make the result."""
    layout = _layout_of(img)
    if layout is None or antialias is not True or interpolation not in float_resize.REACHES:
        return None
    if len(size) != 2 or not all(type(side) is int and side > 1 for side in size):
        return None
    if not _ends_alike(original, interpolation, layout):
        return None
    resizer = float_resize.resizer_for(tuple(img.shape[2:]), tuple(size), interpolation)
    return None if resizer is None else _resized(img, resizer, layout)


def install(functional_tensor: Any, renderer: Renderer) -> None:
    def make(original: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            # Outside a worker torch has threads to spare, and may be tracing a model.
            traced = torch.compiler.is_compiling() or torch._C._is_tracing()
            if not traced and torch.utils.data.get_worker_info() is not None and renderer.on:
                with stepping_aside("acceleration of resizing clips"):
                    if (result := resize(original, *args, **kwargs)) is not None:
                        return result
            return original(*args, **kwargs)

        # TorchScript compiles this in its place.
        call.__prepare_scriptable__ = lambda: original  # type: ignore[attr-defined]
        return call

    replace(functional_tensor, "resize", make)
