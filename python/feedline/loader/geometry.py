"""Translates torchvision's crops, resizes and flips into steps of a native plan.

A translator returns the longer plan, or None to leave the step to Python. It decides that before it
draws a random number. Attributes are read at each call, since training code changes them.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from PIL import Image

from feedline._core import PassOrder, Plan, Size, Weighting
from feedline.loader import draws, pillow_match

# Within this, no step's result is too large for a plan.
_LONGEST_SIDE = 1 << 15

_FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "nearest-exact": Image.Resampling.NEAREST,
    "box": Image.Resampling.BOX,
    "bilinear": Image.Resampling.BILINEAR,
    "hamming": Image.Resampling.HAMMING,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}


class Method(NamedTuple):
    """All that decides a resize's pixels, apart from the sizes."""

    filter: int
    order: PassOrder
    weighting: Weighting = Weighting.PILLOW

    def resize(self, plan: Plan, size: tuple[int, int]) -> Plan:
        return plan.resize(*size, self.filter, self.order, None, self.weighting)


def _is_side(value: Any) -> bool:
    return isinstance(value, int) and 0 < value <= _LONGEST_SIDE


def _width_and_height(size: Any) -> tuple[int, int] | None:
    """From torchvision's (height, width)."""
    if (
        isinstance(size, list | tuple)
        and len(size) == 2
        and _is_side(size[0])
        and _is_side(size[1])
    ):
        return size[1], size[0]
    return None


def _pillow_method(step: Any) -> Method | None:
    order, mode = pillow_match.pass_order(), step.interpolation
    # With antialias off torchvision warns, and the warning must not be lost.
    if getattr(step, "antialias", None) is False or order is None:
        return None
    resample = mode if isinstance(mode, int) else _FILTERS.get(getattr(mode, "_value_", mode))
    return (
        None if resample is None or resample not in _FILTERS.values() else Method(resample, order)
    )


def _fitted(size: tuple[int, int], shorter: Any, most: Any) -> tuple[int, int] | None:
    """`size` with its shorter side at `shorter` and its longer side at `most` or less."""
    short, long = sorted(size)
    if shorter is None and _is_side(most):
        short, long = int(most * short / long), most
    elif _is_side(shorter) and (most is None or (_is_side(most) and most > shorter)):
        short, long = shorter, int(shorter * long / short)
        if most is not None and long > most:
            short, long = int(most * short / long), most
    else:
        return None
    return _width_and_height((long, short) if size[0] <= size[1] else (short, long))


def _resize(step: Any, plan: Plan, method: Method) -> Plan | None:
    wanted = step.size
    if isinstance(wanted, list | tuple) and len(wanted) == 1:
        wanted = wanted[0]
    if wanted is None or isinstance(wanted, int):
        size = _fitted(plan.size, wanted, step.max_size)
    else:
        size = _width_and_height(wanted) if step.max_size is None else None
    return None if size is None else method.resize(plan, size)


def _resize_to_budget(step: Any, plan: Plan, method: Method) -> Plan | None:
    grid = step.rule().grid(Size(*plan.size))
    size = _width_and_height((grid.height * step.patch_size, grid.width * step.patch_size))
    return None if size is None else method.resize(plan, size)


def random_region(step: Any, plan: Plan) -> Plan | None:
    """The crop of a RandomResizedCrop, without its resize."""
    ratio = tuple(step.ratio)
    if min(ratio) >= 2 or max(ratio) <= 0.5:  # The central fallback could be empty.
        return None
    if "_log_ratio" in step.__dict__:
        log_ratio = step._log_ratio.tolist()
    else:
        log_ratio = draws.log_bounds(ratio, torch.get_default_dtype())
    return plan.crop(*draws.resized_crop_box(plan.size, step.scale, ratio, log_ratio))


def resize_alone(step: Any, region: Any) -> Any:
    """The resize of a RandomResizedCrop, as Python, for a tensor that is cropped already."""
    if finish := getattr(step, "_transform", None) or getattr(step, "transform", None):
        whole = {"top": 0, "left": 0, "height": region.shape[-2], "width": region.shape[-1]}
        return finish(region, whole)
    v1 = sys.modules["torchvision.transforms.functional"]
    return v1.resize(region, step.size, step.interpolation, antialias=step.antialias)


