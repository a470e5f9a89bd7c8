"""Cuts one view's transform into native stages and Python steps."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline import _core
from feedline.loader.geometry import resize_alone
from feedline.loader.recipes import ending as endings
from feedline.loader.recipes import names, vision_steps
from feedline.loader.recipes.ending import TO_BYTES, TO_TENSOR, Ending
from feedline.loader.recipes.names import Step
from feedline.loader.recipes.settings import Unsupported
from feedline.loader.recipes.shapes import PatchBudget, Tiles
from feedline.loader.recipes.stages import NativeStage, view_of
from feedline.loader.recipes.translate import reading_settings, translate

# Pillow does these in less time than a copy to the engine and back takes.
_CHEAP = ("Flip", ".CenterCrop", ".RandomCrop", ".Pad", "Grayscale", "RGB", "Identity")


class Line(NamedTuple):
    step: str
    native: bool
    # Why it runs as Python.
    reason: str = ""


@dataclass(frozen=True, slots=True)
class CompiledView:
    # It starts from the file, and may hold no step.
    first: NativeStage
    rest: list[NativeStage | Callable[[Any], Any]]
    lines: list[Line]
    steps: list[Step]
    varies: bool
    budget: PatchBudget | Tiles | None
    # All that is done to the image before the budget. None if Python has a part in that.
    before_budget: _core.Op | None

    @property
    def wholly_native(self) -> bool:
        return self.first.ending is not None and not self.first.hands_on


def _region_of_bytes(ending: Ending, step: Step) -> _core.Op | None:
    """The crop of a RandomResizedCrop of a uint8 tensor, whose resize ignores the layout."""
    plain = ending.keeps_samples and not ending.erasings and ending.tiling is None
    if step.name != "v2.RandomResizedCrop" or step.transform.antialias is not True or not plain:
        return None
    try:
        with reading_settings():
            return vision_steps.random_region(step.transform)
    except Unsupported:
        return None


class _Compiler:
    def __init__(self, steps: list[Step], fast: bool) -> None:
        self._steps = steps
        self._fast = fast
        self.stages: list[NativeStage | Callable[[Any], Any]] = []
        self.lines: list[Line] = []
        # The ops that come before any Python step.
        self.leading: list[_core.Op] = []
        self._streams = 0

    def compile(self) -> None:
        while self._steps or not self.stages:
            taken, ops, reason = self._take_ops()
            if self._steps and self._steps[0].name in TO_TENSOR | {"fl.Tiles"}:
                self._end(taken, ops)
                return
            self._add_image_stage(taken, ops)
            if self._steps:
                self._add_python(self._steps.pop(0), reason)

    def _take_ops(self) -> tuple[list[Step], list[_core.Op], str]:
        """The next steps that translate, and why the one behind them does not."""
        taken, ops, reason = [], [], ""
        try:
            while self._steps:
                ops.append(translate(self._steps[0], self._fast))
                taken.append(self._steps.pop(0))
        except Unsupported as error:
            reason = str(error)
            if endings.needs_tensor(self._steps[0]):
                reason = (
                    "it can be fused only with a ToTensor or the like, and none comes before it"
                )
        if not self.stages:
            self.leading = ops
        return taken, ops, reason

    def _add_python(self, step: Step, reason: str) -> None:
        self.stages.append(step.transform)
        self.lines.append(Line(step.label, False, reason))

    def _view(self, ops: list[_core.Op], ending: Ending | None) -> _core.View:
        view = view_of(self._streams, ops, ending)
        self._streams += len(ops)
        return view

    def _add_image_stage(self, steps: list[Step], ops: list[_core.Op]) -> None:
        if self.stages and all(step.name.endswith(_CHEAP) for step in steps):
            for step in steps:
                self._add_python(step, "behind a Python step, Pillow does it sooner than a copy")
            return
        as_python = endings.chained([step.transform for step in steps])
        self.stages.append(NativeStage(self._view(ops, None), None, as_python))
        self.lines += [Line(step.label, True) for step in steps]

    def _end(self, steps: list[Step], ops: list[_core.Op]) -> None:
        """Takes all that is left. The first of it makes a tensor."""
        maker, *behind = self._steps
        tiles = maker.transform if maker.name == "fl.Tiles" else None
        first, shown = maker, [maker]
        if tiles is not None:
            first = behind.pop(0) if behind and behind[0].name in TO_TENSOR else TO_BYTES
            shown += [first] if first is not TO_BYTES else []
            if any(step.name in TO_TENSOR - {"v2.ToImage"} for step in behind):
                raise ValueError(
                    "Tiles makes a tensor, so steps for a Pillow image have to come before it, and "
                    "a ToTensor right behind it."
                )
        make_tensor = endings.each_tile(tiles, first) if tiles else maker.transform

        channels = _core.Op.sequence(ops).outline(None, None if self.stages else 3)[1]
        ending, count, reason = endings.longest_ending([first, *behind], tiles, channels)
        if ending is None:
            self._add_image_stage(steps, ops)
            self.stages.append(make_tensor)
            self.lines += [Line(step.label, False, reason) for step in shown]
            reason = ""
        else:
            fused, behind = behind[: count - 1], behind[count - 1 :]
            self.lines += [Line(step.label, True) for step in (*steps, *shown, *fused)]
            calls = [*(s.transform for s in steps), make_tensor, *(s.transform for s in fused)]
            ops, hands_on, finish = ops + ending.ops, bool(behind), None
            if behind and (region := _region_of_bytes(ending, behind[0])):
                step = behind.pop(0)
                ops.append(region)
                calls.append(step.transform)
                finish = functools.partial(resize_alone, step.transform)
                self.lines.append(Line(step.label, False, reason))
                reason = ""
            view = self._view(ops, ending)
            self.stages.append(NativeStage(view, ending, endings.chained(calls), hands_on, finish))
        for step in behind:
            self._add_python(step, reason or endings.why_on_tensor(step, maker))
            reason = ""


def holds_budget(transform: Any) -> bool:
    """At any depth, such as in a RandomChoice."""
    return any(
        isinstance(step, PatchBudget | Tiles)
        or (name and any(map(holds_budget, getattr(step, "transforms", ()))))
        for name, step in names.flatten(transform)
    )


def budget_of(
    steps: list[Step], leading: list[_core.Op]
) -> tuple[PatchBudget | Tiles | None, _core.Op | None]:
    """The last budget and what comes before it. `leading` has an op for each of the first steps."""
    budget = before = None
    for index, step in enumerate(steps):
        if isinstance(step.transform, PatchBudget | Tiles):
            budget = step.transform
            known = index <= len(leading) and step.name
            before = _core.Op.sequence(leading[:index]) if known else None
    return budget, before


def check_callable(steps: list[Step]) -> None:
    for step in steps:
        if not callable(step.transform):
            raise TypeError(
                f"a transform must be callable, and {step.transform!r} is not. "
                "Put several steps in a Compose."
            )


def compile_view(transform: Callable[[Any], Any] | None, fast: bool) -> CompiledView:
    steps = [TO_BYTES] if transform is None else names.flatten(transform)
    if steps:
        steps[:1] = names.spelled_out(steps[0])
    return compile_steps(steps, fast)


def compile_steps(steps: list[Step], fast: bool) -> CompiledView:
    check_callable(steps)
    if steps and steps[-1].name == "timm.ToNumpy":  # A batch is a tensor either way.
        steps[-1] = TO_BYTES
    compiler = _Compiler(list(steps), fast)
    compiler.compile()
    first, *rest = compiler.stages
    assert isinstance(first, NativeStage)
    varies = any(holds_budget(step.transform) for step in steps)
    return CompiledView(
        first, rest, compiler.lines, steps, varies, *budget_of(steps, compiler.leading)
    )
