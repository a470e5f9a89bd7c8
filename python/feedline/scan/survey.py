"""Chooses the samples of a scan, examines them on every core, and states the result."""

import itertools
import os
import random
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

from feedline import _core
from feedline.redact import redact_text
from feedline.scan import media
from feedline.scan.balance import Balance, balance_of, shards_of
from feedline.scan.broken import Broken
from feedline.scan.captions import Captions, caption_columns
from feedline.scan.data import Data, open_data
from feedline.scan.samples import FAR_THREADS, Samples
from feedline.scan.tally import Images, ImageTally, Videos, VideoTally
from feedline.storage.locations import shown

FORMAT = 1
# Unless the user says how many, a scan ends once it has seen so many samples, images or videos.
USUAL_SAMPLES, USUAL_VIDEOS = 10_000, 256
_MOST_THREADS = 16
# The samples that are examined between two looks at those limits.
_ROUND = 128
# With no such limit, and so that the threads seldom wait for each other.
_LONG_ROUND = 8192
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
    # Of the shards or Parquet files, or else of the media, going by the samples that were examined.
    total_bytes: int
    total_bytes_is_estimate: bool
    # None unless it lies in shards or Parquet files.
    shards: Balance | None
    check: str
    # Of the samples. All that follows is of these alone.
    examined: int
    is_sample: bool
    without_media: int
    images: Images | None
    videos: Videos | None
    captions: list[Captions]
    broken: list[Broken]
    warnings: list[str]
    not_measured: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def _order(samples: Samples, most: int, whole: bool) -> Iterator[int]:
    """Any beginning of it is a random sample, the same each time, unless it is to be `whole`."""
    if whole:
        return iter(range(samples.count))
    run = max(min(samples.native.locality.least_run, most // _LEAST_RUNS, _ROUND), 1)
    starts = range(0, samples.count, run)
    # One of them may be the last, which is short.
    drawn = random.Random(0).sample(starts, min(most // run + 2, len(starts)))
    runs = (range(start, min(start + run, samples.count)) for start in drawn)
    return itertools.islice(itertools.chain.from_iterable(runs), most)


class _Findings:
    """The native survey counts the plain images, and hands over the samples that hold more."""

    def __init__(self, samples: Samples, captions: list[str], check: str, threads: int) -> None:
        reader = samples.reader(captions, threads)
        self._samples, self._threads = samples, FAR_THREADS if reader.is_far else threads
        # More decoders than cores would lengthen the times that are measured.
        self._cores = threading.Semaphore(threads)
        self._depth = media.Depth(decodes_images=check == "pixels")
        self.survey = _core.Survey(
            reader,
            captions,
            _core.ImageCheck[check.upper()],
            media.most_pixels(),
        )
        self.examined = 0
        self.images, self.videos = ImageTally(), VideoTally()
        self.broken: set[Broken] = set()
        self.unexamined: Counter[str] = Counter()

    def go_through(self, most: int | None) -> None:
        whole = most is not None and most >= self._samples.count
        order = _order(self._samples, most or USUAL_SAMPLES, whole)
        step = _LONG_ROUND if most else _ROUND
        pool = ThreadPoolExecutor(self._threads)
        try:
            while (most or not self._suffice()) and (due := sorted(itertools.islice(order, step))):
                self.survey.begin_round(due)
                judged: dict[int, list[media.Verdict]] = {}
                for task in [pool.submit(self._judge) for _ in range(self._threads)]:
                    judged |= task.result()
                self.survey.end_round()
                self.examined += len(due)
                for sample in sorted(judged):
                    self._add(judged[sample])
        finally:
            self.survey.stop()
            pool.shutdown(cancel_futures=True)
        self.images.add_counted(self.survey.images)

    def _judge(self) -> dict[int, list[media.Verdict]]:
        judged: dict[int, list[media.Verdict]] = {}
        while (sample := self.survey.next()) is not None:
            doubtful = (file for file in sample.media if file.plain_size is None)
            with self._cores:
                verdicts = [media.examine(file, sample.number, self._depth) for file in doubtful]
            judged[sample.number] = [*self._samples.faults_of(sample), *verdicts]
        return judged

    def _add(self, verdicts: list[media.Verdict]) -> None:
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

    def _suffice(self) -> bool:
        images = len(self.images) + self.survey.images.size_bytes.count
        return len(self.videos) >= USUAL_VIDEOS or images >= USUAL_SAMPLES


def _not_measured(
    findings: _Findings, videos: Videos | None, shards: Balance | None
) -> dict[str, str]:
    reasons = {} if shards else {"shards": "The data is not in shards or Parquet files."}
    if not findings.images:
        reasons["images"] = "No file that was examined is a readable image."
    if videos is None:
        missing = "".join(f"Videos cannot be examined: {each}." for each in findings.unexamined)
        reasons["videos"] = missing or "No file that was examined is a readable video."
    elif videos.stored.duration_s is None:
        for key in ("duration_s", "frames_per_s"):
            reasons[f"videos.stored.{key}"] = "No video tells how long it lasts."
    return reasons


def _without_lengths(captions: list[Captions]) -> dict[str, str]:
    keys = ("characters", "words") if any(each.words is None for each in captions) else ()
    return {f"captions[].{key}": "Every caption of the column is empty." for key in keys}


def scan(
    data: Data, most: int | None = None, check: str = "structure", captions: Sequence[str] = ()
) -> Scan:
    """Examines `most` samples, or with None as many as take a short while."""
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", module="PIL")
        samples, broken = open_data(data)
        captions = caption_columns(samples, captions)
        findings = _Findings(samples, captions, check, threads)
        findings.go_through(most)
    said = [str(each.message) for each in warned if each.category is UserWarning]
    said += [
        f"Files that may be videos were not examined ({times:,}): {reason}."
        for reason, times in findings.unexamined.items()
    ]
    images, videos = findings.images.result(), findings.videos.result()
    shards = balance_of(shards_of(samples)) if samples.kind in ("webdataset", "parquet") else None
    media_bytes = sum(each.total_bytes for each in (images, videos) if each)
    lengths = list(map(Captions.of, captions, findings.survey.captions))
    is_sample = findings.examined < samples.count
    return Scan(
        data=[redact_text(shown(name)) for name in data.names],
        kind=samples.kind,
        samples=samples.count,
        parts=samples.source.identity.parts if samples.source else 1,
        media_columns=list(samples.media),
        total_bytes=shards.total_bytes
        if shards
        else media_bytes * samples.count // findings.examined,
        total_bytes_is_estimate=is_sample and not shards,
        shards=shards,
        check=check,
        examined=findings.examined,
        is_sample=is_sample,
        without_media=findings.survey.without_media,
        images=images,
        videos=videos,
        captions=lengths,
        broken=sorted({*broken, *findings.broken}, key=lambda each: (each.name, each.cause)),
        warnings=[redact_text(text) for text in dict.fromkeys(said)],
        not_measured=_not_measured(findings, videos, shards) | _without_lengths(lengths),
    )
