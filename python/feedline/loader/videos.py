"""Opens one video, and gives the engine's errors their public form."""

import contextlib
import os
from collections.abc import Iterator

from feedline import _core
from feedline.errors import DecodeError, Error, StorageError
from feedline.loader.encoded import PathOrBytes, path_or_content

MAX_VIDEO_PIXELS: int = _core.MAX_VIDEO_PIXELS


def _name(path_or_bytes: PathOrBytes) -> str:
    if isinstance(path_or_bytes, str | os.PathLike):
        return os.fsdecode(path_or_bytes)
    return f"the {memoryview(path_or_bytes).nbytes} bytes given"


@contextlib.contextmanager
def video_errors(path_or_bytes: PathOrBytes) -> Iterator[None]:
    """The errors name this video. `_core.Revised` passes through."""
    try:
        yield
    except (_core.BadData, _core.TooLarge) as error:
        cause = str(error).removesuffix(".")
        raise DecodeError(f"Cannot decode {_name(path_or_bytes)}: {cause}.") from None
    except _core.StorageError as error:
        raise StorageError(f"Cannot read {error}. Check the path and its permissions.") from None
    except _core.Unavailable as error:
        cause = str(error).removesuffix(".")
        raise Error(f"Cannot decode {_name(path_or_bytes)}: {cause}.") from None


def open_video(path_or_bytes: PathOrBytes, max_pixels: int = MAX_VIDEO_PIXELS) -> _core.Video:
    content = path_or_content(path_or_bytes)
    with video_errors(content):
        if isinstance(content, str):
            return _core.open_video_file(content, max_pixels)
        return _core.open_video_bytes(content, max_pixels)
