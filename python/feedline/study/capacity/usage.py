"""What one run used for each sample."""

from dataclasses import dataclass

from feedline.errors import Error
from feedline.study.distribution import Distribution
from feedline.study.metrics import Metrics
from feedline.study.process_use import ProcessUse
from feedline.study.summary import Summary


@dataclass(frozen=True)
class Usage:
    """As the fields of `Cost`."""

    samples_per_s: float
    makers: int
    cpu_s: float
    read_bytes: float | None
    requests: float | None
    latency_s: Distribution | None
    trainer_cores: float
    memory_bytes: float | None
    maker_bytes: float


def _job_cores(metrics: Metrics) -> float | None:
    rates = [host.resources and host.resources.job_cores for host in metrics.hosts]
    return sum(rate.mean for rate in rates if rate) if all(rates) else None


def _loading_cores(metrics: Metrics, rate: float) -> float:
    """A worker's whole process counts where it was read, since handing over costs time too."""
    if crew := metrics.threads:
        cpu_s = crew.read.cpu_s + crew.make.cpu_s + crew.python.cpu_s
        return cpu_s / sum(rank.samples for rank in metrics.ranks) * rate
    read = [w.number is not None and w.resources and w.resources.cpu_cores for w in metrics.workers]
    if all(read):
        return sum(cores.mean for cores in read if cores)
    made, taken = (
        sum(each.batches for each in group) for group in (metrics.workers, metrics.ranks)
    )
    samples = made * sum(rank.samples for rank in metrics.ranks) / taken
    return sum(worker.cpu_s for worker in metrics.workers) / samples * rate if samples else 0


def _own_bytes(use: ProcessUse | None, is_worker: bool) -> float | None:
    """Without mapped files, which ranks share, and without what a worker shares by its fork."""
    level = use and (use.private_bytes if is_worker else use.anonymous_bytes)
    return level.distribution.max if level else None


def _memory_bytes(metrics: Metrics, prefetch_bytes: float) -> tuple[float | None, float]:
    """Of a rank, and of each of its makers."""
    workers = [worker for worker in metrics.workers if worker.number is not None]
    trainers = [_own_bytes(rank.resources, False) for rank in metrics.ranks]
    makers = [_own_bytes(worker.resources, True) for worker in workers]
    if None in trainers or None in makers:
        return None, 0
    uses = (host.resources.shared_memory for host in metrics.hosts if host.resources)
    shared = sum(use.peak_added_bytes for use in uses if use) if workers else 0
    in_makers = sum(filter(None, makers)) + shared
    each = in_makers / len(workers) if workers else prefetch_bytes
    return (sum(filter(None, trainers)) + in_makers) / len(trainers), each


def _prefetch_bytes_a_thread(summary: Summary) -> float:
    own = summary.main_settings
    return (
        float(own.get("prefetch_bytes") or 0) / float(own["threads"]) if own.get("threads") else 0
    )


def usage_of(summary: Summary) -> Usage:
    metrics, folder = summary.metrics, summary.nodes[0].folder.path
    if summary.record.replay:
        raise Error(f"{folder} is of a run with --replay, which loads nothing. Name another run.")
    rate = sum(rank.samples / rank.duration_s for rank in metrics.ranks if rank.duration_s)
    if not metrics.steps or not rate:
        raise Error(f"No step was measured in {folder}. `feedline report` on it says why.")
    ranks, cores, loading = len(metrics.ranks), _job_cores(metrics), _loading_cores(metrics, rate)
    if cores and not summary.workload.includes_compute:
        loading = cores
    if not loading:
        raise Error(f"No CPU time of the loader was recorded in {folder}. Profile more steps.")
    use = metrics.storage
    read_bytes = use.bytes_per_sample if use else None
    # A socket's or a pipe's reads are parts of requests that were not seen.
    reads = use.files if use and not (use.network or use.pipes) and use.files.operations else None
    makers = metrics.threads.make.threads if metrics.threads else len(metrics.workers)
    memory_bytes, maker_bytes = _memory_bytes(metrics, _prefetch_bytes_a_thread(summary))
    return Usage(
        samples_per_s=rate / ranks,
        makers=max(round(makers / ranks), 1),
        cpu_s=loading / rate,
        read_bytes=read_bytes,
        requests=reads.operations * read_bytes / reads.bytes if reads and read_bytes else None,
        latency_s=reads.latency_s if reads else None,
        trainer_cores=max((cores or 0) - loading, 0) / ranks,
        memory_bytes=memory_bytes,
        maker_bytes=maker_bytes,
    )
