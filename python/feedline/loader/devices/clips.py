"""Decodes videos on a device: with NVDEC on CUDA, and torchcodec's own decoder on the CPU."""

import contextlib
import functools
import io
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from feedline import _core
from feedline.errors import Error
from feedline.loader.devices import pixels
from feedline.loader.devices.jobs import tensor_in
from feedline.loader.devices.links import Link
from feedline.loader.devices.trip import Trip

_CODECS = ("h264", "hevc", "vp8", "vp9", "av1")
_PIXEL_FORMATS = ("yuv420p", "yuvj420p")
# A GPU has a few decoders. torch has only 32 streams to share out, and keeps memory for each.
_LANES = 4


class DeviceFailed(Error):
    """No sample is at fault, so none may be skipped for it."""


@contextlib.contextmanager
def _blaming(device: torch.device) -> Iterator[None]:
    try:
        yield
    except (_core.BadData, _core.StorageError, _core.Revised):
        raise
    except Exception as error:
        raise DeviceFailed(
            f'"{device}" has failed with {type(error).__name__}: {str(error).rstrip(".")}. '
            "Use a lesser placement, or if memory has run out, fewer threads or prefetch_bytes"
        ) from error


@functools.cache
def why_no_decoder() -> str | None:
    try:
        import torchcodec.decoders
    except (ImportError, OSError, RuntimeError) as error:
        return f"torchcodec cannot be imported ({str(error).partition(chr(10))[0]:.80})"
    # An earlier one reads no file object.
    if (version := torchcodec.__version__).startswith(("0.0.", "0.1.", "0.2.")):
        return f"it needs torchcodec 0.3 or later, and this is {version}"
    return None


class _File(io.RawIOBase):
    """Lets torchcodec read only what it needs, wherever the video is stored."""

    def __init__(self, file: _core.VideoFile) -> None:
        self._file, self._position = file, 0

    def read(self, size: int = -1) -> bytes:
        data = self._file.read_at(self._position, self._file.size_bytes if size < 0 else size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        starts = {io.SEEK_CUR: self._position, io.SEEK_END: self._file.size_bytes}
        self._position = max(starts.get(whence, 0) + offset, 0)
        return self._position


def _is_ordinary(video: _core.Video) -> bool:
    """Whether NVDEC takes it, and torchcodec can find its frames from the container alone."""
    said = video.description
    findable = said.orderly and not said.hides_frames and not said.open_groups
    if not findable or said.codec not in _CODECS or said.turn is not None:
        return False
    if not said.pixel_format:  # VP9's shows only in a frame.
        video.read([0])
    return video.description.pixel_format in _PIXEL_FORMATS


class ClipDecoder:
    """Thread-safe. Each clip is resized at once, so that no batch of whole frames ever waits."""

    def __init__(self, link: Link, table: torch.Tensor) -> None:
        self._link, self._table = link, table
        self._lanes = itertools.cycle(range(1, 1 + _LANES))
        self._thread = threading.local()

    def decode(
        self,
        given: _core.VideoInput,
        video: _core.Video,
        clips: Sequence[Sequence[int]],
        drawings: Sequence[_core.Drawing],
    ) -> torch.Tensor | None:
        """The finished clips, with an axis for them. None leaves the video to the CPU."""
        alike = all(drawing.shape == drawings[0].shape for drawing in drawings)
        jobs = [_core.job_for_frames(drawing.plan, len(clips[0])) for drawing in drawings]
        if not alike or None in jobs or not _is_ordinary(video):
            return None
        if not hasattr(self._thread, "lane"):
            self._thread.lane = next(self._lanes)
        shape = len(clips), len(clips[0]), *drawings[0].shape
        with _blaming(self._link.device), self._link.own_stream(self._thread.lane):
            trip = Trip(self._link, None, blocking=False)
            try:
                return self._made(given, video, clips, jobs, shape, trip)
            finally:
                trip.end()

    def _made(
        self,
        given: _core.VideoInput,
        video: _core.Video,
        clips: Sequence[Sequence[int]],
        jobs: Sequence[Any],
        shape: Sequence[int],
        trip: Trip,
    ) -> torch.Tensor | None:
        if (decoder := self._opened(given, video)) is None:
            return None
        out = torch.empty(shape, dtype=self._table.dtype, device=self._link.device)
        table = trip.upload(self._table)
        for clip, (job, weights), target in zip(clips, jobs, out, strict=True):
            if (frames := _frames(decoder, video, clip)) is None:
                return None
            buffers = [frames, trip.upload(tensor_in(weights))]
            pixels.resample(tensor_in(job), buffers, table, target, trip)
            # The decoder may write on a stream of its own, to memory that the kernel still reads.
            trip.drain()
        return out

    def _opened(self, given: _core.VideoInput, video: _core.Video) -> Any:
        from torchcodec.decoders import VideoDecoder

        try:
            decoder = VideoDecoder(
                _File(_core.video_file(given)),
                stream_index=video.description.claims.stream,
                dimension_order="NHWC",
                device=str(self._link.device),
                # The exact mode reads the whole file first. The frames' times are checked instead.
                seek_mode="approximate",
            )
        except torch.cuda.OutOfMemoryError:
            raise
        except (RuntimeError, ValueError, _core.Declined):
            return None
        # Feedline's own decoder is the better one to fall back on.
        return None if getattr(decoder, "cpu_fallback", False) else decoder


def _frames(decoder: Any, video: _core.Video, numbers: Sequence[int]) -> torch.Tensor | None:
    """Dense THWC. None unless they are the very frames that the CPU would give."""
    ticks = [*video.ticks(), video.end_ticks]
    tick_s = video.tick.numerator / video.tick.denominator
    # torchcodec goes by the mean frame rate, and a frame's middle is the safest place for that.
    middles_s = [(ticks[number] + ticks[number + 1]) / 2 * tick_s for number in numbers]
    starts_s = [ticks[number] * tick_s for number in numbers]
    try:
        found = decoder.get_frames_played_at(middles_s)
    except torch.cuda.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError, IndexError):
        return None
    width, height = video.description.size
    pairs = zip(found.pts_seconds.tolist(), starts_s, strict=True)
    if found.data.shape[1:] != (height, width, 3) or any(abs(a - b) > tick_s / 2 for a, b in pairs):
        return None
    frames: torch.Tensor = found.data.contiguous()
    return frames
