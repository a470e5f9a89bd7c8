"""One run of the native scheduler, with the threads that do Python's part of its work."""

import atexit
import contextlib
import ctypes
import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, NamedTuple

import torch

from feedline import _core
from feedline.loader.devices.clips import DeviceFailed
from feedline.loader.footprint import bytes_in
from feedline.loader.interruption import interruptibly
from feedline.loader.makers import Maker
from feedline.loader.tracebacks import clear_own_frames
from feedline.loader.videos import NoFFmpeg

# How long a user's callable gets to return: at a close or after Ctrl-C, and at any other exit.
_CLOSING_S, _EXITING_S = 0.25, 5
_THREAD_NAME = "feedline-python"


class Cursor(NamedTuple):
    epoch: int
    # How many of the epoch's rows all ranks together have delivered.
    row: int


@dataclass
class Made:
    """What Python has added to a batch."""

    # By maker, and then by slot: a value for each of the maker's outputs.
    values: dict[int, dict[int, list[Any]]] = field(default_factory=dict)
    # By slot and attempt: the field that raised, and what.
    errors: dict[tuple[int, int], tuple[str, BaseException]] = field(default_factory=dict)
    assembled: Any = None
    assembly_error: BaseException | None = None


Assemble = Callable[[_core.Batch, Made], Any]


@dataclass(frozen=True)
class Capacity:
    threads: int
    reading_threads: int
    limits: _core.Limits


def _keep_torch_to_this_thread() -> None:
    """As in a DataLoader's worker. torch.set_num_threads would reach other threads too."""
    torch.get_num_threads()  # torch sets a thread up at its first call, and would undo this.
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).omp_set_num_threads(1)


def new_profile(capacity: Capacity) -> _core.LoaderProfile | None:
    """`feedline profile` puts its own in this one's place."""
    return None


class Pipeline:
    def __init__(
        self,
        stages: _core.Stages,
        makers: Sequence[Maker],
        assemble: Assemble,
        capacity: Capacity,
        start: Cursor,
    ) -> None:
        self._makers, self._assemble = makers, assemble
        self._made: dict[int, Made] = {}
        self._pid = os.getpid()
        self._closed = False
        # What has ended a thread outside any user's callable.
        self._fault: BaseException | None = None
        # Where the batch that comes next begins.
        self.cursor = start
        self.profile = new_profile(capacity)

        def make() -> _core.Scheduler:
            threads = capacity.reading_threads, capacity.threads
            return _core.Scheduler(stages, *start, capacity.limits, *threads, self.profile)

        # Under grouping or packing, finding a place far into an epoch takes a while.
        self.scheduler = interruptibly(make) if start.row else make()
        # The threads do not keep this alive, or a loader whose callables refer to it would stay.
        weakref.finalize(self, self.scheduler.close)
        _running.add(self)
        self._threads: list[threading.Thread] = []
        for _ in range(capacity.threads):
            self._start_thread(functools.partial(_work, self.scheduler, weakref.ref(self)))

    def _start_thread(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=_alone, args=[work], name=_THREAD_NAME, daemon=True)
        thread.start()
        self._threads.append(thread)

    @property
    def usable(self) -> bool:
        """False once closed, and in a forked child."""
        return not self._closed and self._pid == os.getpid()

    @property
    def at_epoch_end(self) -> bool:
        """Whether the mark between two epochs comes next."""
        return self.scheduler.at_epoch_end

    def take(self) -> tuple[_core.Batch, Made]:
        """The next batch. One with no samples marks the end of an epoch."""
        taken = self._next()
        if taken is None:
            raise self._fault or RuntimeError("the loader was closed while it was being iterated")
        self.cursor = Cursor(taken[0].epoch, taken[0].end_row)
        return taken

    def _next(self) -> tuple[_core.Batch, Made] | None:
        batch = self.scheduler.next()
        return None if batch is None else (batch, self._made_for(batch))

    def _made_for(self, batch: _core.Batch) -> Made:
        return self._made.pop(batch.serial, None) or Made()

    def result(self, batch: _core.Batch, made: Made) -> Any:
        if not batch.assembled_in_python:
            return self._assemble(batch, made)
        if made.assembly_error is not None:
            raise made.assembly_error
        return made.assembled

    def stop(self) -> None:
        """Tells the threads to end."""
        self.scheduler.close()

    def close(self) -> None:
        was_usable, self._closed = self.usable, True
        if not was_usable:
            return
        self.stop()
        _join(self._threads, _CLOSING_S)
        self._made.clear()

    def _run(self, task: _core.Task) -> TracebackType | None:
        """Returns the traceback of an error that it leaves in the batch."""
        made, trace = self._made.setdefault(task.batch.serial, Made()), None
        if task.slot is not None:
            return self._make_sample(task, task.slot, made)
        try:
            made.assembled = self._assemble(task.batch, made)
        except BaseException as error:
            made.assembly_error, trace = error, error.__traceback__
        made.values.clear()
        self.scheduler.done(task, bytes_in(made.assembled))
        return trace

    def _make_sample(self, task: _core.Task, slot: int, made: Made) -> TracebackType | None:
        values, name = {}, ""
        try:
            for number, given, keys in self.scheduler.take_inputs(task):
                name = self._makers[number].names[0]
                values[number] = self._makers[number].make(given, keys)
            size = bytes_in(values)
        except BaseException as error:
            made.errors[slot, task.attempt] = name, error
            skippable = isinstance(error, Exception) and not isinstance(
                error, MemoryError | NoFFmpeg | DeviceFailed
            )
            kinds, trace = _core.FailureKind, error.__traceback__
            self.scheduler.fail(task, kinds.PYTHON if skippable else kinds.INTERNAL)
            return trace
        for number, outputs in values.items():
            made.values.setdefault(number, {})[slot] = outputs
        self.scheduler.done(task, size)
        return None


def _alone(work: Callable[[], None]) -> None:
    _keep_torch_to_this_thread()
    work()


def _work(scheduler: _core.Scheduler, owner: Callable[[], Pipeline | None]) -> None:
    while (task := scheduler.python_task()) is not None and (pipeline := owner()) is not None:
        try:
            clear_own_frames(pipeline._run(task))
        except BaseException as error:
            pipeline._fault = error
            scheduler.close()
        # A waiting thread holds on to neither.
        del task, pipeline


def _join(threads: Sequence[threading.Thread], patience_s: float) -> None:
    deadline = time.monotonic() + patience_s
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(max(deadline - time.monotonic(), 0))


_running: weakref.WeakSet[Pipeline] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A thread that is inside torch when the interpreter ends would abort the process."""
    for pipeline in list(_running):
        pipeline.stop()
    interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    threads = [thread for thread in threading.enumerate() if thread.name == _THREAD_NAME]
    _join(threads, _CLOSING_S if interrupted else _EXITING_S)
