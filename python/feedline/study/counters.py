"""How the summary states the sampler's counters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.study.distribution import Distribution

NANO = 1e-9
_NO_READING = "No reading was taken near the measured steps."


@dataclass(frozen=True)
class Series:
    """At most 48 points, each the highest of its span. Times count from the window's start."""

    at_s: list[float]
    values: list[float]


@dataclass(frozen=True)
class Level:
    """A quantity that rises and falls. The mean and the distribution are weighted by time."""

    mean: float
    distribution: Distribution
    first: float
    last: float
    # Within a process's life. None if none had three readings.
    growth_per_s: float | None
    series: Series


@dataclass(frozen=True)
class Rate:
    """The rate of a quantity that accumulates. Only `total` is not per second."""

    mean: float
    distribution: Distribution
    total: float
    covered_s: float
    series: Series


def _series(points: Sequence[_core.CounterPoint], scale: float) -> Series:
    return Series(
        [round(point.at_s, 3) for point in points],
        [round(point.value * scale, 4) for point in points],
    )


def _distribution(histogram: _core.Histogram, scale: float) -> Distribution:
    found = histogram.quantiles()
    assert found is not None, "A counter with no values is left out of its Usage."
    return Distribution(found.p50 * scale, found.p95 * scale, found.p99 * scale, found.max * scale)


class Counters:
    """The counters of the host or of a process. One that was not read gives None."""

    def __init__(self, usage: _core.Usage) -> None:
        self._levels = usage.levels
        self._totals = usage.totals
        self._whole_run = usage.whole_run

    def labels(self, prefix: str) -> list[str]:
        """Each LABEL among the counters that are named PREFIX.LABEL.QUANTITY."""
        names = (name for name in (*self._levels, *self._totals) if name.startswith(f"{prefix}."))
        return sorted({name[len(prefix) + 1 :].rpartition(".")[0] for name in names})

    def level(self, name: str, scale: float = 1) -> Level | None:
        if (raw := self._levels.get(name)) is None:
            return None
        return Level(
            mean=raw.values.sum / raw.values.count * scale,
            distribution=_distribution(raw.values, scale),
            first=raw.first * scale,
            last=raw.last * scale,
            growth_per_s=None if raw.growth_per_s is None else raw.growth_per_s * scale,
            series=_series(raw.series, scale),
        )

    def rate(self, name: str, scale: float = 1) -> Rate | None:
        if (raw := self._totals.get(name)) is None:
            return None
        return Rate(
            mean=raw.increase / raw.covered_s * scale,
            distribution=_distribution(raw.rates, scale),
            total=raw.increase * scale,
            covered_s=raw.covered_s,
            series=_series(raw.series, scale),
        )

    def increase(self, name: str) -> float | None:
        raw = self._totals.get(name)
        return None if raw is None else raw.increase

    def whole_run(self, name: str) -> int | None:
        """A level's peak or a total's increase, whatever the window."""
        value = self._whole_run.get(name)
        return None if value is None else round(value)


def reasons(
    fields: Mapping[str, object], if_absent: Mapping[str, str], any_read: bool
) -> dict[str, str]:
    """Why each of the fields that is None is so. `any_read` is whether the window has readings."""
    return {
        name: if_absent.get(name, _NO_READING) if any_read else _NO_READING
        for name, value in fields.items()
        if value is None
    }
