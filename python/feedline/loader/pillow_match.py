"""Finds out by experiment whether, and how, the engine equals the installed Pillow.

A version number would not do: Pillow-SIMD rounds differently, and Pillow can be built on another
libjpeg.
"""

import functools
import hashlib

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
