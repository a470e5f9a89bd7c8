"""How the summary states starts, epoch stalls, deaths and restarts."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.study.distribution import Distribution

_MOST_LISTED = 100


@dataclass(frozen=True)
class Death:
    at_s: float
    pid: int
    rank: int | None
    # Both are None for a rank itself.
    worker: int | None
    loader: str | None
    exit_status: int
    signal: str | None


@dataclass(frozen=True)
class Restart:
    at_s: float
    downtime_s: float | None
    samples_repeated: int | None
    samples_skipped: int | None
    # The downtime, and the time that the repeated samples took.
    time_lost_s: float | None
    not_measured: dict[str, str]


@dataclass(frozen=True)
class Restarts:
    time_to_first_batch_s: float | None
    epoch_starts: int
    epoch_stall_s: Distribution | None
    deaths: list[Death]
    job_restarts: list[Restart]
    # The attempt that the other metrics are of, from 0.
    measured_attempt: int


def _death(raw: _core.Death) -> Death:
    known = {128 + each.value: each.name for each in signal.Signals}
    return Death(
        raw.at_s, raw.pid, raw.rank, raw.worker, raw.loader, raw.status, known.get(raw.status)
    )


def _restart(raw: _core.Restart, epoch_samples: int | None, rate: float | None) -> Restart:
    overlap, why = raw.overlap, {}
    repeated = skipped = None
    if overlap is None:
        why["samples_repeated"] = why["samples_skipped"] = (
            "The samples on one side are not known: they have no index or __key__, no step "
            "was taken, or the disk budget had run out."
        )
    else:
        repeated = overlap.repeated
        if overlap.epochs is None:
            why["samples_skipped"] = "The resumed epoch did not reach its end."
        elif epoch_samples is None:
            why["samples_skipped"] = "The size of an epoch is not known, or some ranks are missing."
        else:
            skipped = max(overlap.epochs * epoch_samples - overlap.covered, 0)
    lost_s = raw.downtime_s
    if lost_s is None:
        why["downtime_s"] = why["time_lost_s"] = "No step was taken before it, or none after it."
    elif repeated and rate:
        lost_s += repeated / rate
    return Restart(raw.at_s, raw.downtime_s, repeated, skipped, lost_s, why)


def first_batch_s(rank: _core.RankMetrics, since_ns: int) -> float | None:
    time_ns = rank.loaders[0].deliveries.first_batch_ns if rank.loaders else None
    return None if time_ns is None else max(time_ns - since_ns, 0) / 1e9


def describe(
    measured: _core.Metrics,
    nodes: Sequence[_core.Node],
    epoch_samples: int | None,
    rate: float | None,
) -> Restarts:
    """`rate` is in the samples a second that the ranks' loaders deliver."""
    ranks = [rank for rank in measured.ranks if rank.loaders]
    waits_s = [
        first_batch_s(rank, rank.started_ns if measured.attempt else nodes[rank.node].started_ns)
        for rank in ranks
    ]
    stalls = [rank.loaders[0].deliveries.epoch_stall_s for rank in ranks]
    return Restarts(
        time_to_first_batch_s=max((each for each in waits_s if each is not None), default=None),
        epoch_starts=max((each.count for each in stalls), default=0),
        epoch_stall_s=Distribution.over(stalls),
        deaths=[_death(raw) for raw in measured.deaths[:_MOST_LISTED]],
        job_restarts=[
            _restart(raw, epoch_samples, rate) for raw in measured.restarts[:_MOST_LISTED]
        ],
        measured_attempt=measured.attempt,
    )
