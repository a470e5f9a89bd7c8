"""Times a batch's way between processes: pickling, unpickling and pinning.

A worker's queue pickles on a thread of its own, outside the fetch. What it carries is a pair of a
task's number and its content, and that number ties the batch's making to its use.
"""

import threading
from typing import Any

from feedline import _core
from feedline.hooks import keys, making
from feedline.hooks.patch import Function, replace

# On a loader's queue of results: the loader's name.
OWNER = "_feedline_loader"


class _Thread(threading.local):
    # The loader that this thread is waiting for, or 0.
    loader = 0
    # The queue that this thread pins from, if that is its job.
    source: Any = None
    pinning = False
    # In a worker, the task that it is working on.
    task: int | None = None


thread = _Thread()


def _loader() -> int:
    return thread.loader or getattr(thread.source, OWNER, 0)


def _task(message: Any) -> int | None:
    is_task = type(message) is tuple and len(message) == 2 and type(message[0]) is int
    return message[0] if is_task and 0 <= message[0] < 2**63 else None


class _Pickler:
    """Takes ForkingPickler's place in multiprocessing.queues alone."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def dumps(self, message: Any, *args: Any) -> Any:
        start_ns = _core.now_ns()
        task = _task(message) if making.in_worker else None
        pickled = self._real.dumps(message if task is None else keys.wrapped(message, task), *args)
        if task is not None:
            _core.emit(_core.Kind.SEND, 0, start_ns, task)
        return pickled

    def loads(self, pickled: Any) -> Any:
        start_ns = _core.now_ns()
        message, its_keys = self._real.loads(pickled), keys.arrived()
        if (task := _task(message)) is not None:
            if making.in_worker:
                thread.task = task
                _core.mark(_core.Kind.TASK, 0, task)
            elif loader := _loader():
                keys.keep(loader, task, its_keys)
                _core.emit(_core.Kind.RECEIVE, loader, start_ns, task)
        return message


def note_keys(item: Any) -> None:
    """Keeps those of a batch that a stream has just given, until that is sent or delivered."""
    if making.in_worker:
        keys.keep(0, thread.task, keys.of(item))
    else:
        keys.keep(thread.loader, None, keys.of(item))


def hook_queues(queues: Any) -> None:
    queues._ForkingPickler = _Pickler(queues._ForkingPickler)


def _make_pin(original: Function) -> Function:
    # It calls itself for each field, and only the outermost call is timed.
    def pin_memory(*args: Any, **kwargs: Any) -> Any:
        if thread.pinning:
            return original(*args, **kwargs)
        start_ns = _core.now_ns()
        thread.pinning = True
        try:
            return original(*args, **kwargs)
        finally:
            thread.pinning = False
            _core.emit(_core.Kind.PIN, _loader(), start_ns)

    return pin_memory


def _make_loop(original: Function) -> Function:
    def loop(source: Any, *args: Any, **kwargs: Any) -> Any:
        thread.source = source
        return original(source, *args, **kwargs)

    return loop


def hook_pinning(module: Any) -> None:
    replace(module, "pin_memory", _make_pin)
    replace(module, "_pin_memory_loop", _make_loop)
