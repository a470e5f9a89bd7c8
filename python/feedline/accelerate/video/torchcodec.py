"""Stands in for the tensor that torchcodec's VideoDecoder passes to its operators."""

import contextlib
import functools
import io
import logging
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from feedline.accelerate.video import agreement
from feedline.accelerate.video.reading import Reading
from feedline.accelerate.video.referee import Facts, Referee
from feedline.accelerate.video.stored import HandOver, Stored, StoredBytes, StoredFile
from feedline.accelerate.video.threads import admit_threads
from feedline.accelerate.video.torchcodec_calls import OPERATORS, Answer
from feedline.accelerate.video.torchcodec_metadata import known_fields, partial_class
from feedline.accelerate.video.torchcodec_times import Approximate, Exact, Indexing, Times
from feedline.hooks.patch import Function, replace

# torchcodec's handle, the stream's index and its metadata.
Opened = tuple[Any, int, Any]
# The pixels, and when each frame starts and how long it lasts.
Frames = tuple[torch.Tensor, torch.Tensor, torch.Tensor]

# Unfinished metadata holds its file open, and a script may collect the metadata of all its files.
_MOST_UNFINISHED = 16
_FREE_OPTIONS = ("seek_mode", "dimension_order", "num_ffmpeg_threads", "stream_index")
_DEFAULT_OPTIONS = {
    "device": "cpu",
    "device_variant": "default",
    "output_dtype": "uint8",
    "transforms": None,
    "custom_frame_mappings": None,
}


def _facts(frames: Frames) -> Facts:
    pixels, starts_s, durations_s = frames
    # At some widths a single frame keeps FFmpeg's padding of its rows. The engine's is dense.
    strides = pixels.stride() if pixels.ndim == 4 else pixels.stride().index(1)
    return {
        "pixels": pixels.numpy(),
        "layout": (strides, starts_s.dtype, durations_s.dtype),
        "timestamps": starts_s.tolist(),
        "durations": durations_s.tolist(),
    }


