"""How evenly an epoch is shared among ranks, and how well it is shuffled. Pure functions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from feedline.study.comparison.records import Balance, Shuffle

# The stored positions of an epoch's samples, as its global batches have them.
Order = NDArray[np.int64]


def balance(
    layout: str, of: str, shards: int, samples: Sequence[int], sizes: Sequence[int] | None
) -> Balance:
    """`samples` and `sizes` have a value for each rank."""
    ranks, total = len(samples), sum(samples)
    return Balance(
        *(layout, of, ranks, shards),
        samples=[min(samples), max(samples)],
        size_bytes=[min(sizes), max(sizes)] if sizes else None,
        dropped_share=1 - min(samples) * ranks / total,
        idle_share=1 - total / (max(samples) * ranks),
    )


def dealt(amounts: Sequence[int], ranks: int) -> list[int]:
    """What each rank gets of whole shards that are handed out in turn."""
    return [sum(amounts[rank::ranks]) for rank in range(ranks)]


def even_shards(samples: int, shards: int) -> list[int]:
    return [samples // shards + (number < samples % shards) for number in range(shards)]


def shuffle(
    layout: str, first: Order, second: Order, labels: NDArray[np.int64], batch_size: int
) -> Shuffle:
    """Takes two epochs, and the samples' labels by their stored positions."""
    batch, next_batch = (np.argsort(order) // batch_size for order in (first, second))
    whole = first[: len(first) // batch_size * batch_size].reshape(-1, batch_size)
    again = next_batch[whole]
    classes = np.mean([len(np.unique(labels[row])) for row in whole])
    return Shuffle(
        layout,
        classes_in_batch=float(classes) if labels.any() else None,
        neighbours_share=float(np.mean(batch[1:] == batch[:-1])),
        mates_again_share=float(np.mean(again[:, 1:] == again[:, :-1])) if batch_size > 1 else 0,
    )
