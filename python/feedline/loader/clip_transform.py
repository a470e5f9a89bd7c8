"""Applies a user's transform to one clip, with the draws that the transform itself would take."""

import functools
import random
from collections import deque
from typing import Any

import numpy as np
import torch

from feedline import _core
from feedline.loader import augment, framewise, geometry, pointwise, torch_match, transform
from feedline.loader.recipes.ending import TO_BYTES, TO_TENSOR, each_tile, plain_ending
from feedline.loader.recipes.names import Step
from feedline.loader.recipes.stages import view_of
from feedline.loader.recipes.tensor_steps import has_one_fill, resizes_first
from feedline.loader.transform import Prefix, Steps

_MOVERS = geometry.MOVERS | {name: augment.TRANSLATORS[name] for name in ("v1.Pad", "v2.Pad")}


def _translate(name: str, step: Any, plan: _core.Plan, fast: bool) -> _core.Plan | None:
    """A step of a uint8 tensor."""
    if name in _MOVERS:
        return _MOVERS[name](step, plan) if has_one_fill(step) else None
    if name in geometry.RESIZERS and (method := torch_match.method_of(name, step, fast)):
        return geometry.RESIZERS[name](step, plan, method)
    return plan if name in ("v2.Identity", "nn.Identity", "v2.RGB") else None


def _take_tensor_prefix(plan: _core.Plan, steps: Steps, fast: bool) -> Prefix:
    run = pointwise.Run(*TO_BYTES, 3)
    while steps:
        if transform.open_random_apply(steps):
            continue
        name, step = steps[0]
        if pointwise.settings_of(name, step) is None and run.keeps_samples():
            if (taken := _translate(name, step, plan, fast)) is None:
                if name[3:] == "RandomResizedCrop":
                    plan = transform.take_region(plan, steps)
                break
            steps.popleft()
        elif (taken := transform.take_behind(run, plan, steps)) is None:
            break
        plan = taken
    conversion = run.conversion()
    if conversion is None:
        steps.extendleft(("", step) for step in reversed(run.steps[1:]))
    return Prefix(plan, conversion or pointwise.Conversion())


def _with_tiles_converted(steps: list[tuple[str, Any]]) -> Steps:
    """As in the Loader, a ToTensor right behind Tiles applies to each tile."""
    joined: Steps = deque()
    for name, step in steps:
        if name in TO_TENSOR and joined and joined[-1][0] == "fl.Tiles":
            joined[-1] = "", each_tile(joined[-1][1], Step(name, step))
        else:
            joined.append((name, step))
    return joined


@functools.lru_cache(maxsize=64)
def _view(conversion: pointwise.Conversion | None, channels: int) -> tuple[_core.View, torch.dtype]:
    ending = None if conversion is None else plain_ending(conversion, channels)
    return view_of(0, [], ending), torch.uint8 if ending is None else ending.dtype


class DrawnClip:
    """Draws for the steps that are native. `finish` runs the others on what `view` gives."""

    def __init__(self, steps: list[tuple[str, Any]], size: tuple[int, int], fast: bool) -> None:
        for_pillow = framewise.pillow_steps(steps)
        self._framewise = for_pillow is not None
        if for_pillow is None:
            self._rest = deque(resizes_first(steps) if fast else steps)
        else:
            self._rest = _with_tiles_converted(for_pillow)
        take = transform.take_prefix if self._framewise else _take_tensor_prefix
        plan, self._conversion = take(_core.Plan(*size, 3), self._rest, fast)
        self.view, self.dtype = _view(self._conversion, plan.channels)
        self.drawing = self.view.draw(plan, 0)

    @property
    def wholly_native(self) -> bool:
        return not self._rest

    def finish(self, clip: torch.Tensor) -> Any:
        if self._framewise:
            return self._finish_each(clip) if self._rest else clip
        value: Any = clip
        if self._conversion is not None and self._conversion.tensor_type is not torch.Tensor:
            value = clip.as_subclass(self._conversion.tensor_type)
        for _, step in self._rest:
            value = step(value)
        return value

    def _finish_each(self, clip: torch.Tensor) -> Any:
        states = torch.get_rng_state(), random.getstate(), np.random.get_state()
        made: list[Any] = []
        for frame in framewise.frames_of(clip, self._conversion):
            if made:
                torch.set_rng_state(states[0])
                random.setstate(states[1])
                np.random.set_state(states[2])
            made.append(transform.apply_steps(self._rest.copy(), frame))
        return framewise.joined(made)
