"""Times torchcodec's decoding of videos and, in the releases that have it, of images."""

import os
from typing import Any

from feedline import _core
from feedline.hooks import samples
from feedline.hooks.libraries.torchvision_io import IMAGE_DECODERS, image_size
from feedline.hooks.patch import time_calls

_NAME = "torchcodec"
_METHODS = (
    "__getitem__ get_frame_at get_frames_at get_frames_in_range get_frame_played_at "
    "get_frames_played_at get_frames_played_in_range"
)


def _saw(source: Any) -> None:
    if isinstance(source, str | os.PathLike):  # Bytes are the content here.
        samples.saw_file(source)


def _opened(_: Any, decoder: Any, source: Any) -> int:
    _saw(source)
    video = decoder.metadata
    return _core.pack_size(video.width or 0, video.height or 0, video.num_frames or 0)


def _frames(result: Any, *_: Any) -> int:
    shape = result.data.shape
    return int(shape[0]) if len(shape) == 4 else 1


def _image(image: Any, source: Any, _: Any) -> int:
    _saw(source)
    return image_size(image)


def install(decoders: Any) -> None:
    time_calls(decoders.VideoDecoder, "__init__", _core.Kind.VIDEO_OPEN, _NAME, _opened)
    time_calls(decoders.VideoDecoder, _METHODS, _core.Kind.VIDEO_DECODE, _NAME, _frames)
    time_calls(decoders, IMAGE_DECODERS, _core.Kind.DECODE, _NAME, _image)
