"""Follows a loader that is no DataLoader, for feedline.watch."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from feedline.hooks import dataloader, describe_native, making, native_loader, samples
from feedline.hooks.patch import Function, replace
from feedline.hooks.trainer import Trainer, Watch, is_inner

# Python looks these up on the class, so a stand-in must have those that its loader has.
_SPECIAL = (
    *("__next__", "__len__", "__bool__", "__getitem__", "__contains__", "__reversed__"),
    *("__call__", "__enter__", "__exit__"),
)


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
    def __init__(self, trainer: Trainer, watch: Watch, real: Any) -> None:
        self._trainer, self._watch, self.real = trainer, watch, real

    def __iter__(self) -> "_Batches":
        return self

    def __next__(self) -> Any:
        if is_inner():
            return next(self.real)
        return self._trainer.take(self._watch, self, _make_batch)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("real"), name)


class _SizedBatches(_Batches):
    def __len__(self) -> int:
        return len(self.real)


def _iterate(
    trainer: Trainer, loader: Any, make: Callable[[], Any], batch_size: int | None, name: str | None
) -> Any:
    def again() -> Any:
        return _iterate(trainer, loader, make, batch_size, name)

    watch = None if is_inner() else trainer.watch(loader, batch_size, again, name)
    if watch is None:
        return make()
    real = trainer.start(watch, loader, make if watch.replayed is None else lambda: loader)
    return (_SizedBatches if hasattr(real, "__len__") else _Batches)(trainer, watch, real)


class _Loader:
    """Passes for the loader itself, but for isinstance()."""

    def __init__(self, loader: Any, start: Callable[[Callable[[], Any]], Any]) -> None:
        vars(self).update(_feedline_loader=loader, _feedline_start=start, _feedline_pass=None)

    def __iter__(self) -> Any:
        batches = self._feedline_start(lambda: iter(self._feedline_loader))
        if isinstance(self._feedline_loader, Iterator):
            vars(self)["_feedline_pass"] = batches
        return batches

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_feedline_loader"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._feedline_loader, name, value)

    def __reduce__(self) -> Any:
        return next, (iter([self._feedline_loader]),)


def _next(proxy: Any) -> Any:
    if proxy._feedline_pass is None:
        vars(proxy)["_feedline_pass"] = proxy._feedline_start(lambda: proxy._feedline_loader)
    return next(proxy._feedline_pass)


def _forward(name: str) -> Function:
    def method(proxy: Any, *args: Any) -> Any:
        result = getattr(proxy._feedline_loader, name)(*args)
        return proxy if result is proxy._feedline_loader else result

    return _next if name == "__next__" else method


@functools.cache
def _proxy_class(names: tuple[str, ...]) -> type:
    return type("Watched", (_Loader,), {name: _forward(name) for name in names})


def wrap(trainer: Trainer, loader: Any, batch_size: int | None, name: str | None) -> Any:
    torch_types = (torch.utils.data.DataLoader, torch.utils.data.dataloader._BaseDataLoaderIter)
    if isinstance(loader, torch_types):
        return loader
    if describe_native.is_loader(loader):
        if name is not None:
            native_loader.given_names[loader] = name
        return loader
    making.on_helper_threads = True
    proxy = _proxy_class(tuple(name for name in _SPECIAL if hasattr(type(loader), name)))
    return proxy(loader, lambda make: _iterate(trainer, loader, make, batch_size, name))


def hook_dispatcher(trainer: Trainer, module: Any) -> None:
    """accelerate may read on rank 0 alone, and broadcast. Each rank's share is then its batch."""

    def make_iter(original: Function) -> Function:
        def iterate(loader: Any) -> Any:
            return _iterate(trainer, loader, lambda: original(loader), None, None)

        return iterate

    replace(module.DataLoaderDispatcher, "__iter__", make_iter)
