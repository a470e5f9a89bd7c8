"""How the summary states where a step's time goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.study.distribution import Distribution, pooled

PARTS = (
    *("data_wait", "transfer", "forward", "backward"),
    *("collective", "optimizer", "evaluation", "other"),
)


@dataclass(frozen=True)
class Part:
    s_per_step: float
    # Of the steps' time on the host.
    share: float
    # Of each step on the host. Of each occurrence on the device, and for a collective.
    each_s: Distribution | None


def duration_s(rank: _core.RankMetrics) -> float:
    edges = rank.edges_ns
    return (edges[-1] - edges[0]) / 1e9 if edges else 0


def _parts(
    ranks: Sequence[_core.RankMetrics], tables: Sequence[Mapping[str, _core.Histogram]]
) -> dict[str, Part]:
    steps, total_s = sum(rank.steps for rank in ranks), sum(map(duration_s, ranks))
    parts = {}
    for name in sorted({name for table in tables for name in table}):
        times = pooled(table[name] for table in tables if name in table)
        parts[name] = Part(times.sum / steps, min(times.sum / total_s, 1), Distribution.of(times))
    return parts


def on_host(ranks: Sequence[_core.RankMetrics]) -> dict[str, Part | None]:
    parts = _parts(ranks, [rank.parts.host_s for rank in ranks])
    if any(rank.waiting is None for rank in ranks):
        # The trainer's wait is hidden somewhere in these.
        parts = {k: v for k, v in parts.items() if k not in ("data_wait", "forward", "other")}
    return {name: parts.get(name) for name in PARTS}


def on_device(ranks: Sequence[_core.RankMetrics]) -> dict[str, Part] | None:
    timed = [rank for rank in ranks if rank.parts.device_s]
    return _parts(timed, [rank.parts.device_s for rank in timed]) or None


def collectives(ranks: Sequence[_core.RankMetrics]) -> dict[str, Part]:
    return _parts(ranks, [rank.parts.collectives_s for rank in ranks])


def gpu_idle_fraction(ranks: Sequence[_core.RankMetrics]) -> float | None:
    """Of the time that the events cover, since the last ones of a run are never read."""
    tables = [table for rank in ranks if "data_wait" in (table := rank.parts.device_s)]
    total_s = sum(times.sum for table in tables for times in table.values())
    return sum(table["data_wait"].sum for table in tables) / total_s if total_s else None
