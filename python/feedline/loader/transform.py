"""Applies a user's transform: natively as far as it is known, and as Python for the rest."""

import functools
from collections import deque
from typing import Any, NamedTuple

from PIL import Image

from feedline._core import Plan
from feedline.loader import augment, draws, geometry, pointwise, policies, recognise
from feedline.loader.canvas import Canvas, UndecodedCanvas
from feedline.loader.pillow_bridge import CHANNELS

Steps = deque[tuple[str, Any]]

_LONGEST_SIDE = 1 << 24
_MOST_PIXELS = 1 << 30
_EXACT = geometry.TRANSLATORS | augment.TRANSLATORS | policies.TRANSLATORS
_FAST = _EXACT | augment.APPROXIMATIONS
_COSTLY = ("Resize", "RandomResizedCrop", "ColorJitter", "RandAugment", "TrivialAugmentWide")


class Prefix(NamedTuple):
    """What the engine does of a transform, with its random numbers drawn."""

    plan: Plan
    # None if the next step gets a Pillow image.
    conversion: pointwise.Conversion | None


def _resizes_bytes(name: str, step: Any, run: pointwise.Run) -> bool:
    """Whether this is a random crop of a uint8 tensor, whose resize ignores the memory layout."""
    return name == "v2.RandomResizedCrop" and step.antialias is True and run.keeps_samples()


def _can_select_first(steps: Steps, plan: Plan) -> bool:
    """Whether the next step is a flip or crop of a tensor that can be done to the pixels.

    torchvision's crop gives a strided view, on which a later step may round differently than on a
    dense tensor. So a crop moves only if nothing but such steps and pointwise ones follow.
    """
    if not geometry.only_selects(*steps[0], plan):
        return False
    return steps[0][0].endswith("Flip") or all(
        geometry.only_selects(name, step, plan) or pointwise.settings_of(name, step) is not None
        for name, step in steps
    )


def take_behind(run: pointwise.Run, plan: Plan, steps: Steps) -> Plan | None:
    """Consumes the next step if it can be fused with `run`, whatever values that gives."""
    name, step = steps[0]
    if _can_select_first(steps, plan):
        taken = geometry.MOVERS[name](step, plan)
    else:
        taken = plan if run.add(name, step) else None
    if taken is not None:
        steps.popleft()
    return taken


def take_region(plan: Plan, steps: Steps) -> Plan:
    """Of a RandomResizedCrop whose resize stays torch's, so that only its region is decoded."""
    step = steps[0][1]
    if (region := geometry.random_region(step, plan)) is None:
        return plan
    steps[0] = "", functools.partial(geometry.resize_alone, step)
    return region


def open_random_apply(steps: Steps) -> bool:
    """Replaces a RandomApply that comes next with the steps that it chooses."""
    name, step = steps[0]
    if name not in ("v1.RandomApply", "v2.RandomApply"):
        return False
    steps.popleft()
    if draws.applies(step.p, v2=name.startswith("v2")):
        inner = [each for child in step.transforms for each in recognise.flatten(child)]
        steps.extendleft(reversed(inner))
    return True


def _to_tensor(plan: Plan, steps: Steps) -> Prefix:
    """Consumes a step of TO_TENSOR, and what can be fused behind it."""
    run = pointwise.Run(*steps.popleft(), plan.channels)
    while steps:
        if _resizes_bytes(*steps[0], run):
            plan = take_region(plan, steps)
            break
        if (taken := take_behind(run, plan, steps)) is None:
            break
        plan = taken

    conversion = run.conversion()
    if conversion is None:
        steps.appendleft(("", run.apply))
    return Prefix(plan, conversion)


def take_prefix(plan: Plan, steps: Steps, fast: bool) -> Prefix:
    """Consumes the leading steps of a Pillow image that the engine knows, if any."""
    width, height = plan.size
    if max(width, height) > _LONGEST_SIDE or width * height > _MOST_PIXELS:
        return Prefix(plan, None)
    while steps:
        name, step = steps[0]
        if name in pointwise.TO_TENSOR:
            return _to_tensor(plan, steps)
        if open_random_apply(steps):
            continue
        translate = (_FAST if fast else _EXACT).get(name)
        if translate is None or (taken := translate(step, plan)) is None:
            break
        plan = taken
        steps.popleft()
    return Prefix(plan, None)


def _run_natively(canvas: Canvas | UndecodedCanvas, steps: Steps) -> Any:
    canvas.plan, conversion = take_prefix(canvas.plan, steps, canvas.fast)
    if conversion is None:
        return canvas.to_image()
    # A later step's rounding may depend on the layout. Without one, dense CHW collates faster.
    return canvas.to_tensor(conversion, channels_last=conversion.channels_last and bool(steps))


def _repays_a_copy(value: Any, name: str) -> bool:
    """Whether to move an image that Python has made back into the engine for this step."""
    return (
        (name in pointwise.TO_TENSOR or name[3:] in _COSTLY)
        and type(value) is Image.Image
        and value.mode in CHANNELS
        and min(value.size) > 0
    )


def apply(transform: Any, value: UndecodedCanvas | Image.Image) -> Any:
    """What `transform` returns for the image."""
    steps = deque(recognise.flatten(transform))
    if isinstance(value, UndecodedCanvas):
        value = _run_natively(value, steps)
    return apply_steps(steps, value)


def apply_steps(steps: Steps, value: Any) -> Any:
    """Consumes all of them."""
    while steps:
        if _repays_a_copy(value, steps[0][0]):
            first = steps[0]
            result = _run_natively(Canvas(value), steps)
            if not steps or steps[0] is not first:
                value = result
                continue
        value = steps.popleft()[1](value)
    return value
