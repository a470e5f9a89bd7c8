"""Combines the ranks' measurements into the job's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from feedline import _core
from feedline.study.run_folder import RunRecord


@dataclass(frozen=True)
class Stage:
    name: str
    self_s: float
    # Of the time in all stages.
    share: float
    s_per_sample: float | None
    calls: int


@dataclass(frozen=True)
class Worker:
    rank: int
    pid: int
    batches: int
    busy_s: float
    cpu_s: float


@dataclass(frozen=True)
class Rank:
    rank: int
    loader: str
    num_workers: int
    steps: int
    batches: int
    samples: int
    duration_s: float
    samples_per_s: float | None
    data_wait_fraction: float | None
    batch_digest: str | None
    digested_batches: int


@dataclass(frozen=True)
class StepTime:
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Metrics:
    steps: int
    end_to_end_samples_per_s: float | None
    pipeline_samples_per_s: float | None
    pipeline_is_estimate: bool
    data_wait_fraction: float | None
    # The part of it that is for other loaders than the one whose stages are given.
    other_loaders_wait_fraction: float | None
    step_time_s: StepTime
    stages: list[Stage]
    workers: list[Worker]
    ranks: list[Rank]
    host_peak_pss_bytes: int | None = None
    gpu_idle_fraction: float | None = None


def _rank(raw: _core.RankMetrics) -> Rank:
    wait_s = raw.wait_s
    return Rank(
        rank=raw.rank,
        loader=raw.loader,
        num_workers=raw.num_workers,
        steps=raw.steps,
        batches=raw.batches,
        samples=raw.samples,
        duration_s=raw.duration_s,
        samples_per_s=raw.samples / raw.duration_s if raw.steps else None,
        data_wait_fraction=wait_s / raw.duration_s if raw.steps and wait_s is not None else None,
        batch_digest=None if raw.digest is None else f"{raw.digest:016x}",
        digested_batches=raw.digested_batches,
    )


def _samples_made(rank: _core.RankMetrics) -> float:
    batches = sum(worker.work.batches for worker in rank.workers)
    return batches * rank.samples / rank.batches if rank.batches else 0


def _stages(ranks: Sequence[_core.RankMetrics]) -> list[Stage]:
    seconds: dict[str, float] = {}
    calls: Counter[str] = Counter()
    for worker in (worker for rank in ranks for worker in rank.workers):
        for name, time in worker.work.stages.items():
            seconds[name] = seconds.get(name, 0) + max(time.self_s, 0)
            calls[name] += time.calls
    total_s, samples = sum(seconds.values()), sum(map(_samples_made, ranks))
    return [
        Stage(name, s, s / total_s, s / samples if samples else None, calls[name])
        for name, s in sorted(seconds.items(), key=lambda item: -item[1])
        if total_s > 0
    ]


def _pipeline_estimate(ranks: Sequence[_core.RankMetrics], cores: int) -> float | None:
    """The rate of workers that never idle, unless the cores would run out first."""
    by_workers = samples = cpu_s = 0.0
    for rank in ranks:
        made, busy_s = _samples_made(rank), sum(worker.work.busy_s for worker in rank.workers)
        if not made or not busy_s:
            return None
        by_workers += max(rank.num_workers, 1) * made / busy_s
        samples += made
        cpu_s += sum(worker.work.cpu_s for worker in rank.workers)
    return min(by_workers, cores * samples / cpu_s) if cpu_s else None


def combine(measured: _core.Metrics, record: RunRecord) -> Metrics:
    raw_ranks = measured.ranks
    ranks = [_rank(raw) for raw in raw_ranks]
    # A sum over some of the ranks would pass for the whole job's.
    rates = [rank.samples_per_s for rank in ranks if rank.samples_per_s is not None]
    rate = sum(rates) if ranks and len(rates) == len(ranks) else None
    waits = [rank.data_wait_fraction for rank in ranks if rank.data_wait_fraction is not None]
    times = measured.step_time_s
    drained = record.data_only and not any(raw.optimizer for raw in raw_ranks)
    waited = bool(ranks) and len(waits) == len(ranks) and not drained
    return Metrics(
        steps=min((rank.steps for rank in ranks), default=0),
        end_to_end_samples_per_s=None if drained else rate,
        pipeline_samples_per_s=(
            rate if drained else _pipeline_estimate(raw_ranks, record.usable_cores)
        ),
        pipeline_is_estimate=not drained,
        data_wait_fraction=fmean(waits) if waited else None,
        other_loaders_wait_fraction=(
            fmean(r.other_loaders_wait_s / r.duration_s for r in raw_ranks) if waited else None
        ),
        step_time_s=StepTime(times.p50, times.p95, times.p99, times.max) if times else StepTime(),
        stages=_stages(raw_ranks),
        workers=[
            Worker(raw.rank, worker.pid, worker.work.batches, worker.work.busy_s, worker.work.cpu_s)
            for raw in raw_ranks
            for worker in raw.workers
        ],
        ranks=ranks,
    )
