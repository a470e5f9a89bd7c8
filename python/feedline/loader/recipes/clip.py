"""Compiles the transform of a clip: a native first stage for each frame, and Python behind it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from feedline import _core
from feedline.loader.recipes import names
from feedline.loader.recipes.compiler import Line
from feedline.loader.recipes.shapes import PatchBudget, Tiles
from feedline.loader.recipes.stages import view_of
from feedline.loader.seeded import seeded

# Takes a clip and the sample's key.
Finish = Callable[[torch.Tensor, int], Any]


@dataclass(frozen=True, slots=True)
class CompiledClip:
    """Settings are read once. Thread-safe."""

    # Drawn once for a clip, and rendered for each frame as planes.
    view: _core.View
    # Of what `view` gives.
    dtype: torch.dtype
    wholly_native: bool
    lines: list[Line]
    # The steps behind `view`, for the frames that it gave.
    finish: Finish
    # The whole transform, for uint8 TCHW frames whose view the engine declines.
    in_python: Finish
    # As in CompiledView. A budget counts the tokens of one frame.
    varies: bool = False
    budget: PatchBudget | Tiles | None = None
    before_budget: _core.Op | None = None


def _run(steps: list[Callable[[Any], Any]], clip: Any, key: int) -> Any:
    with seeded(key):
        for step in steps:
            clip = step(clip)
    return clip


def compile_clip(transform: Callable[[Any], Any] | None, fast: bool) -> CompiledClip:
    steps = [] if transform is None else names.flatten(transform)
    run = functools.partial(_run, [step.transform for step in steps])
    lines = [Line(step.label, False, names.why_unknown(step)) for step in steps]
    return CompiledClip(view_of(0, [], None), torch.uint8, not steps, lines, run, run)
