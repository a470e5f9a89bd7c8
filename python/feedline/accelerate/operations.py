"""Records a call of a Pillow method as a step of a plan.

Each takes the method's own arguments. None, or any error, sends the call to Pillow, which then does
or raises what it always has.
"""

import operator
from collections.abc import Callable
from typing import Any

from PIL import Image

from feedline._core import Plan
from feedline.loader import pillow_match
from feedline.loader.pillow_bridge import CHANNELS


def _has(count: int, values: Any) -> bool:
    # Looking into an iterator would use it up.
    return isinstance(values, tuple | list) and len(values) == count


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


RECORDERS: dict[str, Callable[..., Plan | None]] = {
    "copy": _copy,
    "__copy__": _copy,
    "convert": _convert,
    "crop": _crop,
    "resize": _resize,
    "transpose": _transpose,
}
