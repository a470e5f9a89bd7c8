"""Compiles the transform of a clip: a native first stage for each frame, and Python behind it."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from feedline import _core
from feedline.loader import framewise, pointwise
from feedline.loader.geometry import resize_alone
from feedline.loader.recipes import compiler, names, vision_steps
from feedline.loader.recipes.compiler import CompiledView, Line
from feedline.loader.recipes.ending import TO_BYTES, Ending, chained, longest_ending, needs_tensor
from feedline.loader.recipes.names import Step
from feedline.loader.recipes.program import finish_view
from feedline.loader.recipes.settings import NOTHING, Unsupported
from feedline.loader.recipes.shapes import PatchBudget, Tiles
from feedline.loader.recipes.stages import view_of
from feedline.loader.recipes.tensor_steps import resizes_first, translate_on_bytes, why_python
from feedline.loader.recipes.translate import is_known, reading_settings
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
    ending: Ending | None
    wholly_native: bool
    lines: list[Line]
    steps: list[Step]
    # The steps behind `view`, for the frames that it gave.
    finish: Finish
    # The whole transform, for uint8 TCHW frames whose view the engine declines.
    in_python: Finish
    # As in CompiledView. A budget counts the tokens of one frame.
    varies: bool
    budget: PatchBudget | Tiles | None
    before_budget: _core.Op | None


def _finish_frames(compiled: CompiledView, clip: torch.Tensor, key: int) -> Any:
    if compiled.wholly_native:
        return clip
    first = compiled.first
    conversion = first.ending.conversions[clip.shape[-3]] if first.ending else None
    frames = framewise.frames_of(clip, conversion)
    if first.finish is not None:
        frames = map(first.finish, frames)
    return framewise.joined([finish_view(compiled, (frame, None), key) for frame in frames])


def _frames_in_python(compiled: CompiledView, clip: torch.Tensor, key: int) -> Any:
    starts = ((frame, compiled.first.as_python) for frame in framewise.frames_of(clip, None))
    return framewise.joined([finish_view(compiled, start, key) for start in starts])


def _compile_for_pillow(steps: list[Step], fast: bool) -> CompiledClip:
    compiled = compiler.compile_steps(steps, fast)
    ending = compiled.first.ending
    return CompiledClip(
        compiled.first.view,
        ending.dtype if ending else torch.uint8,
        ending,
        compiled.wholly_native,
        compiled.lines,
        compiled.steps,
        functools.partial(_finish_frames, compiled),
        functools.partial(_frames_in_python, compiled),
        compiled.varies,
        compiled.budget,
        compiled.before_budget,
    )


def _run(calls: list[Callable[[Any], Any]], kind: type[torch.Tensor], clip: Any, key: int) -> Any:
    if not calls:
        return clip
    with seeded(key):
        return chained(calls)(clip if kind is torch.Tensor else clip.as_subclass(kind))


def _take_on_bytes(steps: list[Step], fast: bool) -> tuple[list[_core.Op], list[Step], str]:
    """An op for each leading step of uint8 samples, the pointwise ones, and why no more follow."""
    run = pointwise.Run(*TO_BYTES, 3)
    ops: list[_core.Op] = []
    neutral: list[Step] = []
    for step in steps:
        if run.add(*step):
            if not run.keeps_samples():
                break
            ops.append(NOTHING)
            neutral.append(step)
            continue
        try:
            ops.append(translate_on_bytes(step, fast))
        except Unsupported as error:
            return ops, neutral, "" if needs_tensor(step) else str(error)
    return ops, neutral, ""


def _why_behind(step: Step, fast: bool) -> str:
    """For a step that follows a Python step, or a change of the values."""
    if step.name == "timm.RandomErasing":
        return "it draws for each frame"
    if needs_tensor(step):
        return "it follows a step that it cannot be fused with"
    with contextlib.suppress(Unsupported):
        if is_known(step) and translate_on_bytes(step, fast):
            return "it is native only ahead of Python steps and of the change to floats"
    return why_python(step)


def _compile_for_tensor(steps: list[Step], fast: bool) -> CompiledClip:
    compiler.check_callable(steps)
    ops, neutral, reason = _take_on_bytes(steps, fast)
    budget = compiler.budget_of(steps, ops)
    behind = steps[len(ops) :]
    # timm's erasing takes the frames for a batch, and draws for each.
    fusible = itertools.takewhile(lambda s: not reason and s.name != "timm.RandomErasing", behind)
    ending, count, _ = longest_ending([TO_BYTES, *neutral, *fusible], None, 3)
    assert ending is not None
    behind = behind[count - 1 - len(neutral) :]

    lines = [Line(step.label, True) for step in steps[: len(steps) - len(behind)]]
    calls = [step.transform for step in behind]
    if reason and behind[0].name[3:] == "RandomResizedCrop":
        with contextlib.suppress(Unsupported), reading_settings():
            ops.append(vision_steps.random_region(behind[0].transform))
            calls[0] = functools.partial(resize_alone, behind[0].transform)
    for step in behind:
        lines.append(Line(step.label, False, reason or _why_behind(step, fast)))
        reason = ""
    return CompiledClip(
        view_of(0, ops + ending.ops, ending),
        ending.dtype,
        ending,
        not behind,
        lines,
        steps,
        functools.partial(_run, calls, ending.conversions[3].tensor_type),
        functools.partial(_run, [step.transform for step in steps], torch.Tensor),
        any(compiler.holds_budget(step.transform) for step in steps),
        *budget,
    )


def compile_clip(transform: Callable[[Any], Any] | None, fast: bool) -> CompiledClip:
    steps = [] if transform is None else names.flatten(transform)
    for_pillow = framewise.pillow_steps(steps)
    if for_pillow is None:
        return _compile_for_tensor(resizes_first(steps) if fast else steps, fast)
    return _compile_for_pillow(for_pillow, fast)
