"""How every benchmark states a ratio."""

from collections.abc import Sequence

from feedline import _core


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> str:
    """The geometric mean over paired rounds, and its 95% interval."""
    result = _core.paired_ratio(denominators, numerators)
    return f"{result.centre:.2f} ({result.low:.2f} to {result.high:.2f})"
