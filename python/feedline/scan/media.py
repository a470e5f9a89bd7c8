"""Examines one file. Its content decides whether it is an image or a video."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import ExifTags, Image

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader.encoded import Encoded
from feedline.loader.sources.folder import MEDIA_EXTENSIONS
from feedline.scan.broken import Broken

# By the sampler that a user would write. The last reads to the end, and so has seen most.
RECIPES = {
    "Window(16, 4)": _core.FrameSampler(
        _core.FrameWindow(16, 4, _core.WindowStart.RANDOM), 1, True
    ),
    "Uniform(8)": _core.FrameSampler(_core.UniformFrames(8, False), 1, True),
}
_IMAGE_EXTENSIONS = frozenset(_core.image_extensions())
# A larger file is tried as an image only if its name says that it is one.
_MOST_GUESSED_BYTES = 64 << 20


@dataclass(frozen=True)
class Depth:
    """How closely a file is looked at."""

    # What is decoded of a video.
    samplers: Sequence[_core.FrameSampler] = tuple(RECIPES.values())
    # Whether an image is decoded even if its structure is whole.
    decodes_images: bool = False


USUAL_DEPTH = Depth()


@dataclass(frozen=True)
class ImageFile:
    format: str
    mode: str
    size: tuple[int, int]
    size_bytes: int
    # EXIF's, from 1 to 8.
    orientation: int


@dataclass(frozen=True)
class VideoFile:
    examination: _core.VideoExamination
    size_bytes: int


@dataclass(frozen=True)
class Unexamined:
    """What may be a video, where there is no FFmpeg."""

    reason: str


Verdict = ImageFile | VideoFile | Unexamined | Broken


def most_pixels() -> int:
    """The default of feedline.load_image, at which Pillow refuses too."""
    return int(2 * (Image.MAX_IMAGE_PIXELS or 2**40))


def extension_of(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()


def _orientation(content: bytes, image: Image.Image) -> int:
    """Pillow has turned a TIFF by now, and has dropped its tag."""
    # Damaged EXIF data does not keep the pixels from loading.
    with contextlib.suppress(Exception):
        found = _core.read_orientation(content) or image.getexif().get(ExifTags.Base.Orientation)
        return int(found) if found and found in range(2, 9) else 1
    return 1


class _ScannedImage(Encoded):
    __slots__ = ()

    def describe(self, content: bytes, decode: bool) -> ImageFile | None:
        """None for an animated GIF, which is a video."""
        with self._opened() as image:
            if image.format == "GIF" and getattr(image, "is_animated", False):
                return None
            header = image.format or "", image.mode, image.size
            # The engine accepts only a file whose structure is whole. Pillow judges any other.
            if decode or self.open_natively() is None:
                image.load()
            return ImageFile(*header, len(content), _orientation(content, image))

    def _undecodable(self, cause_and_remedy: str) -> DecodeError:
        return DecodeError(cause_and_remedy)


def _as_video(file: _core.MediaFile, size_bytes: int, key: int, depth: Depth) -> Verdict:
    try:
        return VideoFile(file.examine_video(list(depth.samplers), key), size_bytes)
    except (_core.BadData, _core.TooLarge) as error:
        return Broken.of(file.name, str(error))
    except _core.Unavailable as error:
        return Unexamined(str(error))


def _as_image(file: _core.MediaFile, size_bytes: int, key: int, depth: Depth) -> Verdict:
    try:
        content = file.content()
        image = _ScannedImage(content, most_pixels()).describe(content, depth.decodes_images)
    except (DecodeError, _core.BadData) as error:
        return Broken.of(file.name, str(error))
    return image or _as_video(file, size_bytes, key, depth)


def _examine(file: _core.MediaFile, key: int, depth: Depth) -> Verdict:
    size_bytes, extension = file.size_bytes(), extension_of(file.name)
    may_be_image = size_bytes <= _MOST_GUESSED_BYTES
    if extension in _IMAGE_EXTENSIONS or (extension not in MEDIA_EXTENSIONS and may_be_image):
        ways = [_as_image, _as_video]
    else:
        ways = [_as_video, _as_image] if may_be_image else [_as_video]
    failures = []
    for way in ways:
        if isinstance(verdict := way(file, size_bytes, key, depth), ImageFile | VideoFile):
            return verdict
        failures.append(verdict)
    match failures:
        case [Broken() as image, video] if image.cause.startswith("it holds a video"):
            return video
        case [Broken() as image, Broken() as video] if extension not in MEDIA_EXTENSIONS:
            cause = f"as an image, {image.cause}; as a video, {video.cause}"
            return Broken(image.name, cause, image.remedy)
        case [_, Unexamined() as video] if extension not in MEDIA_EXTENSIONS:
            return video
    return failures[0]


def examine(file: _core.MediaFile, key: int, depth: Depth = USUAL_DEPTH) -> Verdict:
    """`key` chooses the start of a window."""
    try:
        return _examine(file, key, depth)
    except _core.StorageError as error:
        return Broken.of(file.name, str(error), unreadable=True)
