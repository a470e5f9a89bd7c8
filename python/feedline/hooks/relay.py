"""Times the trainer's wait where a background thread takes the batches and queues them for it."""

import queue
import threading
from typing import Any

from feedline import _core
from feedline.hooks import hand_over
from feedline.hooks.patch import Function, replace

_CARRIES_BATCHES = "_feedline_carries_batches"


class _Thread(threading.local):
    takes_batches = False


_thread = _Thread()
_installed = False


def _make_put(original: Function) -> Function:
    def put(line: Any, *args: Any, **kwargs: Any) -> Any:
        if _thread.takes_batches and not hand_over.thread.loader:
            setattr(line, _CARRIES_BATCHES, True)
        return original(line, *args, **kwargs)

    return put


def _make_get(original: Function) -> Function:
    def get(line: Any, *args: Any, **kwargs: Any) -> Any:
        start_ns = _core.now_ns()
        try:
            return original(line, *args, **kwargs)
        finally:
            if getattr(line, _CARRIES_BATCHES, False) and not hand_over.thread.loader:
                _core.emit(_core.Kind.RELAY, 0, start_ns)

    return get


def note_thread() -> None:
    """Call it on a thread that has taken a batch."""
    global _installed
    if threading.current_thread() is threading.main_thread():
        return
    _thread.takes_batches = True
    if not _installed:
        _installed = True
        replace(queue.Queue, "put", _make_put)
        replace(queue.Queue, "get", _make_get)
