"""Gives a job's generators a fixed start. A script that seeds itself overrides it."""

import random

from feedline.hooks.imports import when_imported
from feedline.hooks.job import launcher_rank


def install(seed: int) -> None:
    # Ranks would otherwise augment their samples alike.
    seed = (seed + launcher_rank()) % 2**32
    random.seed(seed)
    when_imported("numpy.random", "seeding NumPy", lambda module: module.seed(seed))
    when_imported("torch", "seeding torch", lambda torch: torch.manual_seed(seed))
