"""Times a DataLoader from the trainer's side, and drains it for --data-only."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from feedline import _core
from feedline.hooks import batch, stop
from feedline.hooks.job import Job
from feedline.hooks.loaders import LoaderNames
from feedline.hooks.notice import say_once, stepping_aside
from feedline.hooks.patch import Function, replace
from feedline.hooks.steps import StepCounter

_KEY = "_feedline_watch"
_SIZES = "_feedline_sizes"


@dataclass(frozen=True)
class _Watch:
    """Kept on an iterator."""

    name: int
    batch_size: int | None
    # Only for --data-only: otherwise the loader must die when the script lets go of it.
    loader: Any


def _make_next_index(original: Function) -> Function:
    """Notes how many samples each batch was asked to have, where a sampler decides that."""

    def next_index(iterator: Any) -> Any:
        index = original(iterator)
        state = iterator.__dict__
        if state.get("_auto_collation") and state.get("_dataset_kind") == 0:
            sizes = state.setdefault(_SIZES, deque(maxlen=1 << 16))
            sizes.append(len(index) if hasattr(index, "__len__") else 0)
        return index

    return next_index


def _make_reset(original: Function) -> Function:
    def reset(iterator: Any, *args: Any, **kwargs: Any) -> Any:
        iterator.__dict__.pop(_SIZES, None)
        return original(iterator, *args, **kwargs)

    return reset


def _take_size(iterator: Any) -> int:
    """Zero if it is not known."""
    sizes: deque[int] | None = iterator.__dict__.get(_SIZES)
    return sizes.popleft() if sizes else 0


class TrainerHooks:
    def __init__(self, job: Job, counter: StepCounter) -> None:
        self._job = job
        self._counter = counter
        self._names = LoaderNames(job.folder)
        self._draining = False
        self._waiting = threading.local()

    def install(self, dataloader: Any) -> None:
        replace(dataloader._BaseDataLoaderIter, "__next__", self._make_next)
        replace(dataloader.DataLoader, "__iter__", self._make_iter)
        with stepping_aside("counting samples by the sampler"):
            replace(dataloader._BaseDataLoaderIter, "_reset", _make_reset)
            replace(dataloader._BaseDataLoaderIter, "_next_index", _make_next_index)

    def _is_inner(self) -> bool:
        """Whether a loader is used by another one's dataset, and so is part of its work."""
        in_worker = torch.utils.data.get_worker_info() is not None
        return in_worker or getattr(self._waiting, "now", False)

    def _make_iter(self, original: Function) -> Function:
        def iterate(loader: Any) -> Any:
            if self._is_inner():
                return original(loader)
            stop.enforce()
            start_ns = _core.now_ns()
            iterator = original(loader)
            with stepping_aside("timing a loader"):
                name = self._names.name_of(loader)
                _core.emit(_core.Kind.ITERATE, name, start_ns, loader.num_workers)
                for worker in getattr(iterator, "_workers", ()):
                    _core.emit(_core.Kind.WORKER, name, _core.now_ns(), worker.pid)
                watch = _Watch(name, loader.batch_size, loader if self._job.data_only else None)
                setattr(iterator, _KEY, watch)
            return iterator

        return iterate

    def _make_next(self, original: Function) -> Function:
        def next_batch(iterator: Any) -> Any:
            watch: _Watch | None = iterator.__dict__.get(_KEY)
            if watch is None or self._is_inner():
                return original(iterator)
            stop.enforce()
            if self._should_drain():
                self._drain(iterator, watch.loader)
            start_ns = _core.now_ns()
            self._waiting.now = True
            try:
                delivered = original(iterator)
            except BaseException:
                _take_size(iterator)
                _core.emit(_core.Kind.WAIT, watch.name, start_ns)
                raise
            finally:
                self._waiting.now = False
            self._record(delivered, _take_size(iterator), watch, start_ns)
            self._counter.count_batch(watch.name, self._draining)
            return delivered

        return next_batch

    def _record(self, delivered: Any, samples: int, watch: _Watch, start_ns: int) -> None:
        if not samples:
            samples = watch.batch_size or 1
            with stepping_aside("counting the samples in a batch"):
                samples = batch.count_samples(delivered, watch.batch_size)
        _core.emit(_core.Kind.WAIT, watch.name, start_ns, samples)
        if self._job.digest:
            start_ns, digest = _core.now_ns(), 0
            with stepping_aside("digesting batches"):
                digest = batch.digest(delivered)
            _core.emit(_core.Kind.DIGEST, watch.name, start_ns, digest)

    def _should_drain(self) -> bool:
        if not self._job.data_only or self._draining:
            return False
        # An evaluation before training is not the pipeline in question.
        return torch.is_grad_enabled() or not self._counter.has_optimizer

    def _drain(self, iterator: Any, loader: Any) -> NoReturn:
        """Takes batches as fast as they come: for the asked steps, or else for one epoch."""
        self._draining = True
        try:
            while True:
                batches = sum(1 for _ in iterator)
                if self._counter.limit is None:
                    break
                if batches == 0:
                    say_once("the loader gives no more batches, so --data-only ends early")
                    break
                iterator = iter(loader)
        except Exception:
            # The script may catch this and ask again. It must not start training then.
            self._draining = False
            raise
        stop.stop()
