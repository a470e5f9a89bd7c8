"""Counts a job's steps: optimizer steps, or batches where there is no optimizer."""

import weakref
from collections import Counter
from typing import Any

from feedline import _core
from feedline.hooks import stop
from feedline.hooks.job import Job
from feedline.hooks.notice import stepping_aside
from feedline.hooks.setup import Setup

# An optimizer that sits out this many rounds in which others step has been retired.
_RETIRED_AFTER = 16
# An optimizer that has not stepped after this many extra batches is taken to be unused.
_PATIENCE_BATCHES = 2000


class StepCounter:
    def __init__(self, job: Job, setup: Setup) -> None:
        self.setup = setup
        self.limit = None if job.steps is None else job.warmup + job.steps
        self.has_optimizer = False
        self.backward_passes = 0
        self._batches_per_step = job.batches_per_step
        self._steps = 0
        self._batches: Counter[int] = Counter()
        # Of several optimizers, the first to step marks the steps.
        self._leader: weakref.ref[Any] | None = None
        self._rounds_of_others: set[tuple[int, int]] = set()

    def count_batch(self, loader: int, wanted: bool) -> None:
        """`wanted` is false for a loader that cannot be the main one."""
        self._batches[loader] += 1
        if self.limit is None or not wanted:
            return
        if self._batches_per_step is not None:
            most = self.limit * self._batches_per_step
        elif self._steps:
            return
        else:
            most = self.limit + (_PATIENCE_BATCHES if self.has_optimizer else 0)
        if self._batches[loader] >= most:
            stop.stop()

    def count_optimizer_step(self, optimizer: Any) -> None:
        stop.enforce()
        self.has_optimizer = True
        # A rank may have no loader, and be sent its batches by another.
        if not self._batches and not (self.backward_passes and self.setup.has_peers()):
            return
        leader = self._leader() if self._leader else None
        if leader is not optimizer:
            # There may be an optimizer for each parameter, and all step in one round.
            self._rounds_of_others.add((self._batches.total(), self.backward_passes))
            if leader is not None and len(self._rounds_of_others) <= _RETIRED_AFTER:
                return
            self._leader = weakref.ref(optimizer)
        self._rounds_of_others.clear()
        _core.mark(_core.Kind.STEP)
        self._steps += 1
        if self._steps == 1:
            with stepping_aside("describing the training process"):
                self.setup.announce()
        if self.limit is not None and self._steps >= self.limit and self._batches_per_step is None:
            stop.stop()
