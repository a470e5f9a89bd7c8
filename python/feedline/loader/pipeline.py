"""One run of the native scheduler, with the threads that do Python's part of its work."""

import atexit
import contextlib
import ctypes
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from feedline import _core
from feedline.loader.makers import Maker

# How long closing waits for a user's callable to return.
_CLOSING_S = 0.25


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


def _bytes_in(value: Any, depth: int = 0) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, Mapping) and depth < 4:
        return sum(_bytes_in(each, depth + 1) for each in value.values())
    if isinstance(value, list | tuple) and depth < 4 and value:
        if isinstance(value[0], int | float):
            return 32 * len(value)
        return sum(_bytes_in(each, depth + 1) for each in value)
    size = getattr(value, "nbytes", None) if not getattr(value, "is_sparse", False) else None
    if isinstance(size, int):
        return size
    width, height = getattr(value, "width", None), getattr(value, "height", None)
    return 4 * width * height if isinstance(width, int) and isinstance(height, int) else 32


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
        # Where the batch that comes next begins.
        self.cursor = start
        self.profile = new_profile(capacity)
        self.scheduler = _core.Scheduler(
            stages,
            *start,
            capacity.limits,
            capacity.reading_threads,
            capacity.threads,
            self.profile,
        )
        self._threads: list[threading.Thread] = []
        _running.add(self)
        for _ in range(capacity.threads):
            thread = threading.Thread(target=self._work, name="feedline-python", daemon=True)
            thread.start()
            self._threads.append(thread)

    @property
    def usable(self) -> bool:
        """False once closed, and in a forked child."""
        return not self._closed and self._pid == os.getpid()

    def take(self) -> tuple[_core.Batch, Made]:
        """The next batch. One with no samples marks the end of an epoch."""
        batch = self.scheduler.next()
        if batch is None:
            raise RuntimeError("the loader was closed while it was being iterated")
        self.cursor = Cursor(batch.epoch, batch.end_row)
        return batch, self._made.pop(batch.serial, None) or Made()

    def result(self, batch: _core.Batch, made: Made) -> Any:
        if not batch.assembled_in_python:
            return self._assemble(batch, made)
        if made.assembly_error is not None:
            raise made.assembly_error
        return made.assembled

    def close(self) -> None:
        was_usable, self._closed = self.usable, True
        if not was_usable:
            return
        self.scheduler.close()
        deadline = time.monotonic() + _CLOSING_S
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))
        self._made.clear()

    def _work(self) -> None:
        _keep_torch_to_this_thread()
        while self._run(self.scheduler.python_task()):
            pass

    def _run(self, task: _core.Task | None) -> bool:
        """A function of its own, so that a waiting thread holds on to no batch."""
        if task is None:
            return False
        made = self._made.setdefault(task.batch.serial, Made())
        if task.slot is not None:
            self._make_sample(task, task.slot, made)
            return True
        try:
            made.assembled = self._assemble(task.batch, made)
        except BaseException as error:
            made.assembly_error = error
        made.values.clear()
        self.scheduler.done(task, 0)
        return True

    def _make_sample(self, task: _core.Task, slot: int, made: Made) -> None:
        values, name = {}, ""
        try:
            for number, given, keys in self.scheduler.take_inputs(task):
                name = self._makers[number].names[0]
                values[number] = self._makers[number].make(given, keys)
            size = sum(map(_bytes_in, values.values()))
        except BaseException as error:
            made.errors[slot, task.attempt] = name, error
            skippable = isinstance(error, Exception) and not isinstance(error, MemoryError)
            kinds = _core.FailureKind
            self.scheduler.fail(task, kinds.PYTHON if skippable else kinds.INTERNAL)
            return
        for number, outputs in values.items():
            made.values.setdefault(number, {})[slot] = outputs
        self.scheduler.done(task, size)


_running: weakref.WeakSet[Pipeline] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A thread that is inside torch when the interpreter ends would abort the process."""
    for pipeline in list(_running):
        pipeline.close()
