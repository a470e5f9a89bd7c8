"""What a job's videos are, how long they take to open, and how many frames are decoded for one."""

import contextlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.hooks.specimens import MOST_COPY_BYTES, OUT_OF_REACH
from feedline.study import seeking
from feedline.study.census import Census, Composition
from feedline.study.distribution import Distribution
from feedline.study.specimens import Specimen, Specimens

# Those that count their frames in the job.
_MEASURED = ("feedline", "pyav")


@dataclass(frozen=True)
class Decoding:
    # "feedline" for the engine, also where it stands in for a library.
    reader: str
    # Worked out from the keyframes, and else counted.
    is_estimate: bool
    frames_decoded: int
    frames_used: int
    decoded_per_used: float

    @staticmethod
    def of(reader: str, is_estimate: bool, decoded: int, used: int) -> "Decoding":
        return Decoding(reader, is_estimate, decoded, used, decoded / used)


@dataclass(frozen=True)
class Video:
    # During the measured steps.
    openings: int
    open_s: Distribution | None
    stored: Composition | None
    # The reader that takes most time comes first.
    decoding: list[Decoding] | None
    # Why some videos of the sample are not described.
    gaps: list[str]


@dataclass(frozen=True)
class _Call:
    """A note of `hooks/trails.py`."""

    video: str
    library: str
    kind: str
    frames: list[float]
    times: int


def _engines_census(work: _core.Work) -> Census:
    """From what src/video/observed.cpp records."""
    census, facts = Census(), work.facts
    for text, times in work.notes("video format").items():
        with contextlib.suppress(ValueError):  # A damaged note.
            container, codec, resolution = text.split("\t")
            census.add_format(container, codec, resolution, times)
    for name, histogram in (
        ("video length", census.frames),
        ("video microseconds", census.microseconds),
        ("video millihertz", census.millihertz),
        ("keyframe interval", census.keyframe_interval),
    ):
        histogram.merge(facts.get(name, _core.Histogram()))
    return census


def _gap(name: str, specimens: Sequence[Specimens]) -> str:
    if name == OUT_OF_REACH:
        return (
            f"A video that is a URL, a stream, or over {MOST_COPY_BYTES >> 20} MiB of bytes in "
            "memory is not described. Run `feedline scan` on the data."
        )
    if not specimens:
        return "Videos are described when the job has ended, and this profile did not get so far."
    if unavailable := next((each.unavailable for each in specimens if each.unavailable), None):
        return f"Videos cannot be described: {unavailable}."
    return (
        "Some videos could not be opened after the run: they were gone, overwritten, unreadable "
        "or too slow, or the temporary folder had no room. Run `feedline scan` on the data."
    )


def _calls(work: _core.Work) -> Iterator[_Call]:
    for text, times in work.notes("video call").items():
        with contextlib.suppress(ValueError, TypeError):  # A damaged note.
            video, _pid, _opening, library, kind, *frames = json.loads(text)
            yield _Call(str(video), str(library), str(kind), frames, times)


def _estimates(calls: Sequence[_Call], videos: dict[str, Specimen]) -> list[Decoding]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for call in calls:
        if (video := videos.get(call.video)) is None:
            continue
        with contextlib.suppress(ValueError, TypeError, OverflowError):  # A damaged note.
            decoded, used = seeking.price(call.library, call.kind, call.frames, video)
            totals[call.library].update(
                decoded=max(decoded, 0) * call.times, used=used * call.times
            )
    return [
        Decoding.of(library, True, each["decoded"], each["used"])
        for library, each in totals.items()
        if each["used"]
    ]


def _measurements(work: _core.Work) -> list[Decoding]:
    found, sums = [], {name: round(values.sum) for name, values in work.facts.items()}
    for reader in _MEASURED:
        decoded, used = (sums.get(f"frames {what} by {reader}") for what in ("decoded", "used"))
        if decoded and used:
            found.append(Decoding.of(reader, False, decoded, used))
    return found


def describe(work: _core.Work, specimens: Sequence[Specimens]) -> Video | None:
    """None for a loader that reads no video. `specimens` are those of the nodes that have any."""
    if not any(stage.startswith("video_") for stage in work.stages):
        return None
    videos = {name: video for node in specimens for name, video in node.videos.items()}
    census, calls, gaps = _engines_census(work), list(_calls(work)), {}
    openings = work.notes("video opening")
    if not openings and not census.frames.count:
        # A reader that was opened before the loader began shows only in its calls.
        openings = dict.fromkeys((call.video for call in calls), 1)
    for name, times in openings.items():
        if (video := videos.get(name)) is None:
            gaps[_gap(name, specimens)] = True
            continue
        census.add_format(video.container, video.codec, video.resolution, times)
        census.add_timing(video.frames, video.duration_s, video.keyframe_interval, times)
    decoding = _measurements(work) + _estimates(calls, videos)
    stages = work.stages

    def time_s(each: Decoding) -> float:
        stage = stages.get(f"video_decode:{each.reader}")
        return stage.self_s.sum if stage else 0

    open_s = work.facts.get("seconds to open a video", _core.Histogram())
    return Video(
        openings=open_s.count,
        open_s=Distribution.of(open_s),
        stored=census.composition(),
        decoding=sorted(decoding, key=time_s, reverse=True) or None,
        gaps=list(gaps),
    )
