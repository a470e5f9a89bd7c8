"""Gives a job's generators a fixed start. A script that seeds itself overrides it."""

import itertools
import os
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from feedline.hooks.imports import when_imported
from feedline.hooks.job import launcher_rank
from feedline.hooks.patch import Function, replace


def _seed_shuffles(filters: Any, seed: int) -> None:
    """webdataset gives a shuffle with no seed a generator that starts from the clock."""
    # By process, since a forked worker must not depend on what its parent has shuffled.
    passes: defaultdict[int, Iterator[int]] = defaultdict(itertools.count)

    def make_call(original: Function) -> Function:
        def call(stage: Any, data: Any) -> Any:
            is_seeded = len(stage.args) > 2 or stage.kw.get("rng") is not None
            if stage.f is not filters._shuffle or is_seeded or stage.kw.get("seed") is not None:
                return original(stage, data)
            loading = sys.modules.get("torch.utils.data")
            worker = loading and loading.get_worker_info()
            start = f"{seed} {worker and worker.seed} {next(passes[os.getpid()])}"
            return stage.f(data, *stage.args, **{**stage.kw, "rng": random.Random(start)})

        return call

    replace(filters.FilterFunction, "__call__", make_call)


def install(seed: int) -> None:
    # Ranks would otherwise augment their samples alike.
    seed = (seed + launcher_rank()) % 2**32
    random.seed(seed)
    when_imported("numpy.random", "seeding NumPy", lambda module: module.seed(seed))
    when_imported("torch", "seeding torch", lambda torch: torch.manual_seed(seed))
    when_imported("webdataset.filters", "seeding webdataset", lambda f: _seed_shuffles(f, seed))
