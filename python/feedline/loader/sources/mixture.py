"""Several sources as one, in set proportions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from feedline import arguments
from feedline.loader.sources.source import Source


@dataclass(frozen=True)
class Mixture:
    """Made by `fl.mix`."""

    sources: tuple[Source, ...]
    # How many samples each gives to an epoch.
    shares: tuple[int, ...]

    def __len__(self) -> int:
        return sum(self.shares)


def as_mixture(source: Source | Mixture) -> Mixture:
    if isinstance(source, Source):
        return Mixture((source,), (len(source),))
    if not isinstance(source, Mixture):
        raise TypeError(
            "a source comes from fl.folder, fl.manifest, fl.webdataset, fl.parquet or fl.mix, "
            f"and this is a {type(source).__name__}"
        )
    return source


def _apportion(total: int, weights: Sequence[Fraction]) -> tuple[int, ...]:
    """By the largest remainder, in exact arithmetic, so that every machine agrees."""
    exact = [total * weight / sum(weights) for weight in weights]
    shares = [math.floor(each) for each in exact]
    by_remainder = sorted(range(len(exact)), key=lambda i: shares[i] - exact[i])
    for i in by_remainder[: total - sum(shares)]:
        shares[i] += 1
    return tuple(shares)


def mix(
    sources: Sequence[Source | Mixture],
    weights: Sequence[float] | None = None,
    *,
    samples: int | None = None,
) -> Mixture:
    """Draws from each source in proportion to its weight, evenly through the epoch.

    A source carries on from epoch to epoch, so none of its samples comes twice before all have
    come once.

    Args:
        sources: Each must have the columns that the fields name. "jpg;file" bridges their names.
        weights: Any numbers of 0 or more. By default, the sources' sizes.
        samples: The length of an epoch. By default, the sum of the sources' sizes.
    """
    inner = [as_mixture(source) for source in sources]
    if not inner:
        raise ValueError("mix needs at least one source")
    given = [float(each) for each in (map(len, inner) if weights is None else weights)]
    if len(given) != len(inner):
        raise ValueError(f"mix has {len(inner)} sources and {len(given)} weights")
    if not all(0 <= weight < math.inf for weight in given) or not any(given):
        raise ValueError(f"weights must be finite, 0 or more, and not all 0, but are {given}")
    total = sum(map(len, inner))
    if samples is not None:
        total = arguments.whole_number("samples", samples, 1, 2**48)

    flat = [source for each in inner for source in each.sources]
    flat_weights = [
        Fraction(weight) * share / len(each)
        for weight, each in zip(given, inner, strict=True)
        for share in each.shares
    ]
    shares = _apportion(total, flat_weights)
    for source, weight, share in zip(flat, flat_weights, shares, strict=True):
        if weight and not share:
            raise ValueError(
                f"the weight of {source.name} gives it no sample in an epoch of {total}. "
                "Raise its weight, or the epoch's length with samples="
            )
    return Mixture(tuple(flat), shares)
