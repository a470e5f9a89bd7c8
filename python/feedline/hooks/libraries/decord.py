"""Times decord's VideoReader."""

from typing import Any

from feedline import _core
from feedline.hooks import notes, samples
from feedline.hooks.patch import time_calls

_NAME = "decord"


def _opened(_: Any, reader: Any, path: Any) -> int:
    samples.saw_file(path)
    return _core.pack_size(0, 0, len(reader))


def _decoded(frames: Any, *_: Any) -> int:
    # decord tells a video's size only by its frames.
    *count, height, width, _channels = frames.shape
    notes.fact("video width", int(width))
    notes.fact("video height", int(height))
    return int(count[0]) if count else 1


def install(decord: Any) -> None:
    reader = decord.VideoReader
    time_calls(reader, "__init__", _core.Kind.VIDEO_OPEN, _NAME, _opened)
    time_calls(reader, "get_batch next", _core.Kind.VIDEO_DECODE, _NAME, _decoded)
    time_calls(reader, "seek seek_accurate skip_frames", _core.Kind.VIDEO_DECODE, _NAME)
