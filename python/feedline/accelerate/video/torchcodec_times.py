"""torchcodec's arithmetic between indices, seconds and frames, down to its rounding."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from feedline import _core
from feedline.accelerate.video.stored import HandOver


def _round(value: float) -> int:
    """As C does, for values that are not negative."""
    whole = math.floor(value)
    return whole + (value - whole >= 0.5)


@dataclass(frozen=True)
class Times:
    """Of a video with a steady rate, and as `seek_mode="exact"` sees it."""

    ticks: list[int]
    keyframes: list[int]
    duration_ticks: int
    numerator: int
    denominator: int

    @staticmethod
    def of(video: _core.Video, description: _core.VideoDescription) -> "Times":
        """At a variable rate, the durations that torchcodec reports are FFmpeg's guesses."""
        ticks, tick, rate = video.ticks(), video.tick, description.claims.frame_rate
        if rate.numerator <= 0 or len(ticks) < 2 or ticks[0] < 0:
            raise HandOver("the file states no frame rate, has one frame, or starts before zero")
        period, rest = divmod(rate.denominator * tick.denominator, rate.numerator * tick.numerator)
        steps = set(map(int.__sub__, ticks[1:], ticks))
        # Matroska rounds each time to a tick, and states one duration for all frames.
        slack = 1 if description.container.startswith(("matroska", "webm")) else 0
        steady = steps <= {period, period + slack} and (slack or rest == 0)
        if period == 0 or not steady or abs(video.end_ticks - ticks[-1] - period) > slack:
            raise HandOver("torchcodec's durations are its own at a variable frame rate")
        return Times(ticks, video.keyframes(), period, tick.numerator, tick.denominator)

    def seconds(self, ticks: int) -> float:
        return float(ticks) * self.numerator / self.denominator

    def nearest_ticks(self, seconds: float) -> int:
        return _round(seconds * self.denominator / self.numerator)

    def start_s(self, frame: int) -> float:
        return self.seconds(self.ticks[frame])

    def end_s(self, frame: int) -> float:
        return self.seconds(self.ticks[frame] + self.duration_ticks)

    def played_at(self, seconds: float) -> int:
        """The first frame that has not ended by then."""
        frame = bisect_right(range(len(self.ticks)), seconds, key=self.end_s)
        if frame == len(self.ticks):
            raise HandOver("a time is past the last frame")
        if frame + 1 in self.keyframes and self.nearest_ticks(seconds) >= self.ticks[frame + 1]:
            raise HandOver("a time rounds up to a keyframe, where torchcodec's answer varies")
        return frame


@dataclass(frozen=True)
class Exact:
    """An index is a frame."""

    times: Times

    @property
    def indices(self) -> int:
        return len(self.times.ticks)

    @property
    def begin_s(self) -> float:
        return self.times.start_s(0)

    @property
    def end_s(self) -> float:
        return self.times.end_s(-1)

    def frame(self, index: int) -> int:
        return index

    def index_at(self, seconds: float) -> int:
        return bisect_right(self.times.ticks, seconds, key=self.times.seconds) - 1

    def index_after(self, seconds: float) -> int:
        return bisect_left(self.times.ticks, seconds, key=self.times.seconds)


@dataclass(frozen=True)
class Approximate:
    """An index is a time at the header's rate, and gives the first frame from then on."""

    times: Times
    indices: int
    begin_s: float
    end_s: float
    fps: float

    def frame(self, index: int) -> int:
        ticks = self.times.ticks
        frame = bisect_left(ticks, self.times.nearest_ticks(self.begin_s + index / self.fps))
        if frame == len(ticks):
            raise HandOver("the header promises more frames than the file has")
        return frame

    def index_at(self, seconds: float) -> int:
        return math.floor((seconds - self.begin_s) * self.fps)

    def index_after(self, seconds: float) -> int:
        return math.ceil((seconds - self.begin_s) * self.fps)


Indexing = Exact | Approximate


def resampled_times_s(start_s: float, stop_s: float, fps: float) -> list[float]:
    return [start_s + place * (1.0 / fps) for place in range(_round((stop_s - start_s) * fps))]
