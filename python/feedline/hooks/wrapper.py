"""Follows a loader that is no DataLoader, for feedline.watch."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from feedline.hooks import dataloader, making, samples
from feedline.hooks.patch import Function, replace
from feedline.hooks.trainer import Trainer, Watch, is_inner


def _make_batch(iterator: "_Batches") -> Any:
    state = dataloader.thread
    state.in_wrapper, state.from_workers = True, False
    try:
        with making.Batch() as made:
            samples.begin(whole_batch=True)
            delivered = next(iterator.real)
            made.counts = not state.from_workers
            if made.counts:
                samples.end()
            return delivered
    finally:
        state.in_wrapper = False


class _Batches:
    def __init__(
        self, trainer: Trainer, watch: Watch, loader: Any, make: Callable[[], Any]
    ) -> None:
        self._trainer, self._watch = trainer, watch
        watch.sized = loader if watch.again else None
        self.real = trainer.start(watch, loader, make if watch.replayed is None else tuple)

    def __iter__(self) -> "_Batches":
        return self

    def __next__(self) -> Any:
        if is_inner():
            return next(self.real)
        return self._trainer.take(self._watch, self, _make_batch)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("real"), name)


def _iterate(
    trainer: Trainer, loader: Any, make: Callable[[], Any], batch_size: int | None, name: str | None
) -> Any:
    def again() -> Any:
        return _iterate(trainer, loader, make, batch_size, name)

    watch = None if is_inner() else trainer.watch(loader, batch_size, again, name)
    return make() if watch is None else _Batches(trainer, watch, loader, make)


class _Loader:
    """Passes for the loader itself, but for isinstance()."""

    def __init__(self, loader: Any, iterate: Callable[[], Any]) -> None:
        vars(self).update(_loader=loader, _iterate=iterate)

    def __iter__(self) -> Any:
        return self._iterate()

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_loader"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._loader, name, value)

    def __reduce__(self) -> Any:
        return next, (iter([self._loader]),)


class _SizedLoader(_Loader):
    def __len__(self) -> int:
        return len(self._loader)


def wrap(trainer: Trainer, loader: Any, batch_size: int | None, name: str | None) -> Any:
    torch_types = (torch.utils.data.DataLoader, torch.utils.data.dataloader._BaseDataLoaderIter)
    if isinstance(loader, torch_types):
        return loader
    making.on_helper_threads = True

    def iterate() -> Any:
        return _iterate(trainer, loader, lambda: iter(loader), batch_size, name)

    if isinstance(loader, Iterator):
        return iterate()
    return (_SizedLoader if hasattr(loader, "__len__") else _Loader)(loader, iterate)


def hook_dispatcher(trainer: Trainer, module: Any) -> None:
    """accelerate may read on rank 0 alone, and broadcast. Each rank's share is then its batch."""

    def make_iter(original: Function) -> Function:
        def iterate(loader: Any) -> Any:
            return _iterate(trainer, loader, lambda: original(loader), None, None)

        return iterate

    replace(module.DataLoaderDispatcher, "__iter__", make_iter)
