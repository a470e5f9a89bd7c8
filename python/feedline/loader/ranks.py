"""Which rank this is, and of how many."""

import os
import warnings
from typing import NamedTuple

import torch

from feedline import arguments


class Place(NamedTuple):
    rank: int
    world_size: int


def check(rank: int | None, world_size: int | None) -> Place | None:
    """None leaves both to torch.distributed."""
    if rank is None and world_size is None:
        return None
    found = of_process_group()
    if world_size is not None:
        world_size = arguments.whole_number("world_size", world_size, 1, 2**24)
    if rank is None and world_size == 1:
        rank = 0
    if found is None and (rank is None or world_size is None):
        raise ValueError(
            "give both rank and world_size, since torch.distributed is not initialised"
        )
    size = world_size or (found.world_size if found else 1)
    rank = found.rank if rank is None and found else rank
    return Place(arguments.whole_number("rank", rank, 0, size - 1), size)


def of_process_group() -> Place | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return Place(torch.distributed.get_rank(), torch.distributed.get_world_size())
    return None


def warn_if_launched_with_others() -> None:
    if (size := os.environ.get("WORLD_SIZE", "1")) not in ("", "1"):
        warnings.warn(
            f"WORLD_SIZE is {size}, but torch.distributed is not initialised, so every process "
            "loads all the data. Initialise it first, or give the loader rank and world_size.",
            stacklevel=4,
        )
