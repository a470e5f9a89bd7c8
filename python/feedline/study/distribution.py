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
    def of(
        values: _core.Quantiles | _core.Histogram | None, per: float = 1
    ) -> "Distribution | None":
        """None if there was no value. `per` of the values' unit make one of the result's."""
        found = values.quantiles() if isinstance(values, _core.Histogram) else values
        if found is None:
            return None
        return Distribution(found.p50 / per, found.p95 / per, found.p99 / per, found.max / per)

    @staticmethod
    def over(histograms: Iterable[_core.Histogram]) -> "Distribution | None":
        return Distribution.of(pooled(histograms))


def pooled(histograms: Iterable[_core.Histogram]) -> _core.Histogram:
    total = _core.Histogram()
    for histogram in histograms:
        total.merge(histogram)
    return total
