"""Replaces other packages' functions."""

import functools
from collections.abc import Callable
from typing import Any

from feedline import _core

Function = Callable[..., Any]


def replace(owner: Any, name: str, make: Callable[[Function], Function]) -> None:
    """Puts `make(original)` in the original's place, with its name and signature."""
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(make(original)))


def timed(kind: _core.Kind, function: Function, name: str = "") -> Function:
    """`function`, with a span recorded around each call."""
    number, now_ns, emit = _core.intern(name), _core.now_ns, _core.emit

    def call(*args: Any, **kwargs: Any) -> Any:
        start_ns = now_ns()
        try:
            return function(*args, **kwargs)
        finally:
            emit(kind, number, start_ns)

    return call
