"""Times the system calls behind files that are opened for binary reading while a batch is made."""

import builtins
import contextlib
import functools
import io
import os
import threading
from collections.abc import Iterator
from typing import Any

from feedline import _core
from feedline.hooks.patch import Function, timed

_state = threading.local()


class _TimedFile(io.FileIO):
    __init__ = timed(_core.Kind.READ, io.FileIO.__init__)
    readinto = timed(_core.Kind.READ, io.FileIO.readinto)
    readall = timed(_core.Kind.READ, io.FileIO.readall)


class _Open:
    """An object, because a function would bind as a method where a class keeps `open`."""

    def __init__(self, original: Function) -> None:
        self._original = original
        functools.update_wrapper(self, original)

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        # pathlib passes the defaults along.
        plain = not kwargs and args in ((), (-1, None, None, None))
        if not (mode == "rb" and plain and getattr(_state, "timing", False)):
            return self._original(file, mode, *args, **kwargs)
        raw = _TimedFile(file if isinstance(file, int) else os.fspath(file))
        return io.BufferedReader(raw, max(getattr(raw, "_blksize", 0), io.DEFAULT_BUFFER_SIZE))

    def __reduce__(self) -> str:
        return "open"


def install() -> None:
    builtins.open = io.open = _Open(builtins.open)
    builtins.open.__module__ = "builtins"


@contextlib.contextmanager
def timing() -> Iterator[None]:
    before, _state.timing = getattr(_state, "timing", False), True
    try:
        yield
    finally:
        _state.timing = before
