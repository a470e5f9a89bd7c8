"""One encoded image, and the choice of its decoder: the engine where it can, and else Pillow."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from feedline import _core
from feedline.errors import REPLACE_FILE, DecodeError, Error, StorageError
from feedline.loader import pillow_match

PathOrBytes = str | os.PathLike[str] | bytes | bytearray | memoryview

# Of JPEG, PNG, GIF and TIFF.
_SIGNATURES = (b"\xff\xd8", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")


def _describe_content(head: bytes) -> str:
    if not head:
        return "it is empty"
    text = head.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if text.startswith((b"<!doctype html", b"<html", b"<head", b"<body")):
        return "it holds an HTML page, probably a server's error message"
    if text.startswith(b"version https://git-lfs"):
        return "it holds a Git LFS pointer, so `git lfs pull` has not fetched the image"
    if text.startswith(b"<"):
        return "it holds XML or HTML text"
    if text.startswith((b"{", b"[")):
        return "it holds JSON text"
    if head[4:12] in (b"ftypheic", b"ftypheix"):
        return "it holds a HEIC image, which Pillow reads only with the plugin pillow-heif"
    if head.startswith(_SIGNATURES) or head[8:12] in (b"WEBP", b"avif", b"avis"):
        return "its header is truncated or damaged, or of a kind that Pillow cannot read"
    if head[4:11] in (b"ftypiso", b"ftypmp4", b"ftypqt ") or head.startswith(b"\x1aE\xdf\xa3"):
        return "it holds a video, which only fl.Video and fl.load_video read, one to a sample"
    return f"it is in no known image format (it starts with {head[:8].hex(' ')})"


def path_or_content(path_or_bytes: PathOrBytes) -> str | bytes:
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        return bytes(path_or_bytes)
    if not isinstance(path_or_bytes, str | os.PathLike):
        raise TypeError(f"expected a path or bytes, not {type(path_or_bytes).__name__}")
    path = os.fsdecode(path_or_bytes)
    if "\0" in path:
        raise StorageError(f"Cannot read {path!r}: a path cannot hold a null byte.")
    return path


class Encoded:
    """A file or some bytes that should hold an image."""

    __slots__ = ("_content", "_max_pixels")

    def __init__(self, path_or_bytes: PathOrBytes, max_pixels: int) -> None:
        self._content = path_or_content(path_or_bytes)
        self._max_pixels = max_pixels

    def open_natively(self) -> _core.Source | None:
        """Reads the header. None means that Pillow has to decode this one."""
        try:
            if isinstance(self._content, str):
                source = _core.open_file(self._content, self._max_pixels)
            else:
                source = _core.open_bytes(self._content, self._max_pixels)
        except _core.Declined:
            return None
        except _core.TooLarge as error:
            raise self._undecodable(str(error)) from None
        except _core.StorageError as error:
            raise StorageError(
                f"Cannot read {error}. Check the path and its permissions."
            ) from None
        if isinstance(source, _core.JpegSource) and not pillow_match.decodes_jpeg_alike():
            return None
        return source

    def decode_with_pillow(self, upright: bool = False) -> Image.Image:
        """The whole image, as RGB."""
        with self._opened() as image:
            image.load()
            is_png = image.format == "PNG"
            if upright:
                image = ImageOps.exif_transpose(image)
            if is_png and image.mode.startswith("I"):
                # Pillow would clip 16-bit gray to white.
                scaled = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                return scaled.convert("RGB")
            return image.convert("RGB")

    def refuse_animation(self) -> None:
        """For where its first frame would pass for all of it. A phone's MPO is one photo."""
        with self._opened() as image:
            if getattr(image, "is_animated", False) and image.format != "MPO":
                raise self._undecodable(
                    f"it is a {image.format} file of several frames, and of such images only GIF "
                    "is read as a video. Convert it, or take its first frame with fl.Image"
                )

    def read_info(self) -> dict[Any, Any]:
        with self._opened() as image:
            return image.info

    def read_orientation(self) -> Any:
        with self._opened() as image:
            return image.getexif().get(0x0112)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        content = self._content
        try:
            with Image.open(content if isinstance(content, str) else io.BytesIO(content)) as image:
                if image.width * image.height > self._max_pixels:
                    raise self._undecodable(
                        f"its header says {image.width} x {image.height} pixels, which is past the "
                        f"limit of {self._max_pixels}. Raise max_pixels if you trust the file"
                    )
                yield image
        except (Error, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            remedy = "Raise max_pixels and PIL.Image.MAX_IMAGE_PIXELS if you trust the file"
            raise self._undecodable(f"{error} {remedy}") from error
        except UnidentifiedImageError:
            raise self._undecodable(f"{_describe_content(self._head())}. {REPLACE_FILE}") from None
        except Exception as error:  # Pillow's plugins raise many types for a damaged file.
            raise self._undecodable(
                f"it is truncated or damaged ({error}). {REPLACE_FILE}"
            ) from error

    def _head(self) -> bytes:
        if isinstance(self._content, bytes):
            return self._content[:256]
        with open(self._content, "rb") as file:
            return file.read(256)

    def _undecodable(self, cause_and_remedy: str) -> DecodeError:
        content = self._content
        name = content if isinstance(content, str) else f"the {len(content)} bytes given"
        return DecodeError(f"Cannot decode {name}: {cause_and_remedy}.")
