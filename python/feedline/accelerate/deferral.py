"""Decides whether the decoding of an opened file can wait."""

from typing import Any

from feedline import _core
from feedline.loader import pillow_bridge, pillow_match

_MOST_BYTES = 1 << 28
_FIRST_READ_BYTES = 1 << 20


def _obstacle(image: Any) -> str | None:
    cls = type(image)
    if (cls.__module__, cls.__name__) != ("PIL.JpegImagePlugin", "JpegImageFile"):
        return f"the file is {image.format}, and only JPEG is deferred"
    if image.mode not in pillow_bridge.CHANNELS:
        return f"the JPEG is {image.mode}"
    if image.decoderconfig:
        return "draft() or thumbnail() changed the decoding"
    if [tuple(tile) for tile in image.tile] != [("jpeg", (0, 0, *image.size), 0, (image.mode, ""))]:
        return "the script changed the image's tile"
    if not pillow_match.decodes_jpeg_alike():
        return "this Pillow decodes JPEG differently from libjpeg-turbo"
    return None


def _read(file: Any) -> tuple[_core.Source, int]:
    """The JPEG at the start of a stream that may go on far beyond it, and the bytes read."""
    file.seek(0)
    data = file.read(_FIRST_READ_BYTES)
    while True:
        try:
            return _core.open_bytes(data, pillow_bridge.NO_LIMIT), len(data)
        except _core.Declined as declined:
            wants_more = "truncated" in str(declined) and len(data) < _MOST_BYTES
            if not wants_more or not (more := file.read(7 * len(data))):
                raise
            data += more


def take_over(image: Any) -> _core.Source | str:
    """Does all that load() would, except decode. Or gives the reason why Pillow has to load it.

    The engine accepts only a file whose structure proves that Pillow would not raise, so no error
    can move to a later call. It keeps its own copy, since the file may be closed by then.
    """
    if obstacle := _obstacle(image):
        return obstacle
    try:
        source, read_bytes = _read(image.fp)
        plan = source.plan()
        if (plan.size, pillow_bridge.MODES[plan.channels]) != (image.size, image.mode):
            return "Pillow reads another size or mode from the header"
        assert isinstance(source, _core.JpegSource)
        if not image._exclusive_fp:
            # Pillow reads whole blocks, and leaves the caller's stream behind the last one.
            block = image.decodermaxblock
            image.fp.seek(min(-(-source.encoded_size // block) * block, read_bytes))
    except _core.Declined as declined:
        return str(declined)
    except Exception as error:  # Pillow is about to meet the same, and raises it in its own way.
        return f"reading the file raised {type(error).__name__}"
    if image._exclusive_fp:
        image.fp.close()
    image.fp = image.map = None
    image.tile = []
    image.readonly = 0
    return source
