"""Reads a transform's settings as the values that native ops take, and checks their ranges."""

import math
from numbers import Integral, Real
from typing import Any

from PIL import Image

from feedline import _core
from feedline.loader import pillow_match

# Within this, no step's result overflows.
LONGEST_SIDE = 1 << 15

_PAD_MODES = ("constant", "edge", "reflect", "symmetric")
_WARP_FILTERS = (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)

Colour = tuple[int, int, int]


class Unsupported(Exception):
    """This step has to run as Python. The message says why."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise Unsupported(f"the native version does not take {what}")


def require_match(operation: str) -> None:
    if not pillow_match.matches(operation):
        raise Unsupported("the installed Pillow computes it differently from Feedline")


def number(value: Any, least: float = -1e6, most: float = 1e6) -> float:
    require(isinstance(value, Real) and least <= float(value) <= most, f"the value {value!r}")
    return float(value)


def whole(value: Any, least: int = 1, most: int = LONGEST_SIDE) -> int:
    require(isinstance(value, Integral), f"the value {value!r}")
    return int(number(value, least, most))


def size(height_and_width: Any) -> _core.Size:
    height, width = height_and_width
    return _core.Size(whole(width), whole(height))


def interval(ends: Any, least: float = -1e6, most: float = 1e6) -> _core.Range:
    low, high = ends
    return _core.Range(number(low, least, most), number(high, low, most))


def ratios(ends: Any) -> _core.Range:
    return interval(ends, 1e-6)


def exactly(value: Any, least: float = -1e6, most: float = 1e6) -> _core.Amount:
    return _core.Amount.listed([number(value, least, most)])


def pillow_filter(mode: Any) -> Image.Resampling:
    """From Pillow's number, torchvision's InterpolationMode, or its name. Raises ValueError."""
    value = getattr(mode, "value", mode)
    if isinstance(value, str):
        value = getattr(Image.Resampling, value.removesuffix("-exact").upper(), value)
    return Image.Resampling(value)


def _filters(modes: Any) -> list[Image.Resampling]:
    return [pillow_filter(each) for each in (modes if isinstance(modes, list | tuple) else [modes])]


def resampling(modes: Any) -> _core.Resampling:
    order = pillow_match.pass_order()
    if order is None:
        raise Unsupported("the installed Pillow resizes differently from Feedline")
    return _core.Resampling(_filters(modes), order)


def sampling(modes: Any, fill: Colour) -> _core.Sampling:
    filters = _filters(modes)
    require(all(each in _WARP_FILTERS for each in filters), "this interpolation")
    require_match("affine")
    return _core.Sampling(filters, fill)


def colour(fill: Any) -> Colour:
    """As torchvision reads a fill for a Pillow image."""
    values = list(fill) if isinstance(fill, list | tuple) else [0 if fill is None else fill]
    require(len(values) in (1, 3), f"the fill {fill!r}")
    red, green, blue = (math.trunc(number(each, 0, 255)) for each in (values * 3)[:3])
    return red, green, blue


def fill_of(step: Any) -> Colour:
    by_type = getattr(step, "_fill", None)  # Only v2 has it.
    if by_type is None:
        return colour(step.fill)
    return colour(by_type[Image.Image if Image.Image in by_type else "others"])


def margins(padding: Any) -> list[int]:
    """Left, top, right and bottom, from one, two or four numbers."""
    sides = list(padding) if isinstance(padding, list | tuple) else [padding or 0]
    require(len(sides) in (1, 2, 4), f"the padding {padding!r}")
    return [whole(side, least=0) for side in (sides * 4)[:4]]


def border(step: Any, sides: list[int]) -> _core.Border:
    require_match("pad")
    mode = _PAD_MODES.index(step.padding_mode)
    return _core.Border(sides, mode, fill_of(step) if mode == 0 else (0, 0, 0))


BLACK = _core.Border([0, 0, 0, 0], 0, (0, 0, 0))
NOTHING = _core.Op.sequence([])

# The probe of the installed Pillow that each effect depends on. The others are look-ups.
_PROBES = {
    "brightness": "enhance",
    "contrast": "enhance",
    "saturation": "enhance",
    "sharpness": "enhance",
    "hue": "hue",
    "autocontrast": "autocontrast",
    "equalize": "equalize",
    "blur": "gaussian_blur",
}


def effect(name: str, amount: _core.Amount | None = None) -> _core.Op:
    require_match(_PROBES.get(name, "lookup"))
    return _core.Op.effect(name, amount or exactly(0))


def any_of(ops: list[_core.Op], count: int = 1) -> _core.Op:
    return _core.Op.pick(ops, [1.0] * len(ops), count, repeats=True)


def in_any_order(ops: list[_core.Op]) -> _core.Op:
    return _core.Op.pick(ops, [1.0] * len(ops), len(ops), repeats=False)
