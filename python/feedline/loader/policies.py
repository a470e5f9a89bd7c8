"""Translates torchvision's RandAugment and TrivialAugmentWide into steps of a native plan.

The magnitudes and the matrices come from torchvision's own functions, so they round as its do.
"""

import functools
import math
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import torch

from feedline._core import Enhancement, Plan
from feedline.loader import augment, draws, pillow_match, recognise
from feedline.loader.geometry import Translator

_LONGEST_SIDE = 1 << 14
_MOST_CACHED = 64
_OPS = ("lookup", "enhance", "autocontrast", "equalize", "affine")
_FILTERS = {"nearest": 0, "bilinear": 2, "bicubic": 3, 0: 0, 2: 2, 3: 3}
_ENHANCEMENTS = {
    "Brightness": Enhancement.BRIGHTNESS,
    "Color": Enhancement.COLOUR,
    "Contrast": Enhancement.CONTRAST,
    "Sharpness": Enhancement.SHARPNESS,
}
_SLIDES = ("ShearX", "ShearY", "TranslateX", "TranslateY")
_OTHERS = ("Identity", "Rotate", "Posterize", "Solarize", "AutoContrast", "Equalize")
_NAMES = frozenset((*_ENHANCEMENTS, *_SLIDES, *_OTHERS))


@dataclass(frozen=True, slots=True)
class _Choice:
    name: str
    # Empty for an operation that has none.
    magnitudes: list[float]
    signed: bool


_cache: dict[Hashable, list[_Choice] | None] = {}


def _read_choices(
    step: Any, size: tuple[int, int], v2: bool, trivial: bool
) -> list[_Choice] | None:
    bins, (width, height) = step.num_magnitude_bins, size
    if v2:
        makers = step._AUGMENTATION_SPACE
        if not all(recognise.is_stock(make) for make, _ in makers.values()):
            return None
        space = {name: (make(bins, height, width), sign) for name, (make, sign) in makers.items()}
    else:
        space = step._augmentation_space(*((bins,) if trivial else (bins, (height, width))))
    if not space or not space.keys() <= _NAMES:
        return None
    choices = []
    for name, (levels, signed) in space.items():
        magnitudes = [] if levels is None or levels.ndim == 0 else levels.tolist()
        if v2 and name == "Solarize":
            magnitudes = [255.0 * fraction for fraction in magnitudes]
        choices.append(_Choice(name, magnitudes, signed))
    return choices


def _choices(step: Any, size: tuple[int, int], v2: bool, trivial: bool) -> list[_Choice] | None:
    makers = tuple(step._AUGMENTATION_SPACE.items()) if v2 else ()
    key = type(step), step.num_magnitude_bins, None if trivial else size, torch.get_default_dtype()
    try:
        return _cache[key, makers]
    except KeyError:
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        choices = _cache[key, makers] = _read_choices(step, size, v2, trivial)
        return choices
    except TypeError:  # The script has put a list among the operations.
        return None


def _slide_matrix(name: str, magnitude: float, size: tuple[int, int]) -> list[float]:
    centre, shift, shear = [0.0, 0.0], [0, 0], [0.0, 0.0]
    axis = "XY".index(name[-1])
    if name.startswith("Shear"):
        shear[axis] = math.degrees(math.atan(magnitude))
    else:
        centre, shift[axis] = [size[0] / 2, size[1] / 2], int(magnitude)
    functional = sys.modules["torchvision.transforms.functional"]
    matrix: list[float] = functional._get_inverse_affine_matrix(centre, 0.0, shift, 1.0, shear)
    return matrix


def _then(plan: Plan, name: str, magnitude: float, resample: int, fill: list[int]) -> Plan:
    if name in _SLIDES:
        return plan.affine(*plan.size, _slide_matrix(name, magnitude, plan.size), resample, fill)
    if name in _ENHANCEMENTS:
        return plan.enhance(_ENHANCEMENTS[name], 1.0 + magnitude)
    match name:
        case "Rotate":
            return plan.rotate(magnitude, resample, fill)
        case "Posterize":
            return plan.posterize(int(magnitude))
        case "Solarize":
            return plan.solarize(magnitude)
        case "AutoContrast":
            return plan.autocontrast()
        case "Equalize":
            return plan.equalize()
    return plan


def _policy(step: Any, plan: Plan, v2: bool, trivial: bool) -> Plan | None:
    resample = _FILTERS.get(getattr(step.interpolation, "_value_", step.interpolation))
    fill, bins = augment.fill_of(step, plan), step.num_magnitude_bins
    if resample is None or fill is None or max(plan.size) > _LONGEST_SIDE:
        return None
    if not v2 and isinstance(step.interpolation, str):  # v1 refuses a name.
        return None
    if not isinstance(bins, int) or bins < 2 or not all(map(pillow_match.matches, _OPS)):
        return None
    if not trivial and not (isinstance(step.magnitude, int) and 0 <= step.magnitude < bins):
        return None
    if (choices := _choices(step, plan.size, v2, trivial)) is None:
        return None
    for _ in range(1 if trivial else step.num_ops):
        choice, magnitude = choices[draws.below(len(choices))], 0.0
        if choice.magnitudes:
            magnitude = choice.magnitudes[draws.below(bins) if trivial else step.magnitude]
            if choice.signed and (torch.rand(()) <= 0.5 if v2 else draws.below(2)):
                magnitude = -magnitude
        plan = _then(plan, choice.name, magnitude, resample, fill)
    return plan


TRANSLATORS: dict[str, Translator] = {
    f"{v}.{name}": functools.partial(_policy, v2=v == "v2", trivial=name != "RandAugment")
    for v in ("v1", "v2")
    for name in ("RandAugment", "TrivialAugmentWide")
}
