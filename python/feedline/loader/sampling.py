"""Which frames of a video make a sample: the public samplers, and their use from Python."""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from feedline import _core, arguments
from feedline.loader.seeded import seeded

# In one sample, over all its clips.
MOST_FRAMES = 2**16
_MOST_CLIPS, _MOST_STRIDE, _MOST_FPS = 1024, 2**24, 10**6
_DEFAULT_MAX_FRAMES = 768

Short = Literal["repeat", "raise"]
Start = Literal["random", "center", "first", "even"]


def _count(name: str, value: Any) -> int:
    return arguments.whole_number(name, value, 1, MOST_FRAMES)


def _start(start: Any) -> _core.WindowStart:
    arguments.one_of("start", start, "random", "center", "first", "even")
    return _core.WindowStart[start.upper()]


def _sampler(rule: Any, longest: int, clips: Any, short: Any) -> _core.FrameSampler:
    arguments.one_of("short", short, "repeat", "raise")
    count = 1 if clips is None else arguments.whole_number("clips", clips, 1, _MOST_CLIPS)
    if longest * count > MOST_FRAMES:
        raise ValueError(f"{count} clips of {longest} frames are past the limit of {MOST_FRAMES}")
    return _core.FrameSampler(rule, count, short == "repeat")


def frame_rate(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number of frames for each second, not {value!r}")
    if not 1 / _MOST_FPS <= float(value) <= _MOST_FPS:
        raise ValueError(f"{name} must be from {1 / _MOST_FPS:f} to {_MOST_FPS}, not {value}")
    return float(value)


@dataclass(frozen=True)
class Uniform:
    """`n` frames spread over the video: `linspace(0, frames - 1, n)`, rounded.

    Args:
        random: Cut the video into `n` equal segments instead, and draw a frame from each.
        clips: Give this many clips, on an axis of their own. Each spans the whole video.
        short: With too few frames, "repeat" the last one or "raise".
    """

    n: int
    _: KW_ONLY
    random: bool = False
    clips: int | None = None
    short: Short = "repeat"

    def __post_init__(self) -> None:
        self.native()

    def native(self) -> _core.FrameSampler:
        if not isinstance(self.random, bool):
            raise TypeError(f"random must be True or False, not {self.random!r}")
        n = _count("n", self.n)
        return _sampler(_core.UniformFrames(n, self.random), n, self.clips, self.short)


@dataclass(frozen=True)
class Window:
    """`n` frames, each `stride` frames after the last.

    Args:
        start: "random", or for evaluation "center", "first", or "even", which spreads several clips
            from the first frame to the last.
        clips, short: As for `Uniform`.
    """

    n: int
    stride: int = 1
    _: KW_ONLY
    start: Start = "random"
    clips: int | None = None
    short: Short = "repeat"

    def __post_init__(self) -> None:
        self.native()

    def native(self) -> _core.FrameSampler:
        n = _count("n", self.n)
        stride = arguments.whole_number("stride", self.stride, 1, _MOST_STRIDE)
        rule = _core.FrameWindow(n, stride, _start(self.start))
        return _sampler(rule, n, self.clips, self.short)


@dataclass(frozen=True)
class Rate:
    """`fps` frames for each second, by their timestamps.

    Args:
        n: Take this many, from a start. With None they span the video, so their number varies.
        start: With `n`, as for `Window`. The default is "random".
        min_frames, max_frames, multiple: Without `n`, the number of frames stays within these
            bounds, and is rounded down to a multiple. The defaults are 1, 768 and 1.
        clips, short: As for `Uniform`.
    """

    fps: float
    n: int | None = None
    _: KW_ONLY
    start: Start | None = None
    min_frames: int | None = None
    max_frames: int | None = None
    multiple: int | None = None
    clips: int | None = None
    short: Short = "repeat"

    def __post_init__(self) -> None:
        self.native()

    def native(self) -> _core.FrameSampler:
        fps = frame_rate("fps", self.fps)
        if self.n is None:
            return self._spread(fps)
        if (self.min_frames, self.max_frames, self.multiple) != (None, None, None):
            raise ValueError("n fixes the number of frames: leave out min_frames and the like")
        n = _count("n", self.n)
        rule = _core.TimedWindow(n, fps, _start("random" if self.start is None else self.start))
        return _sampler(rule, n, self.clips, self.short)

    def _spread(self, fps: float) -> _core.FrameSampler:
        if self.start is not None:
            raise ValueError("start needs n: without it, the frames span the whole video")
        multiple = 1 if self.multiple is None else _count("multiple", self.multiple)
        low = 1 if self.min_frames is None else _count("min_frames", self.min_frames)
        high = (
            _DEFAULT_MAX_FRAMES
            if self.max_frames is None
            else _count("max_frames", self.max_frames)
        )
        least, most = low + -low % multiple, high - high % multiple
        if least > most:
            raise ValueError(
                f"no multiple of {multiple} lies from min_frames={low} to max_frames={high}"
            )
        rule = _core.TimedSpread(fps, least, most, multiple)
        return _sampler(rule, most, self.clips, self.short)


@dataclass(frozen=True, eq=False)
class VideoInfo:
    """What a callable chooses from: the video, or the part of it within the time range.

    Attributes:
        frames: The callable's indices are below this.
        fps: The mean rate. NaN if the video has no duration.
        size: The width and height of the upright frames.
        timestamps_s: When each frame is displayed, from the first frame of the whole video.
    """

    frames: int
    duration_s: float
    fps: float
    size: tuple[int, int]
    timestamps_s: npt.NDArray[np.float64]


Indices = Sequence[int] | Sequence[Sequence[int]] | npt.NDArray[np.integer[Any]]
Frames = Uniform | Window | Rate | Indices | Callable[[VideoInfo], Any]


@dataclass(frozen=True)
class Choice:
    """Frames of the whole video, and when each is displayed. The clips are of one length."""

    clips: list[list[int]]
    several: bool  # Whether the clips get an axis, even if there is one.
    times_s: list[list[float]]


def _plain(values: Any) -> Any:
    values = values.tolist() if hasattr(values, "tolist") else values
    is_list = isinstance(values, Sequence) and not isinstance(values, str | bytes | bytearray)
    return values if is_list else None


def _index(value: Any) -> int:
    try:
        if isinstance(value, bool):
            raise TypeError
        index = operator.index(value)
    except TypeError:
        raise TypeError(f"a frame's index must be a whole number, not {value!r:.60}") from None
    if not 0 <= index < 2**63:
        raise ValueError(f"a frame's index must be from 0 to the video's last, not {index}")
    return index


def _listed(indices: Any, expected: str) -> tuple[_core.FrameSampler, bool]:
    outer = _plain(indices)
    if outer is None:
        raise TypeError(f"{expected}, not {indices!r:.60}")
    several = bool(outer) and _plain(outer[0]) is not None
    clips = [_plain(clip) for clip in outer] if several else [outer]
    if any(clip is None or len(clip) != len(clips[0]) for clip in clips):
        raise ValueError("the clips of a sample must be lists of one length")
    if not 0 < (count := len(clips) * len(clips[0])) <= MOST_FRAMES:
        raise ValueError(f"a sample must have from 1 to {MOST_FRAMES} frames, not {count}")
    rule = _core.ListedFrames([_index(frame) for clip in clips for frame in clip])
    return _core.FrameSampler(rule, len(clips), True), several


def native_sampler(frames: Frames) -> tuple[_core.FrameSampler, bool] | None:
    """With whether the clips get an axis. None for a callable. Raises for what is no sampler."""
    if isinstance(frames, Uniform | Window | Rate):
        return frames.native(), frames.clips is not None
    if callable(frames) and not isinstance(frames, type):
        return None
    return _listed(frames, "frames must be a sampler such as fl.Uniform(8), indices or a callable")


def draws(frames: Frames) -> bool:
    """Whether the key can change the choice."""
    if isinstance(frames, Uniform):
        return frames.random
    if isinstance(frames, Window):
        return frames.start == "random"
    if isinstance(frames, Rate):
        return frames.n is not None and frames.start in (None, "random")
    return callable(frames)


def _info(video: _core.Video, within: _core.TimeRange) -> VideoInfo:
    stretch = _core.stretch_of(video, within)
    first, frames = stretch.first, stretch.frames
    # With the end of the last frame, which the range may have cut short.
    last = min(first + frames + 1, video.frames)
    edges = np.array([*_core.frame_times_s(video, range(first, last)), video.duration_s])
    edges.flags.writeable = False
    shown_s = float(edges[frames] - edges[0])
    fps = frames / shown_s if shown_s > 0 else math.nan
    duration_s = stretch.end_s - stretch.start_s
    return VideoInfo(frames, duration_s, fps, video.description.size, edges[:frames])


def choose(
    frames: Frames,
    video: _core.Video,
    key: int,
    start_s: float | None = None,
    end_s: float | None = None,
) -> Choice:
    """Raises `_core.BadData` if the video lacks what is asked for."""
    within = _core.TimeRange(start_s, end_s)
    native = native_sampler(frames)
    if native is None:
        assert callable(frames)
        info = _info(video, within)
        # The transform has the same key, and must not repeat these numbers.
        with seeded(_core.digest(b"frames", key)):
            indices = frames(info)
        native = _listed(indices, "the callable must give indices, or a list of them for each clip")
    sampler, several = native
    chosen = sampler.choose(video, within, key)
    length = len(chosen) // sampler.clips
    clips = [chosen[first : first + length] for first in range(0, len(chosen), length)]
    return Choice(clips, several, list(map(functools.partial(_core.frame_times_s, video), clips)))
