"""Opens one video, and gives the engine's errors their public form."""

import contextlib
import os
from collections.abc import Iterator

from feedline import _core
from feedline.errors import DecodeError, Error, StorageError
from feedline.loader import pillow_bridge, pillow_match
from feedline.loader.encoded import PathOrBytes, path_or_content
from feedline.loader.recipes.sample import SampleImage

MAX_VIDEO_PIXELS: int = _core.MAX_VIDEO_PIXELS
STILLS_FPS: float = _core.STILLS_FPS


class NoFFmpeg(Error):
    """No sample is at fault, so none may be skipped for it."""


@contextlib.contextmanager
def named_errors(name: str) -> Iterator[None]:
    """`_core.Revised` passes through."""
    try:
        yield
    except (_core.BadData, _core.TooLarge) as error:
        raise DecodeError(f"Cannot decode {name}: {str(error).removesuffix('.')}.") from None
    except _core.StorageError as error:
        raise StorageError(f"Cannot read {error}. Check the path and its permissions.") from None
    except _core.Unavailable as error:
        raise NoFFmpeg(f"Cannot decode {name}: {str(error).removesuffix('.')}.") from None


def video_errors(path_or_bytes: PathOrBytes) -> contextlib.AbstractContextManager[None]:
    """The errors name this video."""
    if isinstance(path_or_bytes, str | os.PathLike):
        return named_errors(os.fsdecode(path_or_bytes))
    return named_errors(f"the {memoryview(path_or_bytes).nbytes} bytes given")


class Opener:
    """Opens containers with FFmpeg, and images with the image engine or else with Pillow."""

    def __init__(self, max_pixels: int, stills_fps: float) -> None:
        self._max_pixels = max_pixels
        self.opening = _core.VideoOpening(max_pixels, stills_fps, pillow_match.decodes_jpeg_alike())

    def open(self, given: _core.VideoInput | str | bytes) -> _core.Video:
        if isinstance(given, str):
            return _core.open_frames_at(os.fsencode(given), self.opening, self._with_pillow)
        if isinstance(given, bytes):
            return _core.open_frames_in(given, self.opening, self._with_pillow)
        return given.open(self.opening, self._with_pillow)

    def _with_pillow(self, encoded: bytes, name: str, alone: bool) -> _core.Source:
        image = SampleImage(encoded, name, self._max_pixels)
        if alone:
            image.refuse_animation()
        return pillow_bridge.snapshot(image.decode_with_pillow())


def open_video(
    path_or_bytes: PathOrBytes, max_pixels: int = MAX_VIDEO_PIXELS, stills_fps: float = STILLS_FPS
) -> _core.Video:
    """A container, an image or a folder of images."""
    content = path_or_content(path_or_bytes)
    with video_errors(content):
        return Opener(max_pixels, stills_fps).open(content)
