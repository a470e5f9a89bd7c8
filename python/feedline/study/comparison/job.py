"""The job of `feedline compare`: a Loader, alone or feeding a model. The profiler ends it."""

import contextlib
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import torch

import feedline as fl
from feedline.hooks.job import Job
from feedline.loader.placement import Placement
from feedline.study.comparison import recipe
from feedline.study.comparison.feed import Feed, Split
from feedline.study.comparison.model import Model
from feedline.study.comparison.readings import Readings
from feedline.study.comparison.setup import Setup
from feedline.study.distribution import Distribution


class _Window:
    """Told of each step just before the profiler reads the clock for it."""

    def __init__(
        self, job: Job, setup: Setup, loader: "fl.Loader", storage: "fl.Storage", work: Path
    ) -> None:
        self._first, self._last = job.warmup, job.warmup + (job.steps or 0)
        self._setup, self._loader, self._storage, self._work = setup, loader, storage, work
        self._start = time.process_time(), storage.stats()

    def _placed_share(self) -> float | None:
        if self._setup.placement == "cpu":
            return None
        counts = self._loader.placed.get("pixels", {})
        placed = sum(count for where, count in counts.items() if where == self._setup.placement)
        return placed / (sum(counts.values()) or 1)

    def step_ends(self, step: int) -> None:
        if step not in (self._first, self._last):
            return
        # Only here: in between, the host runs ahead of the GPU as it does in training.
        if self._setup.device != "cpu":
            torch.cuda.synchronize(self._setup.device)
        (start_s, before), now_s, stats = self._start, time.process_time(), self._storage.stats()
        self._start = now_s, stats
        if step == self._last:
            times_s: list[Any] = [
                getattr(stats, f"latency_{name}_s") for name in ("p50", "p95", "p99", "max")
            ]
            Readings(
                samples=(self._last - self._first) * self._setup.batch_size,
                cpu_s=now_s - start_s,
                requests=stats.requests - before.requests,
                network_bytes=stats.network_bytes - before.network_bytes,
                cache_hit_bytes=stats.cache_hit_bytes - before.cache_hit_bytes,
                latency_s=None if None in times_s else Distribution(*times_s),
                placed_share=self._placed_share(),
            ).write(self._work)


@contextlib.contextmanager
def _cache(setup: Setup) -> Iterator[Any]:
    if setup.cache == "cold":
        with tempfile.TemporaryDirectory(dir=setup.scratch, ignore_cleanup_errors=True) as folder:
            yield folder
    else:
        yield setup.cache != "off" and str(Path(setup.scratch, setup.cache))


def _loader(setup: Setup, storage: "fl.Storage", seed: int) -> "fl.Loader":
    feed = Feed.load(setup.feed)
    return fl.Loader(
        feed.open(storage, cast(Split, setup.split)),
        {"pixels": recipe.field(setup.media, feed.column, setup.image_size)},
        setup.batch_size,
        shuffle=True,
        seed=seed,
        drop_last=True,
        threads=setup.threads or None,
        rank=0,
        world_size=1,
        device=setup.device,
        on_error="skip" if feed.has_broken else "raise",
        max_failure_rate=1,
        transfer=fl.Transfer(pinned=setup.pinned, overlap=setup.overlap),
        placement=cast(Placement, setup.placement),
    )


def _train(setup: Setup, storage: "fl.Storage", job: Job, work: Path) -> None:
    model = Model(setup.model, torch.device(setup.device)) if setup.model else None
    loader = _loader(setup, storage, job.seed or 0)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    storage.reset_stats()
    window, due_s = _Window(job, setup, loader, storage, work), 0.0
    for step in itertools.count(1):
        if setup.pace:
            # A slow start is not made up for during the measured steps.
            due_s = due_s if step > job.warmup + 1 else time.monotonic()
            due_s += setup.batch_size / setup.pace
            time.sleep(max(due_s - time.monotonic(), 0))
        if model is None:
            window.step_ends(step)
            next(batches)
        else:
            model.learn(next(batches)["pixels"])
            window.step_ends(step)
            model.optimizer.step()


def main() -> None:
    if (job := Job.current()) is None or job.steps is None:
        sys.exit("This job never ends by itself. Run it under `feedline profile --steps N`.")
    setup = Setup.parse(sys.argv[2:])
    with _cache(setup) as cache:
        storage = fl.Storage(concurrency=setup.concurrency or None, cache=cache)
        _train(setup, storage, job, Path(sys.argv[1]))


if __name__ == "__main__":
    main()
