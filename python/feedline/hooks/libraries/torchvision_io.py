"""Times torchvision's own reading and decoding."""

from typing import Any

from feedline import _core
from feedline.hooks import samples
from feedline.hooks.patch import time_calls

IMAGE_DECODERS = (
    "decode_image decode_jpeg decode_png decode_webp decode_gif decode_avif decode_heic"
)


def _read(content: Any, path: Any, _: Any) -> int:
    samples.saw_file(path)
    return int(content.numel())


def image_size(image: Any, *_: Any) -> int:
    """Takes a tensor whose last dimensions are the height and the width."""
    shape: Any = getattr(image, "shape", ())
    return _core.pack_size(shape[-1], shape[-2]) if len(shape) >= 2 else 0


def install(module: Any) -> None:
    time_calls(module, "read_file", _core.Kind.READ, measure=_read)
    time_calls(module, IMAGE_DECODERS, _core.Kind.DECODE, "torchvision", image_size)
    # In the releases that have it, it calls PyAV, where its file and frames are counted.
    time_calls(module, "read_video", _core.Kind.VIDEO_DECODE, "torchvision")
