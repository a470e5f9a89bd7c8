"""The causes that are a stage of making batches."""

from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile
from math import inf, prod

from feedline.study.findings import delivery
from feedline.study.findings.finding import Finding
from feedline.study.findings.job import Job
from feedline.study.findings.memory import field_bytes
from feedline.study.findings.ranking import Found, Place
from feedline.units import duration, size

# A stage is named if it has this share of the time that makes batches.
LEAST_SHARE = 0.10
_VIDEO_STAND_INS = ("video_decode:torchcodec", "video_decode:decord")
_TO_TENSOR = ("ToTensor", "PILToTensor", "ToImage", "MaybeToTensor", "MaybePILToTensor")
_FUSED_WITH_IT = ("Normalize", "ToDtype")


def _starvation(job: Job) -> tuple[float, str] | None:
    """Threads that read ahead may wait as long as they like, while the others have work in hand."""
    if (threads := job.pacers[0].threads if job.stragglers else job.metrics.threads) is None:
        return None
    share = threads.storage_share
    evidence = f"The making threads wait for reads {threads.starved_fraction:.0%} of their time."
    # Where cores are short, what the readers compute is taken from the others.
    uses = [machine.use for machine in job.machines]
    short = any(u.job_cores and u.job_cores.mean > 0.8 * (u.usable_cores or inf) for u in uses)
    cpu_s = threads.read.cpu_s + threads.make.cpu_s + threads.python.cpu_s
    if short and threads.read.cpu_s > share * cpu_s:
        share = threads.read.cpu_s / cpu_s
        evidence = f"Reading takes {share:.0%} of the loader's CPU time, and no core is spare."
    return (share, evidence) if share >= LEAST_SHARE else None


def _shares(job: Job, *prefixes: str) -> tuple[float, str]:
    """That of these stages together, and the name of the costliest."""
    times_s: Counter[str] = Counter()
    for stage in job.stages:
        if stage.phase == "make":
            times_s[stage.name] += round(stage.self_s * 1e9)
    own = [(name, time) for name, time in times_s.most_common() if name.startswith(prefixes)]
    if not own or not times_s.total():
        return 0, ""
    starved = _starvation(job)
    share = sum(time for _, time in own) / times_s.total() * (1 - starved[0] if starved else 1)
    return share, own[0][0].partition(":")[2]


def reading_share(job: Job) -> float:
    starved = _starvation(job)
    return starved[0] if starved else _shares(job, "read")[0]


def _takes(job: Job, subject: str, share: float, leader: str = "") -> str:
    where = f" on rank {job.pacers[0].rank}" if job.stragglers else ""
    led = f", led by {leader}" if leader else ""
    return f"{subject} takes {share:.0%} of the time that makes batches{where}{led}."


def _found(
    job: Job, cause: str, share: float, evidence: str, why: str, tests: list[str], remedy: str
) -> Found | None:
    if share < LEAST_SHARE or not job.waits or delivery.explanation(job):
        return None
    cost = f"It is {share:.0%} of the loader's work"
    if job.mode == "ordinary":
        cost += f", and the trainer loses {job.loss:.0%} of its time to the loader"
    finding = Finding(
        *(cause, "observed", evidence, min(share, 1)),
        cost=f"{cost}.",
        max_gain=job.gain_without(share),
        hypothesis=why,
        tests=tests,
        remedy=remedy,
    )
    return Found(Place.STAGE, finding)


def _acceleration(job: Job, images: bool = False, videos: bool = False) -> list[str]:
    """Only where the stand-ins would serve: they replace Pillow, torchcodec and decord."""
    level, names = job.settings.get("accelerate"), {stage.name for stage in job.metrics.stages}
    if job.is_native or level == "fast":
        return []
    if level == "exact":
        served = job.account and (
            (images and job.account.native_images) or (videos and job.account.native_videos)
        )
        return ["accelerate=fast"] if served else []
    # With the stand-ins off, fused transforms are those of fl.load_image.
    pillow = "decode" in names and "transform:fused transforms" not in names
    served = (images and pillow) or (videos and not names.isdisjoint(_VIDEO_STAND_INS))
    return ["accelerate=exact", "accelerate=fast"] if served else []


