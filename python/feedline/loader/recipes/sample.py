"""One sample's encoded image, which errors call by the sample's name."""

from typing import Any

from PIL import Image, ImageOps

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader.encoded import Encoded


class SampleImage(Encoded):
    __slots__ = ("_data", "_origin")

    def __init__(self, data: bytes, origin: str, max_pixels: int) -> None:
        super().__init__(data, max_pixels)
        self._data = data
        self._origin = origin

    def orientation(self) -> int:
        orientation = _core.read_orientation(self._data) or self.read_orientation()
        return int(orientation) if orientation in range(2, 9) else 1

    def stored_size(self) -> tuple[int, int]:
        if (source := self.open_natively()) is not None:
            return source.plan().size
        with self._opened() as image:
            return image.size

    def info(self, turned: bool) -> dict[Any, Any]:
        """Pillow's `info` of a JPEG. An orientation that has been applied is dropped."""
        carrier = Image.new("L", (1, 1))
        carrier.info = self.read_info()
        return ImageOps.exif_transpose(carrier).info if turned else carrier.info

    def _undecodable(self, cause_and_remedy: str) -> DecodeError:
        return DecodeError(f"Cannot decode {self._origin}: {cause_and_remedy}.")
