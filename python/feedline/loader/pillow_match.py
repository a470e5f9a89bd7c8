"""Finds out by experiment whether, and how, the engine equals the installed Pillow.

A version number would not do: Pillow-SIMD rounds differently, Pillow can be built on another
libjpeg, and some compilers fuse its multiplications and additions.
"""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable

from PIL import Image

from feedline import _core
from feedline.loader import pillow_bridge

# Between them, these shapes tell all pass orders apart.
_RESIZES = (((40, 30), (17, 19)), ((24, 60), (19, 13)), ((4, 420), (3, 50)))


def _noise(size: tuple[int, int]) -> Image.Image:
    return Image.frombytes("RGB", size, hashlib.shake_128().digest(3 * size[0] * size[1]))


def _resizes_match(order: _core.PassOrder) -> bool:
    for in_size, size in _RESIZES:
        image = _noise(in_size)
        source = pillow_bridge.snapshot(image)
        plan = source.plan().resize(*size, Image.Resampling.BICUBIC, order)
        if _core.render_bytes(source, plan, False) != pillow_bridge.replay(image, plan).tobytes():
            return False
    return True


@functools.cache
def pass_order() -> _core.PassOrder | None:
    """The order in which Pillow resamples, or None if the engine cannot equal its resize."""
    return next(filter(_resizes_match, _core.PassOrder), None)


@functools.cache
def decodes_jpeg_alike() -> bool:
    try:
        encoded = _noise((35, 27)).tobytes("jpeg", "RGB")
    except OSError:  # Pillow was built without JPEG.
        return False
    source = _core.open_bytes(encoded, pillow_bridge.NO_LIMIT)
    assert isinstance(source, _core.JpegSource)
    ours = _core.render_bytes(source, source.plan(), False)
    return ours == pillow_bridge.decode_jpeg(source).tobytes()


def _affine_probes(plan: _core.Plan) -> list[_core.Plan]:
    # Short decimals land on or beside whole numbers, where the order of rounding shows.
    matrices = [(0.7, 0.3, -2.1, -0.1, 0.9, 3.3), (1, 0.3, 0, 0, 1, 0), (1, 0, 0, 0.2, 1, -0.4)]
    matrices += [(0.6, 0, -0.3, 0, 1.2, 0.4)]
    return [
        *(plan.affine(45, 39, m, f, (9, 99, 199)) for m in matrices for f in (0, 2, 3)),
        *(plan.rotate(degrees, 3, (0, 0, 0)) for degrees in (-30, 90)),
    ]


_PROBES: dict[str, Callable[[_core.Plan], list[_core.Plan]]] = {
    "lookup": lambda plan: [plan.lookup(hashlib.shake_128().digest(256 * plan.channels))],
    "enhance": lambda plan: [
        plan.enhance(kind, factor) for kind in _core.Enhancement for factor in (0.3, 0.6, 1.7)
    ],
    "hue": lambda plan: [plan.shift_hue(factor) for factor in (-0.3, 0, 0.1)],
    "autocontrast": lambda plan: [
        plan.lookup(bytes(v // 3 + 7 for v in range(256))).autocontrast()
    ],
    "equalize": lambda plan: [plan.equalize(), plan.posterize(3).equalize()],
    "affine": _affine_probes,
    "gaussian_blur": lambda plan: [plan.gaussian_blur(radius) for radius in (0.3, 1.7, 9.1)],
    "pad": lambda plan: [plan.pad((1, 2, 3, 4), _core.PadMode.CONSTANT, (9, 99, 199))],
}


def _turns_hue_as_torchvision(image: Image.Image) -> bool:
    """Its older releases cast a negative shift in a way that depends on the processor."""
    functional = sys.modules.get("torchvision.transforms._functional_pil")
    if functional is None:
        return True
    theirs: bytes = inspect.unwrap(functional.adjust_hue)(image, -0.3).tobytes()
    source = pillow_bridge.snapshot(image)
    return _core.render_bytes(source, source.plan().shift_hue(-0.3), False) == theirs


@functools.cache
def matches(op: str) -> bool:
    """Whether the engine equals the installed Pillow in a key of _PROBES, or in "kernel_blur".

    That one never does for certain: torch picks the order of its sums by the shape and the machine.
    """
    if op == "kernel_blur":
        return False
    colour = _noise((43, 37))
    for image in (colour, colour.convert("L")):
        source = pillow_bridge.snapshot(image)
        for plan in _PROBES[op](source.plan()):
            if (
                _core.render_bytes(source, plan, False)
                != pillow_bridge.replay(image, plan).tobytes()
            ):
                return False
    return op != "hue" or _turns_hue_as_torchvision(colour)
