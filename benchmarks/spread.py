"""How every benchmark states a ratio."""

from collections.abc import Sequence

from feedline import _core


def ratio(numerators: Sequence[float], denominators: Sequence[float], digits: int = 2) -> str:
    """The geometric mean over paired rounds, and its 95% interval."""
    result = _core.paired_ratio(denominators, numerators)
    return f"{result.centre:.{digits}f} ({result.low:.{digits}f} to {result.high:.{digits}f})"
