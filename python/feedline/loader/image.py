"""One image, for use inside an existing Dataset."""

from collections.abc import Callable
from typing import Any, Literal

from feedline import arguments
from feedline.loader.canvas import Canvas, UndecodedCanvas
from feedline.loader.encoded import Encoded, PathOrBytes
from feedline.loader.pillow_bridge import NO_LIMIT
from feedline.loader.pointwise import Conversion
from feedline.loader.transform import apply

# The size at which Pillow, as it ships, refuses an image.
MAX_PIXELS = 178_956_970


def load_image(
    path_or_bytes: PathOrBytes,
    transform: Callable[[Any], Any] | None = None,
    precision: Literal["exact", "fast"] = "exact",
    *,
    exif: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> Any:
    """Gives `transform(PIL.Image.open(path).convert("RGB"))`, decoding only what survives.

    Args:
        path_or_bytes: A file's path, or its content. The content decides the format.
        transform: A torchvision transform, v1 or v2, or any callable. Random draws come from
            torch's generator in torchvision's order. With None, the result is a uint8 CHW tensor.
        precision: "exact" equals Pillow and torchvision bit for bit. "fast" may decode a JPEG at a
            reduced scale, which changes pixels a little.
        exif: Turn the image upright by its EXIF orientation first.
        max_pixels: A larger image is refused from its header.

    Raises:
        feedline.DecodeError: The content is empty, truncated, too large or not an image.
        feedline.StorageError: The file cannot be read.
    """
    arguments.one_of("precision", precision, "exact", "fast")
    if max_pixels < 1:
        raise ValueError(f"max_pixels must be 1 or more, not {max_pixels}")
    encoded = Encoded(path_or_bytes, int(min(max_pixels, NO_LIMIT)))
    source = encoded.open_natively()
    canvas: Canvas | UndecodedCanvas
    if source is None:
        image = encoded.decode_with_pillow(upright=exif)
        if transform is not None:
            return apply(transform, image)
        canvas = Canvas(image)
    else:
        canvas = UndecodedCanvas(encoded, source, fast=precision == "fast", upright=exif)
        if transform is not None:
            return apply(transform, canvas)
    return canvas.to_tensor(Conversion(), channels_last=False)
