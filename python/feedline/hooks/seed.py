"""Gives a job's generators a fixed start. A script that seeds itself overrides it."""

import os
import random

from feedline.hooks.imports import when_imported


def install(seed: int) -> None:
    # Ranks would otherwise augment their samples alike.
    rank = os.environ.get("RANK", "")
    seed = (seed + (int(rank) if rank.isdecimal() else 0)) % 2**32
    random.seed(seed)
    when_imported("numpy.random", "seeding NumPy", lambda module: module.seed(seed))
    when_imported("torch", "seeding torch", lambda torch: torch.manual_seed(seed))
