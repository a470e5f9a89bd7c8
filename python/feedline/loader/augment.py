"""Translates torchvision's changes of colour, its padding and its blur into steps of a native plan.

As in geometry.py, a translator decides whether it can serve before it draws a random number.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

from feedline._core import Enhancement, PadMode, Plan
from feedline.loader import draws, pillow_match
from feedline.loader.geometry import Translator

# Within this, the engine declines no factor, margin or sigma.
_LARGEST = 1 << 12
_JITTERS = (Enhancement.BRIGHTNESS, Enhancement.CONTRAST, Enhancement.COLOUR)
_PAD_MODES = {mode.name.lower(): mode for mode in PadMode}


def _is_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, int | float) and low <= value <= high


def _is_range(ends: Any, low: float, high: float) -> bool:
    return (
        isinstance(ends, list | tuple)
        and len(ends) == 2
        and _is_within(ends[0], low, high)
        and _is_within(ends[1], ends[0], high)
    )


def fill_of(step: Any, plan: Plan) -> list[int] | None:
    """A step's fill as three samples, unless it depends on the type or torchvision refuses it."""
    fills = step.__dict__.get("_fill", {"others": step.fill})
    if list(fills) != ["others"]:
        return None
    fill = 0 if fills["others"] is None else fills["others"]
    values = fill if isinstance(fill, list | tuple) else [fill]
    if len(values) not in (1, plan.channels) or not all(_is_within(v, 0, 255) for v in values):
        return None
    return [int(value) for value in values] * (3 // len(values))


def _color_jitter(step: Any, plan: Plan) -> Plan | None:
    ranges = (step.brightness, step.contrast, step.saturation, step.hue)
    if not all(ends is None or _is_range(ends, 0, _LARGEST) for ends in ranges[:3]):
        return None
    if step.hue is not None and not (
        _is_range(step.hue, -0.5, 0.5) and pillow_match.matches("hue")
    ):
        return None
    if not pillow_match.matches("enhance"):
        return None
    order = torch.randperm(4).tolist()
    factors = [None if ends is None else draws.uniform(*ends) for ends in ranges]
    for index in order:
        if (factor := factors[index]) is not None:
            plan = plan.shift_hue(factor) if index == 3 else plan.enhance(_JITTERS[index], factor)
    return plan


def _grayscale(step: Any, plan: Plan) -> Plan | None:
    channels = step.num_output_channels
    return plan.convert(1).convert(int(channels)) if channels in (1, 3) else None


def _random_grayscale(step: Any, plan: Plan) -> Plan:
    return plan.convert(1).convert(plan.channels) if draws.happens(step.p) else plan


def _pad(step: Any, plan: Plan) -> Plan | None:
    margins = step.padding if isinstance(step.padding, list | tuple) else [step.padding]
    fill, mode = fill_of(step, plan), _PAD_MODES.get(step.padding_mode)
    if fill is None or mode is None or len(margins) not in (1, 2, 4):
        return None
    if not all(isinstance(margin, int) and 0 <= margin <= _LARGEST for margin in margins):
        return None
    if max(plan.size) > 4 * _LARGEST or not pillow_match.matches("pad"):
        return None
    return plan.pad([*margins] * (4 // len(margins)), mode, fill)


def _solarize(step: Any, plan: Plan) -> Plan | None:
    return plan.solarize(step.threshold) if _is_within(step.threshold, 0, _LARGEST) else None


def _posterize(step: Any, plan: Plan) -> Plan | None:
    return plan.posterize(step.bits) if isinstance(step.bits, int) and 1 <= step.bits <= 8 else None


def _sharpen(step: Any, plan: Plan) -> Plan | None:
    factor = step.sharpness_factor
    return plan.enhance(Enhancement.SHARPNESS, factor) if _is_within(factor, 0, _LARGEST) else None


def _sometimes(
    step: Any, plan: Plan, op: str, change: Callable[[Any, Plan], Plan | None], v2: bool
) -> Plan | None:
    changed = change(step, plan) if pillow_match.matches(op) else None
    if changed is None:
        return None
    # v1 compares in double precision here.
    happens = draws.happens(step.p) if v2 else torch.rand(()).item() < step.p
    return changed if happens else plan


def _gaussian_blur(step: Any, plan: Plan) -> Plan | None:
    width, height = step.kernel_size
    for taps, side in zip((width, height), plan.size, strict=True):
        if not (isinstance(taps, int) and taps % 2 == 1 and 0 < taps < 2 * side):
            return None
    if not _is_range(step.sigma, 1 / _LARGEST, _LARGEST):
        return None
    sigma = draws.uniform(*step.sigma)
    return plan.kernel_blur(width, height, sigma, sigma)


_SOMETIMES: dict[str, tuple[str, Translator]] = {
    "RandomSolarize": ("lookup", _solarize),
    "RandomPosterize": ("lookup", _posterize),
    "RandomInvert": ("lookup", lambda step, plan: plan.invert()),
    "RandomAutocontrast": ("autocontrast", lambda step, plan: plan.autocontrast()),
    "RandomEqualize": ("equalize", lambda step, plan: plan.equalize()),
    "RandomAdjustSharpness": ("enhance", _sharpen),
}
_IN_BOTH_VERSIONS: dict[str, Translator] = {
    "ColorJitter": _color_jitter,
    "Grayscale": _grayscale,
    "RandomGrayscale": _random_grayscale,
    "Pad": _pad,
}
TRANSLATORS: dict[str, Translator] = {
    **{f"{v}.{name}": each for v in ("v1", "v2") for name, each in _IN_BOTH_VERSIONS.items()},
    **{
        f"{v}.{name}": functools.partial(_sometimes, op=op, change=change, v2=v == "v2")
        for v in ("v1", "v2")
        for name, (op, change) in _SOMETIMES.items()
    },
}
# For `fast` precision only.
APPROXIMATIONS: dict[str, Translator] = {f"{v}.GaussianBlur": _gaussian_blur for v in ("v1", "v2")}
