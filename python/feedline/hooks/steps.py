"""Counts a job's steps: optimizer steps, or batches where there is no optimizer."""

import weakref
from collections import Counter
from typing import Any

from feedline import _core
from feedline.hooks import stop
from feedline.hooks.job import Job
from feedline.hooks.patch import Function, replace

# An optimizer that sits out this many steps of others has been retired.
_RETIRED_AFTER = 16
# An optimizer that has not stepped after this many extra batches is taken to be unused.
_PATIENCE_BATCHES = 2000


class StepCounter:
    def __init__(self, job: Job) -> None:
        self.limit = None if job.steps is None else job.warmup + job.steps
        self.has_optimizer = False
        self._steps = 0
        self._batches: Counter[int] = Counter()
        # Of several optimizers, the first to step marks the steps.
        self._leader: weakref.ref[Any] | None = None
        self._steps_of_others = 0

    def watch_optimizers(self, module: Any) -> None:
        def make_init(original: Function) -> Function:
            def init(*args: Any, **kwargs: Any) -> None:
                self.has_optimizer = True
                original(*args, **kwargs)

            return init

        module.register_optimizer_step_post_hook(self._after_step)
        replace(module.Optimizer, "__init__", make_init)

    def count_batch(self, loader: int, draining: bool) -> None:
        self._batches[loader] += 1
        if self.limit is None or (self._steps and not draining):
            return
        patience = _PATIENCE_BATCHES if self.has_optimizer and not draining else 0
        if self._batches[loader] >= self.limit + patience:
            stop.stop()

    def _after_step(self, optimizer: Any, *_: Any) -> None:
        stop.enforce()
        self.has_optimizer = True
        if not self._batches:
            return
        leader = self._leader() if self._leader else None
        if leader is not optimizer:
            self._steps_of_others += 1
            if leader is not None and self._steps_of_others <= _RETIRED_AFTER:
                return
            self._leader = weakref.ref(optimizer)
        self._steps_of_others = 0
        _core.emit(_core.Kind.STEP, 0, _core.now_ns())
        self._steps += 1
        if self.limit is not None and self._steps >= self.limit:
            stop.stop()
