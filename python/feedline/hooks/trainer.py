"""Times any loader from the trainer's side: the making of its iterator, and each wait."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from feedline import _core
from feedline.hooks import (
    batch,
    contents,
    drain,
    hand_over,
    keys,
    making,
    relay,
    shapes,
    stop,
    tasks,
)
from feedline.hooks.device import DeviceClock
from feedline.hooks.intent import Intent
from feedline.hooks.job import Job
from feedline.hooks.loaders import LoaderNames, epoch_of
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import intern
from feedline.hooks.replay import Replay, length_of
from feedline.hooks.steps import StepCounter


@dataclass
class Watch:
    """One pass over a loader."""

    name: int
    batch_size: int | None
    # False if the user named another loader as the main one.
    eligible: bool
    # These two are only for --data-only and --replay. Otherwise the loader must die when the script
    # lets go of it.
    again: Callable[[], Any] | None = None
    loader: Any = None
    # Whether those have taken this pass over.
    chosen: bool = False
    # Under --replay, what is served in place of the loader's batches.
    replayed: Iterator[Any] | None = None
    # In the latest batch, where the loader itself tells.
    samples: int = 0


def is_inner() -> bool:
    """Whether a loader is used by another one, and so is part of its work."""
    return making.in_worker or hand_over.thread.loader != 0


class Trainer:
    def __init__(self, job: Job, counter: StepCounter, device: DeviceClock) -> None:
        self._job = job
        self._counter = counter
        self._device = device
        self._names = LoaderNames(counter.setup)
        self._replays: dict[int, Replay] = {}
        self._intent = Intent()
        self._draining = False
        # So many batches are sure to be over before the measuring begins.
        self._free_looks = 0 if job.replay else job.warmup - 1

    def watch(
        self, loader: Any, batch_size: Any, again: Callable[[], Any], name: str | None = None
    ) -> Watch | None:
        """None if the loader cannot be followed."""
        stop.enforce()
        with stepping_aside("timing a loader"):
            name = self._names.name_of(loader, name)
            watch = Watch(intern(name), batch_size, self._job.loader in (None, name))
            if self._job.data_only or self._job.replay:
                watch.again, watch.loader = again, loader
            self._names.begin_pass(name, watch)
            if watch.name in self._replays:
                replay = self._replays[watch.name]
                watch.replayed, watch.samples = replay.epoch(), replay.samples
            return watch
        return None

    def start(self, watch: Watch, loader: Any, make: Callable[[], Any]) -> Any:
        """Calls `make` for the loader's iterator."""
        epoch, workers = None, 0
        with stepping_aside("following epochs"):
            epoch = epoch_of(loader)
            workers = int(getattr(loader, "__dict__", {}).get("num_workers") or 0)
        start_ns = _core.now_ns()
        hand_over.thread.loader = watch.name
        try:
            iterator = make()
        finally:
            hand_over.thread.loader = 0
        _core.emit(_core.Kind.ITERATE, watch.name, start_ns, max(workers, 0))
        if epoch is not None:
            _core.mark(_core.Kind.EPOCH, watch.name, epoch)
        return iterator

    def take(self, watch: Watch, iterator: Any, get: Callable[[Any], Any]) -> Any:
        """Calls `get` with the iterator, for its next batch."""
        stop.enforce()
        if watch.again and not watch.chosen:
            watch.chosen = self._choose(watch)
        if self._job.data_only and watch.again and watch.chosen and not self._draining:
            self._draining = True
            try:
                drain.drain(
                    iterator, watch.again, length_of(watch.loader), self._job, self._counter.setup
                )
            except Exception:
                # The script may catch this and ask again. It must not start training then.
                self._draining = False
                raise
        flags = 0 if torch.is_grad_enabled() else _core.NO_GRAD
        flags |= _core.CHOSEN if watch.chosen else 0
        self._device.mark_wait("other")
        start_ns = _core.now_ns()
        hand_over.thread.loader = watch.name
        try:
            delivered = self._get(watch, iterator, get)
        except BaseException as error:
            flags |= _core.EXHAUSTED if isinstance(error, StopIteration) else 0
            _core.emit(_core.Kind.WAIT, watch.name, start_ns, 0, flags)
            raise
        finally:
            hand_over.thread.loader = 0
            self._device.mark_wait("evaluation" if flags & _core.NO_GRAD else "data_wait")
        samples = self._describe(watch, iterator, delivered)
        _core.emit(_core.Kind.WAIT, watch.name, start_ns, samples, flags)
        if self._job.digest or (self._free_looks > 0 and self._feeds_training(watch)):
            self._free_looks -= 1
            contents.note_batch(watch.name, delivered, asked=self._job.digest)
        if not self._draining:
            self._counter.count_batch(watch.name, self._feeds_training(watch))
        return delivered

    def _choose(self, watch: Watch) -> bool:
        if self._job.loader is not None:
            return watch.eligible
        return self._intent.is_training(self._counter.has_optimizer)

    def _feeds_training(self, watch: Watch) -> bool:
        if self._job.loader is not None:
            return watch.eligible
        # An evaluation before training is not the pipeline in question.
        return torch.is_grad_enabled() or not self._counter.has_optimizer

    def _get(self, watch: Watch, iterator: Any, get: Callable[[Any], Any]) -> Any:
        if watch.replayed is not None:
            return next(watch.replayed)
        delivered = get(iterator)
        if not self._job.replay or not watch.chosen:
            return delivered
        replay = self._replays[watch.name] = Replay(
            delivered, iterator, watch.loader, watch.samples
        )
        watch.replayed = replay.epoch()
        return next(watch.replayed)

    def _describe(self, watch: Watch, iterator: Any, delivered: Any) -> int:
        """Gives the number of samples."""
        samples = watch.samples
        with stepping_aside("following a loader's tasks"):
            if watch.replayed is None and not samples:
                samples = tasks.note_delivery(iterator, watch.name, delivered, with_samples=True)
        if not samples:
            samples = watch.batch_size or 1
            with stepping_aside("counting the samples in a batch"):
                samples = batch.count_samples(delivered, watch.batch_size)
                if own := keys.within(delivered):
                    _core.emit_identities(watch.name, own)
        with stepping_aside("describing batches"):
            relay.note_thread()
            shapes.note_batch(delivered)
            self._device.note_pinned_memory()
        return samples
