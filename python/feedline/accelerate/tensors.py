"""Fuses torchvision's conversion to a tensor, and the pointwise steps behind it, into a render."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from feedline.accelerate.pillow import PillowHooks
from feedline.accelerate.renderer import Output, Renderer
from feedline.accelerate.stand_in import Pending
from feedline.hooks.patch import Function, replace
from feedline.loader import pointwise, recognise

# These pass a tensor on as it is, and only an image is fused.
_TO_TENSOR = pointwise.TO_TENSOR | {
    "timm.MaybeToTensor",
    "timm.MaybePILToTensor",
    "open_clip.MaybeToTensor",
}


def _same(a: torch.Tensor, b: torch.Tensor) -> bool:
    if type(a) is not type(b) or a.dtype != b.dtype or a.shape != b.shape:
        return False
    # As bytes, so that a NaN equals itself.
    first, second = (t.as_subclass(torch.Tensor).reshape(-1).view(torch.uint8) for t in (a, b))
    return first.numpy().tobytes() == second.numpy().tobytes()


class TensorHooks:
    def __init__(self, renderer: Renderer, pillow: PillowHooks) -> None:
        self._renderer = renderer
        self._pillow = pillow

    def install(self, functional: Any) -> None:
        replace(functional, "to_tensor", self._make_to_tensor)

    def fuse(self, value: Any, steps: Sequence[Any], index: int) -> tuple[Any, int] | None:
        """A Fuser for Compose."""
        if not isinstance(value, Image.Image):
            return None
        name = recognise.name_of(steps[index])
        if name not in _TO_TENSOR:
            return None
        pending = self._pillow.pending(value) or self._pillow.adopt(value)
        if pending is None:
            return None
        run = pointwise.Run(name, steps[index], pending.plan.channels)
        for step in steps[index + 1 :]:
            if not run.add(recognise.name_of(step), step):
                break
        tensor = self._render(pending, run)
        return None if tensor is None else (tensor, len(run.steps))

    def _make_to_tensor(self, original: Function) -> Function:
        def to_tensor(pic: Any) -> Any:
            pending = self._pillow.pending(pic) if isinstance(pic, Image.Image) else None
            if pending is not None:
                run = pointwise.Run("to_tensor", original, pending.plan.channels)
                if (tensor := self._render(pending, run)) is not None:
                    return tensor
            return original(pic)

        return to_tensor

    def _render(self, pending: Pending, run: pointwise.Run) -> torch.Tensor | None:
        conversion = run.conversion()
        if conversion is None:
            return None
        pending.used = True
        output = Output(
            "tensor",
            # The layout is the one that torchvision would give, since a script can see it.
            lambda source, plan, fast: conversion.render(
                source, plan, fast, conversion.channels_last
            ),
            run.apply,
            _same,
        )
        return self._renderer.render(pending.origin, pending.plan, output)
