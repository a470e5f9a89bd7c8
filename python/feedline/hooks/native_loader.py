"""Hooks feedline.Loader. Its scheduler records its own tasks, once it is given a profile."""

import threading
import weakref
from typing import Any

from feedline import _core, redact
from feedline.hooks import dataloader, describe_native, hand_over, making, notes, samples
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import Function, replace, timed
from feedline.hooks.trainer import Trainer, Watch, is_inner

_WATCH = "_feedline_watch"
# What feedline.watch() was told to call a loader.
given_names: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
# The engines whose shards the manifest has.
_described: weakref.WeakSet[Any] = weakref.WeakSet()


class _Thread(threading.local):
    # Whether the engine that is starting gives some samples twice in an epoch.
    repeats = False
    # Of the batch that was taken last.
    samples = 0


_thread = _Thread()


def _new_profile(capacity: Any) -> _core.LoaderProfile | None:
    """Inside another loader, the threads work for that one."""
    if making.in_worker or not (name := hand_over.thread.loader):
        return None
    making.prepare()
    return _core.LoaderProfile(name, capacity.reading_threads, capacity.threads, _thread.repeats)


def _make_start(original: Function) -> Function:
    def start(engine: Any, *args: Any) -> None:
        with stepping_aside("following a mixture"):
            mixture = engine._settings.mixture
            shares = zip(mixture.shares, mixture.sources, strict=True)
            _thread.repeats = any(share > len(source) for share, source in shares)
        original(engine, *args)

    return start


def _deliver(engine: Any, batch: _core.Batch) -> None:
    if (profile := engine.pipeline.profile) is None:
        return

    def name(part: int, index: int) -> int:
        return notes.store(redact.redact_text(engine._sources[part].describe(index)))

    files = profile.deliver(batch, name)
    if engine not in _described:
        _described.add(engine)
        sources = engine._settings.mixture.sources
        files += [path for source in sources for path in describe_native.some_shards(source)]
    for path in files:
        samples.note_file(path)


def _make_take(original: Function) -> Function:
    def take(engine: Any) -> Any:
        with stepping_aside("following a loader's samples"):
            # A generator expression starts its loader before the wrapper around it is known.
            if engine.pipeline.profile is not None and hand_over.thread.loader:
                engine.pipeline.profile.work_for(hand_over.thread.loader)
        batch, result = original(engine)
        if batch.size:
            _thread.samples = batch.size
            # A wrapper's wait for these threads is no work of its own.
            dataloader.thread.from_workers = True
            with stepping_aside("following a loader's samples"):
                _deliver(engine, batch)
        return batch, result

    return take


def hook_engine(module: Any) -> None:
    replace(module.Engine, "start", _make_start)
    replace(module.Engine, "take", _make_take)


def _make_run(original: Function) -> Function:
    def run(pipeline: Any, task: Any) -> Any:
        _core.watch_lines()
        try:
            return original(pipeline, task)
        finally:
            _core.unwatch_lines()

    return run


def _make_result(original: Function) -> Function:
    assemble = timed(_core.Kind.ASSEMBLE, original)

    def result(pipeline: Any, batch: _core.Batch, made: Any) -> Any:
        return (original if batch.assembled_in_python else assemble)(pipeline, batch, made)

    return result


def hook_pipeline(module: Any) -> None:
    replace(module, "new_profile", lambda _: _new_profile)
    replace(module.Pipeline, "_run", _make_run)
    replace(module.Pipeline, "result", _make_result)


class NativeLoaderHooks:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer

    def install(self, module: Any) -> None:
        replace(module._Pass, "__next__", self._make_next)
        replace(module.Loader, "__iter__", self._make_iter)

    def _make_iter(self, original: Function) -> Function:
        def iterate(loader: Any) -> Any:
            if is_inner():
                return original(loader)
            name = None
            with stepping_aside("naming a loader"):
                name = given_names.get(loader)
            watch = self._trainer.watch(loader, loader.batch_size, lambda: iterate(loader), name)
            if watch is None:
                return original(loader)
            if watch.replayed is not None:
                self._trainer.start(watch, loader, lambda: None)
                return dataloader.Replayed(self._trainer, watch)
            iterator = self._trainer.start(watch, loader, lambda: original(loader))
            setattr(iterator, _WATCH, watch)
            return iterator

        return iterate

    def _make_next(self, original: Function) -> Function:
        def next_batch(iterator: Any) -> Any:
            watch: Watch | None = iterator.__dict__.get(_WATCH)
            if watch is None or is_inner():
                return original(iterator)

            def get(iterator: Any) -> Any:
                delivered = original(iterator)
                watch.samples = _thread.samples
                return delivered

            return self._trainer.take(watch, iterator, get)

        return next_batch