def _line(job: Job, *prefixes: str) -> str | None:
    return next((each.line for each in job.metrics.lines if each.stage.startswith(prefixes)), None)


def storage(job: Job) -> Found | None:
    starved, use = _starvation(job), job.metrics.storage
    share, source = _shares(job, "read")
    evidence = _takes(job, "Reading from the network" if source == "network" else "Reading", share)
    share, evidence = starved or (share, evidence)
    why, tests = "Each sample waits for its own round trips to storage.", []
    reads = use and (use.network if source == "network" else use.files)
    if use and use.bytes_per_s and reads and reads.latency_s:
        evidence += (
            f" The job reads {size(use.bytes_per_s)} a second, and a call takes "
            f"{duration(reads.latency_s.p50)} at the median and {duration(reads.latency_s.p99)} "
            "at p99."
        )
    remedy = "Pack small files into shards that are read in order, or copy them to a local disk."
    if source == "tar":
        why = "Python parses a header, and copies the bytes, for each file in a shard."
        remedy = "Keep fewer files for each sample, and the shards uncompressed on a local disk."
    if use and use.page_cache_fraction is not None and use.page_cache_fraction < 0.5:
        evidence += f" The page cache serves {use.page_cache_fraction:.0%} of the files' bytes."
        why = "The data is not in the page cache, and the device cannot keep up."
        tests = [] if job.settings.get("page_cache") == "warm" else ["page_cache=warm"]
    return _found(job, "storage", share, evidence, why, tests, remedy)


def _pixels(job: Job, form: str) -> tuple[float, float] | None:
    sizes = getattr(job.workload.inputs, form, {})
    width, height = sizes.get("image_width"), sizes.get("image_height")
    return (width.p50, height.p50) if width and height else None


def decode(job: Job) -> Found | None:
    share, _ = _shares(job, "decode")
    evidence = _takes(job, "Decoding images", share)
    why = "The decoder does work that the transforms then throw away."
    remedy = "Store the images as baseline JPEGs, no larger than training needs."
    # The sizes are those of all ranks, and a straggler's may well be others.
    if (
        not job.stragglers
        and (stored := _pixels(job, "stored"))
        and (kept := _pixels(job, "batched"))
    ):
        ratio = stored[0] * stored[1] / (kept[0] * kept[1])
        evidence += (
            f" The median image is {stored[0]:.0f}x{stored[1]:.0f} as stored and "
            f"{kept[0]:.0f}x{kept[1]:.0f} in the batch, or {ratio:,.1f} pixels for each one kept."
        )
        if ratio < 1.5:
            why = "The format is costly to decode."
    if job.is_native:
        remedy += ' fl.Image(precision="fast") decodes at a smaller scale, and changes pixels.'
    return _found(job, "decode", share, evidence, why, _acceleration(job, images=True), remedy)


def _video_evidence(job: Job, share: float) -> Iterator[str]:
    if (video := job.metrics.video) is None:
        return
    for each in (video.decoding or ())[:1]:
        reader = "Feedline" if each.reader == "feedline" else each.reader
        how = "estimated" if each.is_estimate else "measured"
        yield f"{reader} decodes {each.decoded_per_used:,.1f} frames for each one used ({how})."
    if (stored := video.stored) and stored.codecs and (interval := stored.keyframe_interval_frames):
        length = f"lasts {stored.duration_s.p50:,.1f} s, with" if stored.duration_s else "has"
        yield (
            f"The commonest codec and size are {next(iter(stored.codecs))} at "
            f"{next(iter(stored.resolutions))}. The median video {length} a keyframe interval of "
            f"{interval.p50:,.0f} frames."
        )
    if video.open_s and share:
        yield (
            f"Opening is {_shares(job, 'video_open')[0] / share:.0%} of this cost, "
            f"at a median of {video.open_s.p50 * 1e3:,.1f} ms."
        )


