"""Moves pixels between Pillow and the engine, and runs a native plan the way Pillow would."""

import inspect

from PIL import Image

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


def resize(
    image: Image.Image, size: tuple[int, int], resample: int, box: tuple[float, ...] | None = None
) -> Image.Image:
    """Pillow's own resize, even while the stand-ins are on."""
    resized: Image.Image = inspect.unwrap(Image.Image.resize)(image, size, resample, box)
    return resized


def replay(image: Image.Image, plan: _core.Plan) -> Image.Image:
    """Applies `plan` with Pillow."""
    for step in plan.steps:
        if isinstance(step, _core.Crop):
            # Image.crop would check MAX_IMAGE_PIXELS, which may have changed since the call.
            image = image._new(image.im.crop(step.box))
        elif isinstance(step, _core.Resize):
            image = resize(image, step.size, step.filter, step.box)
        elif isinstance(step, _core.Transpose):
            image = image.transpose(Image.Transpose(step.method))
        else:
            image = image.convert(MODES[step.channels])
    return image
