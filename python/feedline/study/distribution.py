"""How the summary states a distribution."""

import statistics
from collections.abc import Iterable
from dataclasses import astuple, dataclass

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


def typical(runs: Iterable[Distribution | None]) -> Distribution | None:
    """The median of each quantile over runs, and the longest of all."""
    if not (known := [astuple(each) for each in runs if each]):
        return None
    *quantiles, longest = zip(*known, strict=True)
    p50, p95, p99 = map(statistics.median, quantiles)
    return Distribution(p50, p95, p99, max(longest))
