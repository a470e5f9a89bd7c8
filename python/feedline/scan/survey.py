"""Chooses the samples of a scan, examines them on every core, and states the result."""

import itertools
import os
import random
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

from feedline.redact import redact_text
from feedline.scan import media
from feedline.scan.broken import Broken
from feedline.scan.data import Data, open_data
from feedline.scan.samples import Samples, SourceSamples
from feedline.scan.tally import Images, ImageTally, Videos, VideoTally

FORMAT = 1
# Unless the user says how many, a scan ends once it has seen so many samples, images or videos.
USUAL_SAMPLES, USUAL_VIDEOS = 10_000, 256
_MOST_THREADS = 16
# The samples that are examined between two looks at those limits.
_ROUND = 128
# A sample is drawn from at least so many places.
_LEAST_RUNS = 32


@dataclass(frozen=True)
class Scan:
    data: list[str]
    kind: str
    samples: int
    # Class folders, shards or Parquet files.
    parts: int
    media_columns: list[str]
    # Of the samples. All that follows is of these alone.
    examined: int
    is_sample: bool
    without_media: int
    images: Images | None
    videos: Videos | None
    broken: list[Broken]
    warnings: list[str]
    not_measured: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def _order(samples: Samples, most: int, whole: bool) -> Iterator[int]:
    """Any beginning of it is a random sample, the same each time, unless it is to be `whole`."""
    if whole:
        return iter(range(samples.count))
    run = max(min(samples.least_run, most // _LEAST_RUNS, _ROUND), 1)
    starts = range(0, samples.count, run)
    # One of them may be the last, which is short.
    drawn = random.Random(0).sample(starts, min(most // run + 2, len(starts)))
    runs = (range(start, min(start + run, samples.count)) for start in drawn)
    return itertools.islice(itertools.chain.from_iterable(runs), most)


def _examine(samples: Samples, sample: int) -> list[media.Verdict]:
    return [
        each if isinstance(each, Broken) else media.examine(each, sample)
        for each in samples.files(sample)
    ]


class _Findings:
    def __init__(self, broken: list[Broken]) -> None:
        self.examined = self.without_media = 0
        self.images, self.videos = ImageTally(), VideoTally()
        self.broken = set(broken)
        self.unexamined: Counter[str] = Counter()

    def add(self, verdicts: list[media.Verdict]) -> None:
        self.examined += 1
        self.without_media += not verdicts
        for each in verdicts:
            match each:
                case media.ImageFile():
                    self.images.add(each)
                case media.VideoFile():
                    self.videos.add(each)
                case media.Unexamined():
                    self.unexamined[each.reason] += 1
                case Broken():
                    self.broken.add(each)

    def suffice(self) -> bool:
        return len(self.videos) >= USUAL_VIDEOS or len(self.images) >= USUAL_SAMPLES


def _go_through(samples: Samples, most: int | None, threads: int, findings: _Findings) -> None:
    order = _order(samples, most or USUAL_SAMPLES, most is not None and most >= samples.count)
    pool = ThreadPoolExecutor(threads)
    try:
        while (most or not findings.suffice()) and (due := sorted(itertools.islice(order, _ROUND))):
            for verdicts in pool.map(lambda sample: _examine(samples, sample), due):
                findings.add(verdicts)
    finally:
        pool.shutdown(cancel_futures=True)


def _not_measured(findings: _Findings, videos: Videos | None) -> dict[str, str]:
    reasons = {}
    if not findings.images:
        reasons["images"] = "No file that was examined is a readable image."
    if videos is None:
        missing = "".join(f"Videos cannot be examined: {each}." for each in findings.unexamined)
        reasons["videos"] = missing or "No file that was examined is a readable video."
    elif videos.stored.duration_s is None:
        for key in ("duration_s", "frames_per_s"):
            reasons[f"videos.stored.{key}"] = "No video tells how long it lasts."
    return reasons


def scan(data: Data, most: int | None = None) -> Scan:
    """Examines `most` samples, or with None as many as take a short while."""
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", module="PIL")
        samples, broken = open_data(data, threads)
        findings = _Findings(broken)
        _go_through(samples, most, threads, findings)
    said = [str(each.message) for each in warned if each.category is UserWarning]
    said += [
        f"Files that may be videos were not examined ({times:,}): {reason}."
        for reason, times in findings.unexamined.items()
    ]
    videos = findings.videos.result()
    return Scan(
        data=[redact_text(name) for name in data.names],
        kind=samples.kind,
        samples=samples.count,
        parts=samples.source.identity.parts if isinstance(samples, SourceSamples) else 1,
        media_columns=list(samples.media),
        examined=findings.examined,
        is_sample=findings.examined < samples.count,
        without_media=findings.without_media,
        images=findings.images.result(),
        videos=videos,
        broken=sorted(findings.broken, key=lambda each: (each.name, each.cause)),
        warnings=[redact_text(text) for text in dict.fromkeys(said)],
        not_measured=_not_measured(findings, videos),
    )
