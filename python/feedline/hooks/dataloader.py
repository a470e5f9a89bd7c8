"""Hooks torch's DataLoader, and the loaders that are built on it."""

import threading
from typing import Any

from feedline.hooks import hand_over, making, tasks
from feedline.hooks.imports import when_imported
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import Function, replace
from feedline.hooks.trainer import Trainer, Watch, is_inner

_WATCH = "_feedline_watch"


class _Thread(threading.local):
    # Whether the outermost loader is no DataLoader, and whether workers have delivered inside it.
    in_wrapper = False
    from_workers = False


thread = _Thread()


def _announce(iterator: Any, loader: int) -> None:
    with stepping_aside("following a loader's workers"):
        tasks.announce_workers(iterator, loader)


class DataLoaderHooks:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer

    def install(self, dataloader: Any) -> None:
        replace(dataloader._BaseDataLoaderIter, "__next__", self._make_next)
        replace(dataloader.DataLoader, "__iter__", self._make_iter)
        with stepping_aside("following the sampler"):
            tasks.install(dataloader)
        when_imported(
            "torchdata.stateful_dataloader.stateful_dataloader",
            "timing StatefulDataLoader",
            lambda module: replace(module.StatefulDataLoader, "__iter__", self._make_iter),
        )

    def _make_iter(self, original: Function) -> Function:
        def iterate(loader: Any) -> Any:
            if is_inner():
                iterator = original(loader)
                if not making.in_worker:
                    _announce(iterator, hand_over.thread.loader)
                return iterator
            batch_size = getattr(loader, "batch_size", None)
            watch = self._trainer.watch(loader, batch_size, lambda: iterate(loader))
            if watch is None:
                return original(loader)
            if watch.replayed is not None:
                self._trainer.start(watch, loader, lambda: None)
                return Replayed(self._trainer, watch)
            iterator = self._trainer.start(watch, loader, lambda: original(loader))
            with stepping_aside("timing a loader"):
                setattr(iterator, _WATCH, watch)
            _announce(iterator, watch.name)
            return iterator

        return iterate

    def _make_next(self, original: Function) -> Function:
        def next_batch(iterator: Any) -> Any:
            watch: Watch | None = iterator.__dict__.get(_WATCH)
            if not is_inner():
                return (
                    self._trainer.take(watch, iterator, original) if watch else original(iterator)
                )
            delivered = original(iterator)
            if not making.in_worker:
                thread.from_workers |= "_workers" in iterator.__dict__
                with stepping_aside("following a loader's tasks"):
                    loader = hand_over.thread.loader
                    tasks.note_delivery(iterator, loader, delivered, thread.in_wrapper)
            return delivered

        return next_batch


class Replayed:
    """A later epoch under --replay, which starts no worker."""

    def __init__(self, trainer: Trainer, watch: Watch) -> None:
        self._trainer, self._watch = trainer, watch

    def __iter__(self) -> "Replayed":
        return self

    def __len__(self) -> int:
        return len(self._watch.loader)

    def __next__(self) -> Any:
        return self._trainer.take(self._watch, self, next)
