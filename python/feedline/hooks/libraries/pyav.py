"""Times PyAV's opening, demuxing, decoding and conversion of frames."""

from typing import Any

from feedline import _core
from feedline.hooks import notes, samples, trails
from feedline.hooks.patch import Function, replace, time_calls, time_reader, timed_items

_NAME = "pyav"
_DECODE = _core.Kind.VIDEO_DECODE


def _make_generator(original: Function) -> Function:
    def generator(*args: Any, **kwargs: Any) -> Any:
        return timed_items(_DECODE, original(*args, **kwargs), _NAME)

    return generator


def _converted(*_: Any) -> None:
    notes.fact(f"frames used by {_NAME}", 1)


def install(av: Any) -> None:
    def opened(container: Any, _: bool, file: Any, *_more: Any, **_named: Any) -> int:
        if not isinstance(container, av.container.InputContainer) or not container.streams.video:
            return 0
        samples.saw_file(file)
        trails.show(file)
        stream = container.streams.video[0]
        codec = stream.codec_context
        return _core.pack_size(codec.width, codec.height, stream.frames) if codec else 0

    def decoded(frames: Any, *_: Any) -> int:
        if count := sum(isinstance(frame, av.VideoFrame) for frame in frames):
            notes.fact(f"frames decoded by {_NAME}", count)
        return count

    time_reader(av, "open", _core.Kind.VIDEO_OPEN, _NAME, opened)
    # A container's decode() goes through Packet.decode, so frames are counted there alone.
    replace(av.container.InputContainer, "decode", _make_generator)
    replace(av.container.InputContainer, "demux", _make_generator)
    time_calls(av.Packet, "decode", _DECODE, _NAME, decoded)
    time_calls(av.container.InputContainer, "seek", _DECODE, _NAME)
    time_calls(av.VideoFrame, "reformat", _DECODE, _NAME)
    time_calls(av.VideoFrame, "to_ndarray to_image", _DECODE, _NAME, _converted)
