"""Records a call of a method of an image, or a function of one, as a step of a plan.

Each takes the call's own arguments. None, or any error, sends the call to Pillow, which then does
or raises what it always has.
"""

import numbers
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PIL import Image, ImageFilter

from feedline._core import Affine, PadMode, Plan
from feedline.accelerate.stand_in import pending_of
from feedline.loader import pillow_match
from feedline.loader.pillow_bridge import CHANNELS


def _has(count: int, values: Any) -> bool:
    # Looking into an iterator would use it up.
    return isinstance(values, tuple | list) and len(values) == count


def real(value: Any) -> float:
    """Unlike float(), refuses text."""
    if not isinstance(value, numbers.Real):
        raise TypeError("not a number")
    return float(value)


def _colour(image: Image.Image, colour: Any) -> tuple[int, ...]:
    """Pillow reads it, in any of its notations."""
    return tuple(Image.new(image.mode, (1, 1), 0 if colour is None else colour).tobytes() * 3)[:3]


def _copy(image: Image.Image, plan: Plan) -> Plan:
    return plan


def _convert(image: Image.Image, plan: Plan, mode: Any = None) -> Plan | None:
    if mode is None or mode == image.mode:
        return plan
    if mode not in CHANNELS or "transparency" in image.info:
        return None
    return plan.convert(CHANNELS[mode])


def _crop(image: Image.Image, plan: Plan, box: Any = None) -> Plan | None:
    if box is None:
        return plan
    if not _has(4, box):
        return None
    cropped = plan.crop(*[round(side) for side in box])
    width, height = cropped.size
    # Past this limit Pillow warns or raises.
    limit = Image.MAX_IMAGE_PIXELS
    return cropped if limit is None or width * height <= limit else None


def _resize(
    image: Image.Image,
    plan: Plan,
    size: Any,
    resample: Any = None,
    box: Any = None,
    reducing_gap: Any = None,
) -> Plan | None:
    order = pillow_match.pass_order()
    if order is None or reducing_gap is not None or not _has(2, size):
        return None
    if box is not None and not _has(4, box):
        return None
    resample = Image.Resampling.BICUBIC if resample is None else operator.index(resample)
    return plan.resize(operator.index(size[0]), operator.index(size[1]), resample, order, box)


def _transpose(image: Image.Image, plan: Plan, method: Any) -> Plan:
    return plan.transpose(operator.index(method))


def _point(image: Image.Image, plan: Plan, lut: Any, mode: Any = None) -> Plan | None:
    if mode is None and _has(256 * plan.channels, lut) and pillow_match.matches("lookup"):
        return plan.lookup(bytes(lut))
    return None


def _transform(
    image: Image.Image,
    plan: Plan,
    size: Any,
    method: Any,
    data: Any = None,
    resample: Any = 0,
    fill: Any = 1,
    fillcolor: Any = None,
) -> Plan | None:
    if operator.index(method) != Image.Transform.AFFINE or not (_has(2, size) and _has(6, data)):
        return None
    # Pillow copies a file's info before it loads the file, which in some formats adds to it.
    if type(image) is not Image.Image and pending_of(image) is None:
        return None
    if not pillow_match.matches("affine"):
        return None
    width, height = map(operator.index, size)
    matrix = [real(value) for value in data]
    return plan.affine(width, height, matrix, operator.index(resample), _colour(image, fillcolor))


def _filter(image: Image.Image, plan: Plan, filter: Any) -> Plan | None:
    if type(filter) is not ImageFilter.GaussianBlur or "filter" in vars(filter):
        return None
    if not isinstance(filter.radius, int | float) or not pillow_match.matches("gaussian_blur"):
        return None
    return plan.gaussian_blur(filter.radius)


def _autocontrast(image: Image.Image, plan: Plan) -> Plan | None:
    return plan.autocontrast() if pillow_match.matches("autocontrast") else None


def _equalize(image: Image.Image, plan: Plan) -> Plan | None:
    return plan.equalize() if pillow_match.matches("equalize") else None


def _expand(image: Image.Image, plan: Plan, border: Any = 0, fill: Any = 0) -> Plan | None:
    if not pillow_match.matches("pad"):
        return None
    sides = border if isinstance(border, tuple) else (border, border)
    margins = [operator.index(side) for side in (sides * 2 if len(sides) == 2 else sides)]
    return plan.pad(margins, PadMode.CONSTANT, _colour(image, fill))


def _adjust_hue(image: Image.Image, plan: Plan, hue_factor: Any) -> Plan | None:
    # A gray image is returned itself, and a narrower type of factor would round differently.
    if plan.channels == 1 or not isinstance(hue_factor, int | float):
        return None
    return plan.shift_hue(hue_factor) if pillow_match.matches("hue") else None


def _to_grayscale(image: Image.Image, plan: Plan, num_output_channels: Any) -> Plan | None:
    # One channel is a plain convert().
    return plan.convert(1).convert(3) if operator.index(num_output_channels) == 3 else None


@dataclass(frozen=True, slots=True)
class Operation:
    record: Callable[..., Plan | None]
    # Whether it can repay copying an ordinary image into the engine.
    adopts: bool = False
    # Whether it augments. A crop of its result may need all of that work, and so may the next crop.
    costly: bool = True
    keeps_info: bool = True


# rotate() and ImageOps' invert, solarize and posterize end in these.
METHODS = {
    "copy": Operation(_copy, costly=False),
    "__copy__": Operation(_copy, costly=False),
    "convert": Operation(_convert, costly=False),
    "crop": Operation(_crop, costly=False),
    "resize": Operation(_resize, adopts=True, costly=False),
    "transpose": Operation(_transpose, costly=False),
    "point": Operation(_point),
    "transform": Operation(_transform, adopts=True),
    "filter": Operation(_filter, adopts=True),
}
IMAGE_OPS = {
    "autocontrast": Operation(_autocontrast),
    "equalize": Operation(_equalize),
    "expand": Operation(_expand, costly=False, keeps_info=False),
}
# These would take the pixels through NumPy.
TORCHVISION = {
    "adjust_hue": Operation(_adjust_hue, adopts=True, keeps_info=False),
    "to_grayscale": Operation(_to_grayscale, costly=False, keeps_info=False),
}


def repays_a_copy(plan: Plan) -> bool:
    """Pillow's nearest transform is as quick as the engine's."""
    return not any(isinstance(step, Affine) and step.filter == 0 for step in plan.steps)
