"""Reduces a summary to the facts of its training loader.

A loader's description is JSON from the job, so any value in it may be absent or of another type.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from feedline.study.manifest.host import Host
from feedline.study.tools.facts import RESUME, Data, Facts, Pipeline, release_of

if TYPE_CHECKING:
    from feedline.study.summary import Summary

_T = TypeVar("_T")

_IMAGE_FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "jpeg"),
    **dict.fromkeys((".jp2", ".j2k"), "jpeg2000"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **{f".{name}": name for name in ("png", "webp", "bmp", "ppm", "pgm", "avif", "heic", "jxl")},
}
_VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg")
_LOOSE = (*_IMAGE_FORMATS, *_VIDEOS, ".gif")
_LAYOUTS = {
    **dict.fromkeys(_LOOSE, "files"),
    **dict.fromkeys((".tgz", ".tar.gz"), "tar.gz"),
    **dict.fromkeys((".h5", ".hdf5"), "hdf5"),
    ".mdb": "lmdb",
    **{f".{name}": name for name in ("tar", "parquet", "mds", "arrow", "beton", "tfrecord", "zip")},
}
_FEEDLINE_LAYOUTS = {"folder": "files", "manifest": "files", "parquet": "parquet"}
_PLAIN_SAMPLERS = (
    *("SequentialSampler", "RandomSampler", "DistributedSampler", "BatchSampler", "built in"),
    # torchdata's, accelerate's and timm's forms of the same.
    *("StatefulDistributedSampler", "SeedableRandomSampler", "BatchSamplerShard"),
    *("SkipBatchSampler", "OrderedDistributedSampler"),
)
_PLAIN_COLLATES = (None, "default_collate", "default_convert")
# Why the manifest has no GPUs, where that proves that the job has none.
_NO_GPU = ("no NVIDIA driver", "NVML shows no GPU")


def _get(record: Any, path: str, kind: type[_T]) -> _T | None:
    for key in path.split("."):
        record = record.get(key) if type(record) is dict else None
    return record if type(record) is kind else None


def _names(record: Any, path: str) -> list[str]:
    return [name for name in _get(record, path, list) or () if type(name) is str]


def _datasets(dataset: Any) -> Iterator[Any]:
    yield dataset
    for part in _get(dataset, "parts", list) or ():
        yield from _datasets(part)


def _needs(summary: "Summary") -> tuple[str, ...]:
    causes = [
        finding.cause
        for finding in summary.findings
        if finding.status in ("observed", "confirmed") and finding.cause != "compute_bound"
    ]
    restarts = summary.metrics.restarts.job_restarts
    if any(restart.samples_repeated or restart.samples_skipped for restart in restarts):
        causes.append(RESUME)
    return tuple(dict.fromkeys(causes))


def _has_nvidia_gpu(hosts: Sequence[Host], versions: dict[str, str]) -> bool | None:
    if "hip" in versions or any(h.not_measured.get("gpus", "").startswith(_NO_GPU) for h in hosts):
        return False
    return True if all(host.gpus for host in hosts) else None


def _driver_cuda(hosts: Sequence[Host]) -> str | None:
    known = [host.gpus.cuda_driver_version for host in hosts if host.gpus]
    return min(filter(None, known), key=lambda each: release_of(each) or (0, 0), default=None)


def _place(summary: "Summary", paths: Sequence[str]) -> str | None:
    use = summary.metrics.storage
    if (use and use.network and use.network.bytes) or any(
        re.match(r"pipe:|(?!file:)[A-Za-z][\w+.-]*://", path) for path in paths
    ):
        return "remote"
    kinds = {place.kind for node in summary.storage for place in node}
    if kinds & {"url", "pipe"}:
        return "remote"
    if kinds & {"network", "fuse", "automount"}:
        return "mounted"
    return "local" if kinds and "unknown" not in kinds else None


def _data(summary: "Summary", datasets: Sequence[Any], seen_suffixes: Sequence[str]) -> Data:
    shards = [path for each in datasets if (path := _get(each, "shards.example", str))]
    suffixes = {
        *seen_suffixes,
        *(suffix for each in datasets for suffix in _get(each, "files.suffixes", dict) or ()),
        # A shard may be a URL with a query, or stand in the middle of a command.
        *(s for path in shards for s in re.findall(r"(?:\.tar)?\.\w+(?![\w/.])", path.lower())),
    }
    layouts = {_LAYOUTS.get(suffix) for suffix in suffixes}
    layouts |= {_FEEDLINE_LAYOUTS.get(_get(each, "format", str) or "") for each in datasets}
    video, inputs = summary.metrics.video, summary.workload.inputs
    counts = (_get(each, "shards.count", int) for each in datasets)
    return Data(
        layouts=frozenset(filter(None, layouts)),
        place=_place(summary, [*shards, *(r for each in datasets for r in _names(each, "roots"))]),
        shards=min(filter(None, counts), default=None),
        samples=_get(datasets[0], "samples", int),
        image_formats=frozenset(filter(None, map(_IMAGE_FORMATS.get, suffixes))),
        has_video=video is not None or not suffixes.isdisjoint(_VIDEOS),
        video_codecs=frozenset(video.stored.codecs if video and video.stored else ()) - {"other"},
        has_tokens=bool(inputs and any(field.kind == "sequence" for field in inputs.fields)),
    )


def _own_sampler(settings: Any) -> str | None:
    inner = _get(settings, "sampler_settings.class", str)
    if inner is None:
        return None
    for name in (_get(settings, "batch_sampler.class", str), inner):
        if name is not None and name not in _PLAIN_SAMPLERS:
            return name
    return (
        f"{inner} with replacement"
        if _get(settings, "sampler_settings.replacement", bool)
        else None
    )


def _pipeline(summary: "Summary", settings: Any, datasets: Sequence[Any]) -> Pipeline:
    sampler = _get(settings, "sampler", str)
    stages = [stage.name.partition(":") for stage in summary.metrics.stages]
    costliest = next((name for kind, _, name in stages if kind == "transform" and name), None)
    return Pipeline(
        loader_class=_get(settings, "class", str),
        kind=sampler and {"built in": "feedline", "none": "other"}.get(sampler, "dataloader"),
        is_iterable=_get(settings, "dataset_kind", str) == "iterable",
        workers=_get(settings, "num_workers", int) or 0,
        in_order=_get(settings, "in_order", bool) is not False,
        own_sampler=_own_sampler(settings),
        has_own_collate=_get(settings, "collate_fn", str) not in _PLAIN_COLLATES,
        stages=frozenset(name for each in datasets for name in _names(each, "stages")),
        transforms=tuple(_names(settings, "transforms")),
        # Under `accelerate`, several of torchvision's run as one stage, which names none.
        costliest_transform=None if costliest == "fused transforms" else costliest,
        video_readers=frozenset(n for kind, _, n in stages if kind.startswith("video_") and n),
        is_accelerated=summary.record.settings.get("accelerate", "off") != "off",
    )


def facts_of(summary: "Summary") -> Facts:
    name, hosts = summary.workload.loader, [node.host for node in summary.nodes]
    main = next(iter(summary.main_loaders), None)
    files = next((each.files for each in summary.data if each.loader == name), None)
    datasets = list(_datasets(main and main.data))
    return Facts(
        needs=_needs(summary),
        relieved_by={
            finding.cause: finding.experiment
            for finding in summary.findings
            if finding.status == "confirmed" and finding.experiment
        },
        versions=summary.versions,
        has_nvidia_gpu=_has_nvidia_gpu(hosts, summary.versions),
        driver_cuda=_driver_cuda(hosts),
        ranks=summary.workload.world_size or 1,
        data=_data(summary, datasets, list(files.suffixes) if files else []),
        pipeline=_pipeline(summary, main and main.settings, datasets),
    )
