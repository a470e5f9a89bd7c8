"""Applies a user's transform: natively as far as it is known, and as Python for the rest."""

from collections import deque
from typing import Any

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


def _resizes_bytes(name: str, step: Any, run: pointwise.Run) -> bool:
    """Whether this is a random crop of a uint8 tensor, whose resize ignores the memory layout."""
    if name != "v2.RandomResizedCrop" or step.antialias is not True:
        return False
    conversion = run.conversion()
    return conversion is not None and conversion.table is None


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


def _to_tensor(canvas: Canvas | UndecodedCanvas, steps: Steps) -> Any:
    """Consumes a step of TO_TENSOR, and what can be fused behind it."""
    run = pointwise.Run(*steps.popleft(), canvas.plan.channels)
    while steps:
        name, step = steps[0]
        if _resizes_bytes(name, step, run) and (plan := geometry.random_region(step, canvas.plan)):
            # A tensor's resize is not Pillow's. It stays torch's, but only its region is decoded.
            canvas.plan = plan
            whole = {"top": 0, "left": 0, "height": plan.size[1], "width": plan.size[0]}
            finish = getattr(step, "_transform", None) or step.transform
            steps[0] = "", lambda tensor, finish=finish, whole=whole: finish(tensor, whole)
            break
        if _can_select_first(steps, canvas.plan):
            if (plan := geometry.TRANSLATORS[name](step, canvas.plan)) is None:
                break
            canvas.plan = plan
        elif not run.add(name, step):
            break
        steps.popleft()

    conversion = run.conversion()
    if conversion is None:
        return run.apply(canvas.to_image())
    # A later step's rounding may depend on the layout. Without one, dense CHW collates faster.
    return canvas.to_tensor(conversion, channels_last=conversion.channels_last and bool(steps))


def _run_natively(canvas: Canvas | UndecodedCanvas, steps: Steps) -> Any:
    """Consumes the leading steps that the engine knows, if any."""
    width, height = canvas.plan.size
    if max(width, height) > _LONGEST_SIDE or width * height > _MOST_PIXELS:
        return canvas.to_image()
    while steps:
        name, step = steps[0]
        if name in pointwise.TO_TENSOR:
            return _to_tensor(canvas, steps)
        if name in ("v1.RandomApply", "v2.RandomApply"):
            steps.popleft()
            if draws.applies(step.p, v2=name.startswith("v2")):
                inner = [each for child in step.transforms for each in recognise.flatten(child)]
                steps.extendleft(reversed(inner))
            continue
        translate = (_FAST if canvas.fast else _EXACT).get(name)
        plan = translate(step, canvas.plan) if translate else None
        if plan is None:
            break
        canvas.plan = plan
        steps.popleft()
    return canvas.to_image()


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
    while steps:
        if _repays_a_copy(value, steps[0][0]):
            first = steps[0]
            result = _run_natively(Canvas(value), steps)
            if not steps or steps[0] is not first:
                value = result
                continue
        value = steps.popleft()[1](value)
    return value