def _random_resized_crop(step: Any, plan: Plan, method: Method) -> Plan | None:
    size = _width_and_height(step.size)
    if size is None:
        return None
    cropped = random_region(step, plan)
    return None if cropped is None else method.resize(cropped, size)


def _center_crop(step: Any, plan: Plan) -> Plan | None:
    size = _width_and_height(step.size)
    if size is None:
        return None
    left, top = (
        round((have - want) / 2) if want <= have else -((want - have) // 2)
        for have, want in zip(plan.size, size, strict=True)
    )
    return plan.crop(left, top, left + size[0], top + size[1])


def _margins(step: Any, v2: bool) -> list[int] | None:
    """A RandomCrop's padding as left, top, right, bottom, if it is plain black."""
    padding = 0 if step.padding is None else step.padding
    if step.padding is not None or step.pad_if_needed:
        black = isinstance(step.fill, int | float) and step.fill == 0
        if not black or step.padding_mode != "constant":
            return None
    margins = [padding] if isinstance(padding, int) else list(padding)
    if len(margins) not in (1, 2, 4) or not all(m == 0 or _is_side(m) for m in margins):
        return None
    if v2 and len(margins) == 4:  # v2 stores left, right, top, bottom.
        margins[1], margins[2] = margins[2], margins[1]
    return margins * (4 // len(margins))


def _random_crop(step: Any, plan: Plan, v2: bool) -> Plan | None:
    size, margins = _width_and_height(step.size), _margins(step, v2)
    if size is None or margins is None:
        return None
    corner, slack = [], []
    for axis in (0, 1):
        spare = plan.size[axis] + margins[axis] + margins[axis + 2] - size[axis]
        if spare < 0 and not step.pad_if_needed:
            return None
        # What is lacking is added on both sides.
        corner.append(-margins[axis] + min(spare, 0))
        slack.append(abs(spare))
    for axis in (1, 0):
        # v1 also draws for an axis that has no room to move.
        if slack[axis] if v2 else any(slack):
            corner[axis] += draws.below(slack[axis] + 1)
    left, top = corner
    return plan.crop(left, top, left + size[0], top + size[1])


def _flip(step: Any, plan: Plan, method: Image.Transpose) -> Plan:
    return plan.transpose(method) if draws.happens(step.p) else plan


Translator = Callable[[Any, Plan], Plan | None]
Resizer = Callable[[Any, Plan, Method], Plan | None]


def _as_pillow(resizer: Resizer, step: Any, plan: Plan) -> Plan | None:
    method = _pillow_method(step)
    return None if method is None else resizer(step, plan, method)


RESIZERS: dict[str, Resizer] = {
    **dict.fromkeys(("v1.Resize", "v2.Resize"), _resize),
    **dict.fromkeys(("v1.RandomResizedCrop", "v2.RandomResizedCrop"), _random_resized_crop),
    "fl.PatchBudget": _resize_to_budget,
}
_IN_BOTH_VERSIONS: dict[str, Translator] = {
    "CenterCrop": _center_crop,
    "RandomHorizontalFlip": functools.partial(_flip, method=Image.Transpose.FLIP_LEFT_RIGHT),
    "RandomVerticalFlip": functools.partial(_flip, method=Image.Transpose.FLIP_TOP_BOTTOM),
}
# These move pixels and compute none, so they are the same for a Pillow image and a tensor.
MOVERS: dict[str, Translator] = {
    **{f"{v}.{name}": each for v in ("v1", "v2") for name, each in _IN_BOTH_VERSIONS.items()},
    "v1.RandomCrop": functools.partial(_random_crop, v2=False),
    "v2.RandomCrop": functools.partial(_random_crop, v2=True),
}
TRANSLATORS = MOVERS | {
    name: functools.partial(_as_pillow, resizer) for name, resizer in RESIZERS.items()
}


def only_selects(name: str, step: Any, plan: Plan) -> bool:
    """Whether a step just picks pixels, and so means the same on a tensor of any values."""
    if name.endswith("Flip"):
        return name in TRANSLATORS
    if name[3:] == "CenterCrop" or (name[3:] == "RandomCrop" and step.padding is None):
        size = _width_and_height(step.size)
        return size is not None and size[0] <= plan.size[0] and size[1] <= plan.size[1]
    return False
