"""Times PyAV's opening, demuxing, decoding and conversion of frames."""

from typing import Any

from feedline import _core
from feedline.hooks import samples
from feedline.hooks.patch import Function, replace, time_calls, timed_items

_NAME = "pyav"
_DECODE = _core.Kind.VIDEO_DECODE


def _make_generator(original: Function) -> Function:
    def generator(*args: Any, **kwargs: Any) -> Any:
        return timed_items(_DECODE, original(*args, **kwargs), _NAME)

    return generator


def install(av: Any) -> None:
    def opened(container: Any, path: Any, _: Any) -> int:
        if not isinstance(container, av.container.InputContainer) or not container.streams.video:
            return 0
        samples.saw_file(path)
        stream = container.streams.video[0]
        codec = stream.codec_context
        return _core.pack_size(codec.width, codec.height, stream.frames) if codec else 0

    def decoded(frames: Any, *_: Any) -> int:
        return sum(isinstance(frame, av.VideoFrame) for frame in frames)

    time_calls(av, "open", _core.Kind.VIDEO_OPEN, _NAME, opened)
    # A container's decode() goes through Packet.decode, so frames are counted there alone.
    replace(av.container.InputContainer, "decode", _make_generator)
    replace(av.container.InputContainer, "demux", _make_generator)
    time_calls(av.Packet, "decode", _DECODE, _NAME, decoded)
    time_calls(av.container.InputContainer, "seek", _DECODE, _NAME)
    time_calls(av.VideoFrame, "reformat to_ndarray to_image", _DECODE, _NAME)
