"""Scans a data set, and states the result."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from feedline.machine.cores import default_threads
from feedline.redact import redact_text
from feedline.scan.balance import Balance, balance_of, shards_of
from feedline.scan.broken import Broken
from feedline.scan.captions import Captions, caption_columns
from feedline.scan.data import Data, open_data
from feedline.scan.examination import Examination
from feedline.scan.tally import Images, Videos
from feedline.storage.locations import shown

FORMAT = 1
_MOST_THREADS = 16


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


def _not_measured(
    seen: Examination, videos: Videos | None, shards: Balance | None
) -> dict[str, str]:
    reasons = {} if shards else {"shards": "The data is not in shards or Parquet files."}
    if not seen.images:
        reasons["images"] = "No file that was examined is a readable image."
    if videos is None:
        missing = "".join(f"Videos cannot be examined: {each}." for each in seen.unexamined)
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
    threads = min(default_threads(), _MOST_THREADS)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", module="PIL")
        samples, broken = open_data(data)
        captions = caption_columns(samples, captions)
        seen = Examination(samples, captions, check, threads)
        seen.go_through(most)
    said = [str(each.message) for each in warned if each.category is UserWarning]
    said += [
        f"Files that may be videos were not examined ({times:,}): {reason}."
        for reason, times in seen.unexamined.items()
    ]
    images, videos = seen.images.result(), seen.videos.result()
    shards = balance_of(shards_of(samples)) if samples.kind in ("webdataset", "parquet") else None
    media_bytes = sum(each.total_bytes for each in (images, videos) if each)
    lengths = list(map(Captions.of, captions, seen.survey.captions))
    is_sample = seen.examined < samples.count
    return Scan(
        data=[redact_text(shown(name)) for name in data.names],
        kind=samples.kind,
        samples=samples.count,
        parts=samples.source.identity.parts if samples.source else 1,
        media_columns=list(samples.media),
        total_bytes=shards.total_bytes if shards else media_bytes * samples.count // seen.examined,
        total_bytes_is_estimate=is_sample and not shards,
        shards=shards,
        check=check,
        examined=seen.examined,
        is_sample=is_sample,
        without_media=seen.survey.without_media,
        images=images,
        videos=videos,
        captions=lengths,
        broken=sorted({*broken, *seen.broken}, key=lambda each: (each.name, each.cause)),
        warnings=[redact_text(text) for text in dict.fromkeys(said)],
        not_measured=_not_measured(seen, videos, shards) | _without_lengths(lengths),
    )
