"""The result of `feedline scan`, for a terminal."""

from collections import Counter
from collections.abc import Callable, Sequence

from rich.console import Console

from feedline.report import video
from feedline.report.baseline import show_rows
from feedline.report.rows import Rows
from feedline.report.terminal import say
from feedline.scan.balance import Balance, Spread
from feedline.scan.broken import Broken
from feedline.scan.captions import Captions
from feedline.scan.survey import Scan
from feedline.scan.tally import Images, Videos
from feedline.study.distribution import Distribution
from feedline.units import count, duration, percent, size

_MOST_BROKEN = 20
_KINDS = {
    "files": "loose files",
    "folder": "a folder",
    "manifest": "a manifest",
    "webdataset": "WebDataset shards",
    "parquet": "Parquet",
}
_PARTS = {"folder": "class folder", "webdataset": "shard", "parquet": "file"}
_NUMBERING = {"index": "the index", "packets": "reading every packet", "decoded": "decoding"}
_ORIENTATIONS = {
    **dict.fromkeys("24", "mirrored"),
    "3": "upside down",
    **dict.fromkeys("57", "sideways and mirrored"),
    **dict.fromkeys("68", "sideways"),
}


def _sizes(scan: Scan, each: Distribution | None, total_bytes: int) -> Rows:
    yield "Each file", video.spread(each, size)
    whole = size(total_bytes * scan.samples / scan.examined)
    if scan.is_sample:
        whole = f"about {whole}, going by the sample"
    repeats = " (a file counts for each row that names it)" if scan.kind == "manifest" else ""
    yield "In all", whole + repeats


def _images(scan: Scan, images: Images) -> Rows:
    yield "Formats", video.shares(images.formats)
    yield "Modes", video.shares(images.modes)
    yield "Resolutions", video.shares(images.resolutions)
    yield "Width", video.spread(images.width, "{:,.0f}".format)
    yield "Height", video.spread(images.height, "{:,.0f}".format)
    yield from _sizes(scan, images.size_bytes, images.total_bytes)
    yield "EXIF orientation", _orientations(images.exif_orientations)


def _orientations(counts: dict[str, int]) -> str:
    if not counts:
        return "none is stored turned or mirrored"
    looks: Counter[str] = Counter()
    for orientation, number in counts.items():
        looks[_ORIENTATIONS[orientation]] += number
    return (
        f"{count(sum(counts.values()), 'image')} will load {video.shares(looks)}. "
        "Viewers turn such images "
        "upright, and Pillow and Feedline do not. To do so, pass exif=True to fl.Image or "
        "fl.load_image, or call PIL.ImageOps.exif_transpose."
    )


def _videos(scan: Scan, videos: Videos) -> Rows:
    yield from video.composition(videos.stored)
    yield "Pixel formats", video.shares(videos.pixel_formats)
    yield from _sizes(scan, videos.size_bytes, videos.total_bytes)
    yield "Time to open", video.spread(videos.open_s, duration)
    yield "Frames found by", video.shares({_NUMBERING[k]: n for k, n in videos.numbering.items()})


def _recipes(videos: Videos) -> Rows:
    for recipe in videos.recipes:
        for place, each in enumerate(recipe.decoding):
            yield "" if place else recipe.frames, video.waste(each)


def _captions(captions: Captions) -> Rows:
    yield "Empty", f"{captions.empty:,} ({percent(captions.empty / max(captions.count, 1))})"
    if captions.words:
        yield "Characters", video.spread(captions.characters, "{:,.0f}".format)
        yield "Words", video.spread(captions.words, "{:,.0f}".format)


def _range(values: Spread, show: Callable[[float], str]) -> str:
    if values.min == values.max:
        return f"{show(values.min)} in each"
    return (
        f"{show(values.min)} to {show(values.max)}, median {show(values.median)}, "
        f"standard deviation {percent(values.variation)} of the mean"
    )


def _balance(shards: Balance) -> Rows:
    yield "Samples", _range(shards.samples, "{:,.0f}".format)
    yield "Size", _range(shards.size_bytes, size)
    for place, split in enumerate(shards.by_shard):
        shares = f"{split.least_samples:,} to {count(split.most_samples, 'sample')}"
        if split.least_samples == split.most_samples:
            shares = count(split.most_samples, "sample")
        idle = f", and idle for {percent(split.idle_fraction)} of an epoch" * (
            split.idle_fraction > 0
        )
        yield "" if place else "Split by shard", f"{split.readers} readers get {shares} each{idle}"


def _show_scale(console: Console, scan: Scan) -> None:
    more = f" and {len(scan.data) - 1:,} more" if len(scan.data) > 1 else ""
    parts = f" in {count(scan.parts, _PARTS[scan.kind])}" if scan.parts > 1 else ""
    title = f"{scan.data[0]}{more}: {_KINDS[scan.kind]}, {count(scan.samples, 'sample')}{parts}"
    about = "about " if scan.total_bytes_is_estimate else ""
    say(console, f"{title}, {about}{size(scan.total_bytes)}", "bold")
    if scan.kind in ("manifest", "parquet"):
        say(console, f"Media columns: {', '.join(scan.media_columns)}")
    if scan.shards:
        show_rows(console, count(scan.shards.count, _PARTS[scan.kind]), _balance(scan.shards))
    if scan.is_sample:
        say(
            console,
            f"All that follows is of a random sample of {scan.examined:,}. "
            "`--samples all` examines every one.",
            "yellow",
        )
    if scan.without_media:
        say(console, f"With no image or video: {count(scan.without_media, 'sample')}", "yellow")


def show_broken(console: Console, broken: Sequence[Broken]) -> None:
    for each in broken[:_MOST_BROKEN]:
        say(console, f"  {each.name}: {each.cause}. {each.remedy}.")
    if (more := len(broken) - _MOST_BROKEN) > 0:
        say(console, f"  and {more:,} more, which --json lists")


def show_scan(console: Console, scan: Scan) -> None:
    _show_scale(console, scan)
    if scan.images:
        show_rows(console, count(scan.images.count, "image"), _images(scan, scan.images))
    if scan.videos:
        show_rows(console, count(scan.videos.count, "video"), _videos(scan, scan.videos))
        show_rows(console, "Frames decoded", _recipes(scan.videos))
    for captions in scan.captions:
        title = f"{count(captions.count, 'caption')} in {captions.column!r}"
        show_rows(console, title, _captions(captions))
    console.print()
    among = " in the sample" if scan.is_sample else ""
    say(console, f"Broken{among}: {len(scan.broken) or 'none found'}", "bold")
    show_broken(console, scan.broken)
    if scan.check == "headers" and scan.images:
        say(console, "Only the start and the end of each image were read.", "yellow")
    for warning in scan.warnings:
        say(console, f"Warning: {warning}", "yellow")
