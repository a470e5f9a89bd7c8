"""Which frames each of torchcodec's operators gives. Whatever it would refuse is handed over."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import torch

from feedline.accelerate.video.stored import HandOver
from feedline.accelerate.video.torchcodec_times import Indexing, resampled_times_s

_UNUSUAL = "the frames asked for are out of range, none, or of an unusual type"


@dataclass(frozen=True)
class Answer:
    frames: list[int]
    starts_s: list[float]
    duration_s: float
    # One frame, and not a batch.
    single: bool = False


def _require(condition: bool) -> None:
    if not condition:
        raise HandOver(_UNUSUAL)


def _of_frames(indexing: Indexing, frames: list[int]) -> Answer:
    times = indexing.times
    return Answer(frames, [*map(times.start_s, frames)], times.seconds(times.duration_ticks))


def _of_indices(indexing: Indexing, indices: Iterable[int]) -> Answer:
    count, wanted = indexing.indices, list(indices)
    _require(bool(wanted) and -count <= min(wanted) and max(wanted) < count)
    return _of_frames(indexing, [indexing.frame(index % count) for index in wanted])


def _listed(values: Any, dtype: torch.dtype) -> list[Any]:
    _require(type(values) is torch.Tensor and values.is_cpu and values.ndim == 1)
    _require(values.dtype == dtype)
    return list(values.tolist())


def _time_s(indexing: Indexing, seconds: Any) -> float:
    _require(isinstance(seconds, Real) and indexing.begin_s <= float(seconds) < indexing.end_s)
    return float(seconds)


def _frame_at_index(indexing: Indexing, *, frame_index: Any) -> Answer:
    _require(isinstance(frame_index, Integral))
    return replace(_of_indices(indexing, [int(frame_index)]), single=True)


def _frames_at_indices(indexing: Indexing, *, frame_indices: Any) -> Answer:
    return _of_indices(indexing, _listed(frame_indices, torch.int64))


def _frames_in_range(
    indexing: Indexing, *, start: int, stop: int, step: int | None = None
) -> Answer:
    step = 1 if step is None else step
    _require(start >= 0 and stop <= indexing.indices and step > 0)
    return _of_indices(indexing, range(start, stop, step))


def _frame_at_time(indexing: Indexing, seconds: Any) -> Answer:
    frame = indexing.times.played_at(_time_s(indexing, seconds))
    return replace(_of_frames(indexing, [frame]), single=True)


def _at_times(indexing: Indexing, times_s: Iterable[float]) -> Answer:
    return _of_indices(indexing, (indexing.index_at(_time_s(indexing, each)) for each in times_s))


def _frames_at_times(indexing: Indexing, *, timestamps: Any) -> Answer:
    return _at_times(indexing, _listed(timestamps, torch.float64))


def _frames_between_times(
    indexing: Indexing, *, start_seconds: Any, stop_seconds: Any, fps: Any = None
) -> Answer:
    start_s = _time_s(indexing, start_seconds)
    _require(isinstance(stop_seconds, Real) and start_s < float(stop_seconds) <= indexing.end_s)
    stop_s = float(stop_seconds)
    if fps is None:
        return _of_indices(
            indexing, range(indexing.index_at(start_s), indexing.index_after(stop_s))
        )
    _require(isinstance(fps, Real) and 0 < float(fps) < math.inf)
    # A mistaken rate must not fill the memory with a list.
    _require((stop_s - start_s) * float(fps) < 2**20)
    times_s = resampled_times_s(start_s, stop_s, float(fps))
    return Answer(_at_times(indexing, times_s).frames, times_s, 1.0 / float(fps))


# By the operator's name. Each takes its arguments after the decoder.
OPERATORS: dict[str, Callable[..., Answer]] = {
    "get_frame_at_index": _frame_at_index,
    "get_frames_at_indices": _frames_at_indices,
    "get_frames_in_range": _frames_in_range,
    "get_frame_at_pts": _frame_at_time,
    "get_frames_by_pts": _frames_at_times,
    "get_frames_by_pts_in_range": _frames_between_times,
}
