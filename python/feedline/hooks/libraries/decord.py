"""Times decord's VideoReader."""

from typing import Any

from feedline import _core
from feedline.hooks import notes, samples, trails
from feedline.hooks.patch import time_reader

_NAME = "decord"


def _length(reader: Any) -> int:
    # `len` could run the code of a subclass.
    return int(reader._num_frame)


def _opened(_: Any, served: bool, reader: Any, uri: Any, *_more: Any, **_named: Any) -> int:
    samples.saw_file(uri)
    trails.start(_NAME, reader, uri, served)
    return _core.pack_size(0, 0, _length(reader))


def _frames(frames: Any) -> int:
    # decord tells a video's size only by its frames.
    *count, height, width, _channels = frames.shape
    notes.fact("video width", int(width))
    notes.fact("video height", int(height))
    return int(count[0]) if count else 1


def _batch(frames: Any, served: bool, reader: Any, indices: Any) -> int:
    if trail := trails.of(reader, served):
        trail.read(list(dict.fromkeys(int(index) % _length(reader) for index in indices)))
    return _frames(frames)


def _next(frame: Any, served: bool, reader: Any) -> int:
    if trail := trails.of(reader, served):
        trail.grab()
        trail.retrieve()
    return _frames(frame)


def _jumped(_: Any, _served: bool, reader: Any, pos: Any) -> None:
    if trail := trails.of(reader):
        trail.last = int(pos) - 1


def _sought(_: Any, _served: bool, reader: Any, pos: Any) -> None:
    if trail := trails.of(reader):
        trail.seek(int(pos))


def _skipped(_: Any, _served: bool, reader: Any, num: Any = 1) -> None:
    if trail := trails.of(reader):
        trail.seek(min(int(trail.last) + 1 + int(num), _length(reader)))


def install(decord: Any) -> None:
    reader, decode = decord.VideoReader, _core.Kind.VIDEO_DECODE
    time_reader(reader, "__init__", _core.Kind.VIDEO_OPEN, _NAME, _opened)
    time_reader(reader, "get_batch", decode, _NAME, _batch)
    time_reader(reader, "next", decode, _NAME, _next)
    time_reader(reader, "seek", decode, _NAME, _jumped)
    time_reader(reader, "seek_accurate", decode, _NAME, _sought)
    time_reader(reader, "skip_frames", decode, _NAME, _skipped)
