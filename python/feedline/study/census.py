"""Counts what a set of videos is made of, for the profile and for `feedline scan`."""

from collections import Counter
from dataclasses import dataclass

from feedline import _core
from feedline.study.distribution import Distribution

_MOST_KINDS = 12
# The kinds that are told apart while counting, so that memory is bounded.
_MOST_COUNTED = 1 << 16
OTHER = "other"


def count_kind(counts: Counter[str], kind: str, times: int = 1) -> None:
    counts[kind if kind in counts or len(counts) < _MOST_COUNTED else OTHER] += times


def commonest(counts: Counter[str]) -> dict[str, int]:
    """The commonest first, and the rest as one."""
    ranked = sorted((-count, kind) for kind, count in counts.items() if kind != OTHER)
    listed = {kind: -count for count, kind in ranked[:_MOST_KINDS]}
    rest = counts.total() - sum(listed.values())
    return listed | ({OTHER: rest} if rest else {})


@dataclass(frozen=True)
class Composition:
    # How many videos all this is of.
    described: int
    containers: dict[str, int]
    codecs: dict[str, int]
    resolutions: dict[str, int]
    frames: Distribution | None
    duration_s: Distribution | None
    frames_per_s: Distribution | None
    # Of each video, the most frames from a keyframe to the next one or to the end.
    keyframe_interval_frames: Distribution | None


class Census:
    """The histograms have the whole units in which the event log holds them."""

    def __init__(self) -> None:
        self._containers: Counter[str] = Counter()
        self._codecs: Counter[str] = Counter()
        self._resolutions: Counter[str] = Counter()
        self.frames = _core.Histogram()
        self.microseconds = _core.Histogram()
        self.millihertz = _core.Histogram()
        self.keyframe_interval = _core.Histogram()

    def add_format(self, container: str, codec: str, resolution: str, times: int = 1) -> None:
        count_kind(self._containers, container, times)
        count_kind(self._codecs, codec, times)
        count_kind(self._resolutions, resolution, times)

    def add_timing(
        self, frames: int, duration_s: float, keyframe_interval: int, times: int = 1
    ) -> None:
        self.frames.add(frames, times)
        self.keyframe_interval.add(keyframe_interval, times)
        if duration_s > 0:
            self.microseconds.add(round(duration_s * 1e6), times)
            self.millihertz.add(round(frames / duration_s * 1e3), times)

    def composition(self) -> Composition | None:
        if not self.frames.count:
            return None
        return Composition(
            described=self.frames.count,
            containers=commonest(self._containers),
            codecs=commonest(self._codecs),
            resolutions=commonest(self._resolutions),
            frames=Distribution.of(self.frames),
            duration_s=Distribution.of(self.microseconds, per=1e6),
            frames_per_s=Distribution.of(self.millihertz, per=1e3),
            keyframe_interval_frames=Distribution.of(self.keyframe_interval),
        )
