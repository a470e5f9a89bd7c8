"""The causes that threaten a crash. They are reported even if they cost no throughput."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, prod
from statistics import median

from feedline.study.counters import Level
from feedline.study.findings import samples
from feedline.study.findings.finding import Finding
from feedline.study.findings.job import Job
from feedline.study.findings.ranking import Found, Place
from feedline.study.inputs import Field
from feedline.study.process_use import ProcessUse
from feedline.study.ranks import Rank, Worker
from feedline.study.workload import Workload
from feedline.units import count, duration, size

_MIB = 1 << 20
# A worker copies less than this by running torch and collecting garbage.
_LEAST_COPIED_BYTES = 64 * _MIB
# For each level of a process: its name, and the least growth that is no allocator's warm-up.
_LEAKS = {
    "anonymous_bytes": ("memory", 48 * _MIB),
    "shared_bytes": ("shared memory", 48 * _MIB),
    "descriptors": ("descriptors", 48),
}
_LEAST_READINGS = 8
# webdataset fills a shuffle buffer while it gives samples, and the usual ones hold fewer than this.
_BUFFERED_SAMPLES = 10_000
# Until it has made so many, a process still meets samples that are larger than all before.
_SETTLING_SAMPLES = 64
_FULL = 0.75


def _copied_bytes(worker: Worker, duration_s: float) -> float:
    """At least: what it inherited, less all that it still shares, which includes libraries."""
    use = worker.resources
    if not worker.inherited_bytes or not use or not use.private_bytes or not use.rss_bytes:
        return 0
    series = use.private_bytes.series
    inside = [
        n for at_s, n in zip(series.at_s, series.values, strict=True) if 0 < at_s < duration_s
    ]
    # A reading from outside the steps may be of a time when the worker was larger.
    resident = use.rss_bytes.distribution.max if inside else use.peak_rss_bytes or inf
    private = max(inside, default=use.private_bytes.last)
    return max(min(worker.inherited_bytes - (resident - private), private), 0)


def copy_on_write(job: Job) -> Found | None:
    samples = job.option("samples", int)
    # A lone worker is also left with the pages that its trainer rewrites, such as a model's.
    if job.num_workers < 2 and (samples or 0) < 100_000:
        return None
    copies = [(_copied_bytes(worker, job.duration_s), worker) for worker in job.metrics.workers]
    copied, worst = max(copies, key=lambda pair: pair[0], default=(0, None))
    if worst is None or copied < _LEAST_COPIED_BYTES or not worst.inherited_bytes:
        return None
    hosts = {rank.rank: rank.host for rank in job.metrics.ranks}
    beside = [(n, each) for n, each in copies if hosts[each.rank] == hosts[worst.rank]]
    index = f"index of {samples:,} samples" if samples else "index"
    finding = Finding(
        "copy_on_write",
        "observed",
        f"Worker {worst.number} of rank {worst.rank} has its own copy of at least {size(copied)} "
        f"of the {size(worst.inherited_bytes)} that it shared with its trainer at the fork.",
        cost=f"The {count(len(beside), 'worker')} on its host hold "
        f"{size(sum(n for n, _ in beside))} of copies, which can grow to "
        f"{size(sum(w.inherited_bytes or 0 for _, w in beside))}.",
        hypothesis=f"The dataset keeps its {index} in Python objects. Reading one changes its "
        "reference count, and so copies its page.",
        tests=[] if job.settings.get("compact_index") == "true" else ["compact_index=true"],
        measure="memory",
        remedy=f"Keep the lists of {job.option('dataset', str, 'the dataset')} in NumPy or Arrow "
        "arrays.",
    )
    return Found(Place.FIRST, finding)


def steady_growth_per_s(level: Level, least: float) -> float | None:
    """None unless it rises in every quarter of its readings, and does not level off."""
    times_s, values = level.series.at_s, level.series.values
    if len(values) < _LEAST_READINGS or values[-1] - values[0] < least:
        return None
    edges = list(itertools.pairwise(len(values) * n // 4 for n in range(5)))
    points = [(median(times_s[a:b]), median(values[a:b])) for a, b in edges]
    if any(later[0] <= earlier[0] for earlier, later in itertools.pairwise(points)):
        return None
    rates = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in itertools.pairwise(points)]
    mean = (points[-1][1] - points[0][1]) / (points[-1][0] - points[0][0])
    # A buffer that has just become full leaves only the last readings flat.
    rising = values[-1] > values[-3]
    return mean if rising and mean > 0 and min(rates) >= mean / 2 else None


@dataclass(frozen=True)
class _Leak:
    process: str
    rank: Rank
    counter: str
    level: Level
    per_s: float


def _may_fill_a_buffer(job: Job, rank: Rank) -> bool:
    """Its allocator's, or a shuffle's."""
    least = _BUFFERED_SAMPLES if job.has_stage("shuffle") else _SETTLING_SAMPLES
    return rank.samples < least * max(rank.num_workers, 1)


def _leaks(job: Job) -> Iterator[_Leak]:
    for rank in job.fed:
        uses: dict[str, ProcessUse | None] = {f"The trainer of rank {rank.rank}": rank.resources}
        for worker in job.workers_of[rank.rank]:
            if worker.number is not None:
                uses[f"Worker {worker.number} of rank {rank.rank}"] = worker.resources
        for (process, use), (counter, (_, least)) in itertools.product(
            uses.items(), _LEAKS.items()
        ):
            # A feedline.Loader fills its own bounded buffers for as long as it is ahead.
            if use is rank.resources and counter != "descriptors":
                least += job.option("prefetch_bytes", int, 0)
            makes_batches = use is not rank.resources or not rank.num_workers
            if counter == "anonymous_bytes" and makes_batches and _may_fill_a_buffer(job, rank):
                continue
            level = getattr(use, counter, None)
            if level is not None and (per_s := steady_growth_per_s(level, least)):
                yield _Leak(process, rank, counter, level, per_s)


def _time_left_s(job: Job, leak: _Leak, leaks: list[_Leak]) -> float | None:
    host, use = job.hosts[leak.rank.host], job.metrics.hosts[leak.rank.host].resources
    if leak.counter == "descriptors":
        limit = host.descriptor_limit
        return (limit - leak.level.last) / leak.per_s if limit and limit > leak.level.last else None
    if use is None or use.memory_available_bytes is None:
        return None
    room = use.memory_available_bytes.last
    if host.cgroup and host.cgroup.memory_limit_bytes and use.pss_bytes:
        room = min(room, max(host.cgroup.memory_limit_bytes - use.pss_bytes.last, 0))
    if leak.counter == "shared_bytes" and (shm := use.shared_memory) and shm.size_bytes:
        room = min(room, max(shm.size_bytes - shm.peak_used_bytes, 0))
    alike = (e for e in leaks if e.rank.host == leak.rank.host and e.counter != "descriptors")
    return room / sum(each.per_s for each in alike)


def memory_leak(job: Job) -> Found | None:
    if not (leaks := list(_leaks(job))):
        return None
    leak = max(leaks, key=lambda each: each.per_s / _LEAKS[each.counter][1])
    noun, level = _LEAKS[leak.counter][0], leak.level
    amount = (lambda n: f"{n:,.0f}") if leak.counter == "descriptors" else size
    unit = noun if leak.counter == "descriptors" else f"of {noun}"
    evidence = (
        f"{leak.process} went from {amount(level.first)} to {amount(level.last)} {unit} during "
        f"the steps, at a steady {amount(leak.per_s)} a second."
    )
    if others := len({each.process for each in leaks}) - 1:
        evidence += f" So did {others:,} more of the job's processes."
    left_s = _time_left_s(job, leak, leaks)
    left = f"{left_s / 60:,.0f} minutes" if left_s and left_s > 120 else duration(left_s or 0)
    finding = Finding(
        "memory_leak",
        "hypothesis",
        evidence,
        cost="It ends in a crash if nothing bounds it."
        if left_s is None
        else f"At this rate the job runs out of {noun} in {left}.",
        hypothesis="Something keeps what each sample or step leaves behind. A cache that is still "
        "filling looks the same, so profile more steps to see whether it levels off.",
        measure="memory",
        remedy=f"In {leak.process[0].lower()}{leak.process[1:]}, bound every cache, close files "
        "and readers, and keep no batches or losses in lists.",
    )
    return Found(Place.FIRST, finding)


def field_bytes(field: Field) -> int:
    bits = re.match(r"[a-z]+(\d{1,3})", field.dtype)
    return prod(field.shapes[0].shape) * (int(bits[1]) // 8 if bits else 1)


def batch_bytes(workload: Workload) -> int:
    return sum(map(field_bytes, workload.inputs.fields)) if workload.inputs else 0


def shared_memory(job: Job) -> Found | None:
    if not job.num_workers:
        return None
    prefetch, each_bytes = job.option("prefetch_factor", int, 2), batch_bytes(job.workload)
    mounts = []
    for number, host in enumerate(job.metrics.hosts):
        if host.resources and (shm := host.resources.shared_memory) and shm.size_bytes:
            batches = sum(
                r.num_workers * prefetch + 1 for r in job.metrics.ranks if r.host == number
            )
            # The queues of a job that waits are empty, and fill at its first pause. Arrays that
            # are no tensors go through a pipe, and leave no trace here.
            queued = batches * each_bytes if 2 * shm.peak_added_bytes >= each_bytes else 0
            own = max(shm.peak_added_bytes, queued)
            if own >= shm.size_bytes / 4:
                needed = shm.peak_used_bytes - shm.peak_added_bytes + own
                mounts.append((needed / shm.size_bytes, host.name, shm, batches))
    if not mounts:
        return None
    fullness, name, shm, batches = max(mounts, key=lambda each: each[0])
    if fullness < _FULL:
        return None
    evidence = (
        f"/dev/shm on {name} holds {size(shm.size_bytes)}, and reached "
        f"{shm.peak_used_bytes / shm.size_bytes:.0%} of that."
    )
    if each_bytes:
        evidence += f" Up to {batches:,} batches of {size(each_bytes)} can be in flight."
    tests = [f"prefetch_factor={prefetch // 2}"] if prefetch > 1 else []
    if job.num_workers > 1 and not samples.workers_repeat(job):
        tests += [f"num_workers={job.num_workers // 2}"]
    finding = Finding(
        "shared_memory",
        "observed",
        evidence,
        cost=f"Full queues take {fullness:.0%} of it. When it is full, a worker dies.",
        hypothesis="The batches that wait in the workers' queues are what fills it.",
        tests=tests,
        measure="shared_memory",
        remedy=f"Enlarge /dev/shm to {size(2 * fullness * shm.size_bytes)}, as with Docker's "
        "--shm-size, or send images as uint8.",
    )
    return Found(Place.FIRST, finding)