def video_decode(job: Job) -> Found | None:
    share, _ = _shares(job, "video")
    evidence = " ".join(
        [_takes(job, "Opening and decoding videos", share), *_video_evidence(job, share)]
    )
    decoding = job.metrics.video.decoding if job.metrics.video else None
    if _shares(job, "video_open")[0] > share / 2:
        why = "Each opening scans its file, and then serves few frames."
        remedy = "Take several clips from each opening, or cut long videos into short files."
    elif decoding and decoding[0].decoded_per_used >= 2:
        why = "Each frame that is used needs all those since the keyframe before it."
        remedy = "Encode with more keyframes (ffmpeg -g), or take frames that lie closer together."
    else:
        why = "The frames are larger, or the codec costlier, than training needs."
        remedy = "Encode the videos at the size that training uses."
    return _found(
        job, "video_decode", share, evidence, why, _acceleration(job, videos=True), remedy
    )


def _share_on_tensors(job: Job) -> float:
    """That of the transforms that get a tensor, and that the stand-ins so leave to torch."""
    chain = [str(name) for name in job.option("transforms", list, [])]
    later = list(dropwhile(lambda name: name not in _TO_TENSOR, chain))
    names = set(later) - set(chain[: len(chain) - len(later)]) - {*_TO_TENSOR, *_FUSED_WITH_IT}
    return _shares(job, *(f"transform:{name}" for name in names))[0]


def augment(job: Job) -> Found | None:
    share, leader = _shares(job, "transform")
    evidence = _takes(job, "Transforming samples", share, leader)
    name = leader or "the transform"
    why = f"{name} works on more pixels, or on wider ones, than it needs to."
    remedy = f"Run {name} on uint8 and on fewer pixels, or on the GPU."
    if leader == "fused transforms" or "Resize" in leader:
        why = "The transforms start from more pixels than training needs."
        remedy = "Store smaller images, shrink them before other steps, or transform on the GPU."
    if line := _line(job, f"transform:{leader}"):
        remedy += f" Its costliest line is {line}"
    tests = _acceleration(job, images=share - _share_on_tensors(job) >= share / 4)
    return _found(job, "augment", share, evidence, why, tests, remedy)


def _has_large_tensors(job: Job) -> bool:
    """True if it is not known. The stand-ins collate only samples of 32 KiB and more."""
    fields = job.workload.inputs.fields if job.workload.inputs else []
    return not fields or any(
        field_bytes(each) >= prod(each.shapes[0].shape[:1]) << 15 for each in fields
    )


def collate(job: Job) -> Found | None:
    share, leader = _shares(job, "collate", "assemble")
    evidence = _takes(job, "Collating", share, leader)
    name = job.option("collate_fn", str)
    if name in (None, "default_convert"):  # A stream that makes its own batches has its own.
        name = leader or name or "collate_fn"
    if name == "default_collate":
        why = "Large batches are written to fresh memory, one page fault at a time."
        remedy = "Keep images as uint8 until they reach the GPU."
        # The stand-ins collate in workers, whatever the samples were read with.
        off = job.settings.get("accelerate") == "off"
        tests = ["accelerate=exact"] if off and job.num_workers and _has_large_tensors(job) else []
    else:
        why, tests = f"{name} works on single samples, or copies the batch more than once.", []
        line = _line(job, "collate")
        remedy = f"Speed up {name}. Its costliest line is {line}" if line else f"Speed up {name}."
    return _found(job, "collate", share, evidence, why, tests, remedy)


def user_code(job: Job) -> Found | None:
    share, _ = _shares(job, "other", "fields:python")
    evidence = _takes(job, "The dataset's other code", share)
    why = "The dataset does work for each sample that could be done once."
    remedy = "No line of it was seen. Measure more steps."
    if line := _line(job, "other", "fields:python"):
        remedy = f"Speed up, or do ahead of training, {line}"
    return _found(job, "user_code", share, evidence, why, [], remedy)
