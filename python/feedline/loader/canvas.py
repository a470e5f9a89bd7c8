"""An image in the middle of a transform: its source, and the steps that are still to run."""

from typing import Any

from PIL import Image, ImageOps

from feedline import _core
from feedline.loader import pillow_bridge
from feedline.loader.encoded import Encoded
from feedline.loader.pointwise import Conversion

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Canvas:
    """Over pixels that exist. `plan` is replaced as steps are added."""

    fast = False

    def __init__(self, image: Image.Image) -> None:
        self._source = pillow_bridge.snapshot(image)
        self._info = image.info
        self.plan = self._source.plan()

    def to_tensor(self, conversion: Conversion, channels_last: bool) -> Any:
        return conversion.render(self._source, self.plan, False, channels_last)

    def to_image(self) -> Image.Image:
        samples = _core.render_bytes(self._source, self.plan, False)
        image = pillow_bridge.image_of(samples, self.plan)
        image.info = self._info.copy()
        return image


class UndecodedCanvas:
    """Over a file of which only the header has been read."""

    def __init__(self, encoded: Encoded, source: _core.Source, fast: bool, upright: bool) -> None:
        self._encoded = encoded
        self._source = source
        self.fast = fast
        method = _UPRIGHT.get(encoded.read_orientation()) if upright else None
        self._turned = method is not None
        self.plan = source.plan().convert(3)
        if method is not None:
            self.plan = self.plan.transpose(method)

    def to_tensor(self, conversion: Conversion, channels_last: bool) -> Any:
        try:
            return conversion.render(self._source, self.plan, self.fast, channels_last)
        except _core.Declined:
            return Canvas(self._through_pillow()).to_tensor(conversion, channels_last)

    def to_image(self) -> Image.Image:
        """With the `info` that Pillow would give, since a Python step may read it."""
        # Other formats keep some of their `info` behind the pixels.
        if not isinstance(self._source, _core.JpegSource):
            return self._through_pillow()
        try:
            samples = _core.render_bytes(self._source, self.plan, self.fast)
        except _core.Declined:
            return self._through_pillow()
        image = pillow_bridge.image_of(samples, self.plan)
        image.info = self._settled(self._encoded.read_info())
        return image

    def _through_pillow(self) -> Image.Image:
        image = pillow_bridge.replay(self._encoded.decode_with_pillow(), self.plan)
        image.info = self._settled(image.info)
        return image

    def _settled(self, info: dict[Any, Any]) -> dict[Any, Any]:
        """Drops the orientation once it has been applied, so that nothing applies it again."""
        if not self._turned:
            return info
        carrier = Image.new("L", (1, 1))
        carrier.info = info
        return ImageOps.exif_transpose(carrier).info