class Handle:
    """torch brings every operator that is called on it to `__torch_function__`."""

    def __init__(
        self,
        reading: Reading,
        indexing: Indexing,
        channels_last: bool,
        reopen: Callable[[], Opened],
        read_at_time: Callable[[Any, float], Any],
    ) -> None:
        self._reading = reading
        self._indexing = indexing
        self._channels_last = channels_last
        self._reopen = reopen
        self._read_at_time = read_at_time
        # The frame that torchcodec would have decoded last.
        self._last: int | None = None
        # torchcodec's own handle, which takes every call once it exists.
        self._real: Any = None

    @classmethod
    def __torch_function__(
        cls, operator: Any, _types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = dict(keywords or {})
        handle, *others = arguments or [keywords.pop("decoder")]
        if not isinstance(handle, Handle):
            return NotImplemented
        return handle._call(operator, others, keywords)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (self._reopen()[0] if self._real is None else self._real).__reduce_ex__(protocol)

    def _call(self, operator: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        def by_torchcodec() -> Any:
            return operator(self._reopen()[0], *arguments, **keywords)

        name = operator.__name__.partition(".")[0]
        with self._reading.lock:
            if self._real is None:
                try:
                    with self._reading.referee.attempting():
                        if name not in OPERATORS:
                            raise HandOver(f"the engine lacks torchcodec's {name}")
                        answer = OPERATORS[name](self._indexing, *arguments, **keywords)
                        wrap = functools.partial(self._wrap, answer)
                        frames = self._reading.read(answer.frames, wrap, by_torchcodec, _facts)
                        self._last = max(answer.frames)
                        return frames
                except HandOver as reason:
                    self._reading.count_hand_over(str(reason))
                self._real = self._reopen()[0]
                self._catch_up()
            return operator(self._real, *arguments, **keywords)

    def _catch_up(self) -> None:
        """Which frame torchcodec gives for a time just before a keyframe depends on where it is."""
        if self._last is not None:
            # The job has that frame already, so damage on the way to it is no error of this call.
            with contextlib.suppress(RuntimeError):
                self._read_at_time(self._real, self._indexing.times.start_s(self._last))

    def _wrap(self, answer: Answer, capsule: Any) -> Frames:
        pixels = from_dlpack(capsule)
        if not self._channels_last:
            pixels = pixels.permute(0, 3, 1, 2)
        starts_s = torch.tensor(answer.starts_s, dtype=torch.float64, device="cpu")
        durations_s = torch.full_like(starts_s, answer.duration_s)
        if answer.single:
            return pixels[0], starts_s[0], durations_s[0]
        return pixels, starts_s, durations_s


def _stored(source: Any) -> Stored:
    if isinstance(source, str | Path):
        return StoredFile(str(source))
    if isinstance(source, bytes):
        return StoredBytes(source)
    if type(source) is io.BytesIO and not source.closed and source.tell() == 0:
        return StoredBytes(source.getvalue())
    dense = type(source) is torch.Tensor and source.is_cpu and source.is_contiguous()
    if dense and source.dtype == torch.uint8 and source.ndim == 1:
        return StoredBytes(source.numpy().tobytes())
    raise HandOver("the source is not a path, bytes, a BytesIO or a tensor of bytes")


def _start_reading(referee: Referee, source: Any, options: dict[str, Any]) -> Reading:
    for name, value in options.items():
        usual = name in _DEFAULT_OPTIONS and value == _DEFAULT_OPTIONS[name]
        if not usual and name not in _FREE_OPTIONS:
            raise HandOver(f"the engine lacks torchcodec's {name}")
    if logging.getLogger("torchcodec").isEnabledFor(logging.DEBUG):
        raise HandOver("torchcodec's log is on")
    threads, stream = options["num_ffmpeg_threads"], options["stream_index"]
    if type(threads) is not int or not 0 <= threads < 1024:
        raise HandOver("num_ffmpeg_threads is unusual")
    admit_threads(threads)
    exact = options["seek_mode"] == "exact"
    rules = agreement.TORCHCODEC if exact else agreement.TORCHCODEC_APPROXIMATE
    reading = Reading(referee, rules, _stored(source))
    if stream is not None and (type(stream), stream) != (int, reading.description.claims.stream):
        raise HandOver("stream_index is not that of the video")
    return reading


def install(module: Any, referee: Referee) -> None:
    make_metadata = partial_class(module.core.VideoStreamMetadata, module.__name__)
    unfinished: weakref.WeakSet[Callable[[], Any]] = weakref.WeakSet()

    def stand_in(create: Function, reading: Reading, options: dict[str, Any]) -> Opened:
        times = Times.of(reading.video, reading.description)
        exact = options["seek_mode"] == "exact"
        stored = reading.stored

        def reopen() -> Opened:
            opened: Opened = create(source=stored.source(), **options)
            return opened

        # The metadata may outlive its decoder, and must not keep the engine's.
        def ask_metadata() -> Any:
            referee.count_call("only torchcodec knows this part of the metadata")
            return reopen()[2]

        fields = known_fields(reading.description, times, exact)
        if fields is None or not stored.lasts or len(unfinished) >= _MOST_UNFINISHED:
            try:
                metadata = reopen()[2]
            except (RuntimeError, ValueError):
                raise HandOver("torchcodec refuses the file") from None
        else:
            reading.check_opening(fields, lambda: vars(reopen()[2]))
            metadata = make_metadata(fields, ask_metadata)
            unfinished.add(ask_metadata)
        indexing: Indexing = Exact(times)
        if not exact:
            span_s = metadata.begin_stream_seconds, metadata.end_stream_seconds
            indexing = Approximate(times, metadata.num_frames, *span_s, metadata.average_fps)
        channels_last = options["dimension_order"] == "NHWC"
        handle = Handle(reading, indexing, channels_last, reopen, module.core.get_frame_at_pts)
        return handle, metadata.stream_index, metadata

    def open_decoder(create: Function, *, source: Any, **options: Any) -> Opened:
        try:
            with referee.attempting():
                return stand_in(create, _start_reading(referee, source, options), options)
        except HandOver as refusal:
            reason = str(refusal)
        opened: Opened = create(source=source, **options)
        referee.count_video(reason)
        return opened

    replace(module, "create_video_decoder", lambda create: functools.partial(open_decoder, create))
