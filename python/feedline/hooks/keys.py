"""Carries the keys of a stream's batch to the trainer, where the batch itself has dropped them.

From a worker they travel beside the batch, and the DataLoader gets its own message back.
"""

import threading
from collections.abc import Callable
from typing import Any


class _Thread(threading.local):
    # The latest batch that a stream has put together, and its keys.
    made: tuple[Any, list[str]] | None = None
    # Those of the latest message that was unpickled.
    arrived: list[str] | None = None


_thread = _Thread()
# By loader and task. A worker does not know its loader, and with no workers there are no tasks.
_waiting: dict[tuple[int, int | None], list[str]] = {}


def within(batch: Any) -> list[Any] | None:
    """Those that the batch holds itself."""
    found = batch.get("__key__") if type(batch) is dict else None
    return found if type(found) is list else None


def offer(batch: Any, keys: list[str]) -> None:
    _thread.made = batch, keys


def of(item: Any) -> list[str] | None:
    """None if a later stage has made something else of the batch."""
    made, _thread.made = _thread.made, None
    return made[1] if made and made[0] is item else None


def keep(loader: int, task: int | None, keys: list[str] | None) -> None:
    if keys is None:
        _waiting.pop((loader, task), None)  # Each epoch numbers its tasks anew.
    else:
        _waiting[loader, task] = keys


def take(loader: int, task: int | None) -> list[str] | None:
    return _waiting.pop((loader, task), None)


def _unwrap(message: Any, keys: list[str]) -> Any:
    _thread.arrived = keys
    return message


class _Parcel:
    def __init__(self, message: Any, keys: list[str]) -> None:
        self._content = message, keys

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, list[str]]]:
        return _unwrap, self._content


def wrapped(message: Any, task: int) -> Any:
    """What a worker pickles in the place of a task's result."""
    keys = take(0, task)
    return message if keys is None else _Parcel(message, keys)


def arrived() -> list[str] | None:
    keys, _thread.arrived = _thread.arrived, None
    return keys
