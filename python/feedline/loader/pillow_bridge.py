"""Moves pixels between Pillow and the engine, and runs a native plan the way Pillow would."""

import importlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from feedline import _core

MODES = {1: "L", 3: "RGB"}
CHANNELS = {"L": 1, "RGB": 3}
NO_LIMIT = 2**62


def snapshot(image: Image.Image) -> _core.Source:
    """A copy of the pixels of a non-empty gray or RGB image."""
    return _core.DecodedSource.copy_of(image.tobytes(), *image.size, CHANNELS[image.mode])


def image_of(samples: bytes, plan: _core.Plan) -> Image.Image:
    """The result of `_core.render_bytes` as an ordinary image."""
    return Image.frombytes(MODES[plan.channels], plan.size, samples)


def decode_jpeg(source: _core.JpegSource) -> Image.Image:
    """Pillow's own decode of a gray or RGB JPEG, free of its limits and its warnings."""
    plan = source.plan()
    mode = MODES[plan.channels]
    return Image.frombytes(mode, plan.size, source.encoded(), "jpeg", mode, "")


def _own(function: Callable[..., Image.Image]) -> Callable[..., Image.Image]:
    """Pillow's own method, where the stand-ins would take an ordinary image in."""
    unwrapped: Callable[..., Image.Image] = inspect.unwrap(function)
    return unwrapped


def resize(
    image: Image.Image, size: tuple[int, int], resample: int, box: tuple[float, ...] | None = None
) -> Image.Image:
    return _own(Image.Image.resize)(image, size, resample, box)


def _colour(image: Image.Image, fill: Sequence[int]) -> int | tuple[int, ...]:
    return fill[0] if image.mode == "L" else tuple(fill)


def _look_up(image: Image.Image, step: _core.Lookup) -> Image.Image:
    table = step.table
    return image.point(list(table) * (256 * CHANNELS[image.mode] // len(table)))


def _shift_hue(image: Image.Image, step: _core.ShiftHue) -> Image.Image:
    turned = [(hue + step.shift) % 256 for hue in range(256)]
    return image.convert("HSV").point([*turned, *range(256), *range(256)]).convert("RGB")


def _transform(image: Image.Image, step: _core.Affine) -> Image.Image:
    fill = _colour(image, step.fill)
    return _own(Image.Image.transform)(
        image, step.size, Image.Transform.AFFINE, step.matrix, step.filter, fillcolor=fill
    )


def _kernel_blur(image: Image.Image, step: _core.KernelBlur) -> Image.Image:
    functional = importlib.import_module("torchvision.transforms.functional")
    blurred: Image.Image = functional.gaussian_blur(image, step.kernel, step.sigma)
    return blurred


def _pad(image: Image.Image, step: _core.Pad) -> Image.Image:
    if step.mode is _core.PadMode.CONSTANT:
        return ImageOps.expand(image, step.margins, _colour(image, step.fill))
    numpy = importlib.import_module("numpy")
    left, top, right, bottom = step.margins
    samples = numpy.asarray(image)
    margins = [(top, bottom), (left, right), (0, 0)][: samples.ndim]
    return Image.fromarray(numpy.pad(samples, margins, step.mode.name.lower()))


ENHANCERS = {
    _core.Enhancement.BRIGHTNESS: "Brightness",
    _core.Enhancement.CONTRAST: "Contrast",
    _core.Enhancement.COLOUR: "Color",
    _core.Enhancement.SHARPNESS: "Sharpness",
}


def _enhance(image: Image.Image, step: _core.Enhance) -> Image.Image:
    enhanced: Image.Image = getattr(ImageEnhance, ENHANCERS[step.kind])(image).enhance(step.factor)
    return enhanced


_REPLAYS: dict[type, Callable[[Image.Image, Any], Image.Image]] = {
    # Image.crop would check MAX_IMAGE_PIXELS, which may have changed since the call.
    _core.Crop: lambda image, step: image._new(image.im.crop(step.box)),
    _core.Resize: lambda image, step: resize(image, step.size, step.filter, step.box),
    _core.Transpose: lambda image, step: image.transpose(Image.Transpose(step.method)),
    _core.Convert: lambda image, step: image.convert(MODES[step.channels]),
    _core.Lookup: _look_up,
    _core.Enhance: _enhance,
    _core.ShiftHue: _shift_hue,
    _core.AutoContrast: lambda image, _: ImageOps.autocontrast(image),
    _core.Equalize: lambda image, _: ImageOps.equalize(image),
    _core.Affine: _transform,
    _core.GaussianBlur: lambda image, step: _own(Image.Image.filter)(
        image, ImageFilter.GaussianBlur(step.radius)
    ),
    _core.KernelBlur: _kernel_blur,
    _core.Pad: _pad,
}


def replay(image: Image.Image, plan: _core.Plan) -> Image.Image:
    """Applies `plan` with Pillow."""
    for step in plan.steps:
        image = _REPLAYS[type(step)](image, step)
    return image
