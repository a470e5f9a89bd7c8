"""How the summary states a distribution."""

from collections.abc import Iterable
from dataclasses import dataclass

from feedline import _core


@dataclass(frozen=True)
class Distribution:
    p50: float
    p95: float
    p99: float
    max: float

    @staticmethod
    def of(values: _core.Quantiles | _core.Histogram | None) -> "Distribution | None":
        """None if there was no value."""
        found = values.quantiles() if isinstance(values, _core.Histogram) else values
        return None if found is None else Distribution(found.p50, found.p95, found.p99, found.max)

    @staticmethod
    def over(histograms: Iterable[_core.Histogram]) -> "Distribution | None":
        return Distribution.of(pooled(histograms))


def pooled(histograms: Iterable[_core.Histogram]) -> _core.Histogram:
    total = _core.Histogram()
    for histogram in histograms:
        total.merge(histogram)
    return total
