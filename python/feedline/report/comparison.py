"""A comparison in words, for the terminal and the report alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from feedline.study.comparison.records import ArmFigures, Comparison, Factor, Orders
from feedline.study.experiments.records import Experiment
from feedline.units import bandwidth, count, duration, number, percent, size

TITLES = {
    "sharding": "Sharding",
    "storage": "Storage",
    "transfer": "Transfer",
    "placement": "Placement of preprocessing",
}
NO_GPU = "These runs were on the CPU device, and say nothing about a GPU."
_USES = {
    "data": "DATA's own place, which was only read",
    "copy": "A copy of DATA, which was only read",
    "trial": "Trial files, which were removed at the end",
}


@dataclass(frozen=True)
class Grid:
    """A table of plain text. The columns after the first `labels` hold figures."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


def advice(factor: Factor) -> str:
    best = factor.choice.best
    return {
        "take": f"Take {''.join(best[:1])}",
        "one_of": f"Take {' or '.join(best)}",
        "same": "It makes no difference",
        "cannot_tell": "The measurement cannot tell",
        "shows": "For information",
        "not_run": "Not run",
    }[factor.choice.outcome]


def is_decided(factor: Factor) -> bool:
    return factor.choice.outcome in ("take", "one_of", "same")


def experiments_of(factor: Factor, experiments: Sequence[Experiment]) -> dict[str, Experiment]:
    """By their candidates."""
    return {each.candidate: each for each in experiments if each.factor == factor.name}


def _latency(arm: ArmFigures, quantile: str) -> str | None:
    return duration(getattr(arm.latency_s, quantile)) if arm.latency_s else None


def _shown(value: float | None, show: Callable[[float], str]) -> str | None:
    return None if value is None else show(value)


def _figures(arm: ArmFigures, topic: str) -> Iterator[tuple[str, str | None]]:
    yield "Samples/s", _shown(arm.samples_per_s, number)
    yield "CPU a sample", _shown(arm.cpu_s_per_sample, duration)
    if topic in ("sharding", "storage"):
        yield "Bandwidth", _shown(arm.read_bytes_per_s, bandwidth)
        yield "Requests a sample", _shown(arm.requests_per_sample, lambda each: f"{each:.2f}")
    if topic == "storage":
        yield from ((f"Latency {name}", _latency(arm, name)) for name in ("p50", "p99", "max"))
        yield "Cache hits", _shown(arm.cache_hit_share or None, percent)
    yield "Wait for data", _shown(arm.data_wait_fraction, percent)
    yield "Samples so placed", _shown(arm.placed_share, percent)


def arms(factor: Factor) -> Grid:
    """Those that were measured, and the columns that any of them has."""
    rows = {
        arm.label: dict(_figures(arm, factor.topic)) for arm in factor.arms if arm.samples_per_s
    }
    names = [n for n in next(iter(rows.values()), {}) if any(row[n] for row in rows.values())]
    cells = [(label, *(row[name] or "" for name in names)) for label, row in rows.items()]
    return Grid(("Arm", *names), cells)


def not_run(factor: Factor) -> Iterator[tuple[str, str]]:
    """Arms with one reason stand together."""
    by_reason: dict[str, list[str]] = {}
    for arm in factor.arms:
        if arm.not_run:
            by_reason.setdefault(arm.not_run, []).append(arm.label)
    return ((", ".join(labels), reason) for reason, labels in by_reason.items())


def _from_to(ends: Sequence[int] | None, show: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(show, ends or ())))


def balance(orders: Orders) -> Grid:
    rows = [
        (
            each.layout,
            each.of,
            f"{each.shards:,}" if each.shards else "",
            f"{each.ranks:,}",
            _from_to(each.samples, lambda samples: f"{samples:,}"),
            _from_to(each.size_bytes, size),
            percent(each.dropped_share),
            percent(each.idle_share),
        )
        for each in orders.balance
    ]
    names = ("Shards", "Ranks", "A rank's samples", "A rank's bytes", "Dropped", "Or idle")
    return Grid(("Split", "Of", *names), rows, 2)


def shuffle(orders: Orders) -> Grid:
    has_classes = any(each.classes_in_batch for each in orders.shuffle)
    rows = [
        (
            each.layout,
            *[f"{each.classes_in_batch or 0:.1f}"] * has_classes,
            f"{each.neighbours_share:.1%}",
            f"{each.mates_again_share:.1%}",
        )
        for each in orders.shuffle
    ]
    names = ("Stored neighbours in one batch", "Batch mates again next epoch")
    return Grid(("Order", *["Classes in a batch"] * has_classes, *names), rows)


def trial_set(comparison: Comparison) -> str:
    own = comparison.trial_set
    drawn = f"{own.distinct_samples:,} of DATA's {count(own.data_samples, 'sample')}"
    text = f"{count(own.samples, own.media)} of {size(own.total_bytes)} in all, from {drawn}."
    if own.samples > own.distinct_samples:
        text += " Samples are stored several times, so that an epoch is long enough to time."
    if own.left_out:
        text += f" {own.left_out:,} were passed over, being broken or no {own.media}."
    return text


def use_of(use: str) -> str:
    return _USES.get(use, use)
