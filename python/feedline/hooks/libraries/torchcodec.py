"""Times torchcodec's decoding of videos and, in the releases that have it, of images."""

import os
from typing import Any

from feedline import _core
from feedline.hooks import samples, trails
from feedline.hooks.libraries.torchvision_io import IMAGE_DECODERS, image_size
from feedline.hooks.patch import time_calls, time_reader

_NAME = "torchcodec"
_BY_TIME = "get_frame_played_at get_frames_played_at get_frames_played_in_range"


def _saw(source: Any) -> None:
    if isinstance(source, str | os.PathLike):  # Bytes are the content here.
        samples.saw_file(source)


def _opened(_: Any, served: bool, decoder: Any, source: Any, *_more: Any, **_named: Any) -> int:
    _saw(source)
    trails.start(_NAME, decoder, source, served)
    video = decoder.metadata
    return _core.pack_size(video.width or 0, video.height or 0, video.num_frames or 0)


def _length(decoder: Any) -> int:
    # `len` could run the code of a subclass.
    return int(decoder._num_frames)


def _frames(result: Any) -> int:
    shape = result.data.shape
    return int(shape[0]) if len(shape) == 4 else 1


def _at(result: Any, served: bool, decoder: Any, indices: Any) -> int:
    if trail := trails.of(decoder, served):
        trail.read(sorted({int(index) % _length(decoder) for index in indices}))
    return _frames(result)


def _one(result: Any, served: bool, decoder: Any, index: Any) -> int:
    return _at(result, served, decoder, [index])


def _item(result: Any, served: bool, decoder: Any, key: Any) -> int:
    indices = range(_length(decoder))[key] if isinstance(key, slice) else [key]
    return _at(result, served, decoder, indices)


def _range(result: Any, served: bool, decoder: Any, start: Any, stop: Any, step: Any = 1) -> int:
    return _item(result, served, decoder, slice(start, stop, step))


def _played(result: Any, served: bool, decoder: Any, *_more: Any, **_named: Any) -> int:
    if trail := trails.of(decoder, served):
        times_s = result.pts_seconds
        times_s = times_s.tolist() if hasattr(times_s, "tolist") else [times_s]
        trail.read(sorted({round(float(time_s), 4) for time_s in times_s}))
    return _frames(result)


def _image(image: Any, source: Any, _: Any) -> int:
    _saw(source)
    return image_size(image)


def install(decoders: Any) -> None:
    decoder, decode = decoders.VideoDecoder, _core.Kind.VIDEO_DECODE
    time_reader(decoder, "__init__", _core.Kind.VIDEO_OPEN, _NAME, _opened)
    time_reader(decoder, "__getitem__", decode, _NAME, _item)
    time_reader(decoder, "get_frame_at", decode, _NAME, _one)
    time_reader(decoder, "get_frames_at", decode, _NAME, _at)
    time_reader(decoder, "get_frames_in_range", decode, _NAME, _range)
    time_reader(decoder, _BY_TIME, decode, _NAME, _played)
    time_calls(decoders, IMAGE_DECODERS, _core.Kind.DECODE, _NAME, _image)
