"""Times the system calls behind the files and sockets that are read while a batch is made."""

import builtins
import functools
import io
import os
import pathlib
import sys
from typing import Any

from feedline import _core
from feedline.hooks import making, samples
from feedline.hooks.imports import when_imported
from feedline.hooks.patch import Function, replace, timed, timed_read


class _TimedFile(io.FileIO):
    __init__ = timed(_core.Kind.READ, io.FileIO.__init__)
    read = timed_read(io.FileIO.read)
    readinto = timed_read(io.FileIO.readinto)
    readall = timed_read(io.FileIO.readall)


def _open_timed(
    file: Any,
    mode: str,
    buffering: Any = -1,
    encoding: Any = None,
    errors: Any = None,
    newline: Any = None,
    *others: Any,
    **named: Any,
) -> Any:
    """None for a call that is out of the ordinary, which the real open() gets."""
    binary = mode == "rb"
    # A descriptor is mostly a pipe, such as a subprocess's, and would pass for a file.
    if isinstance(file, int) or others or named or type(buffering) is not int or buffering == 1:
        return None
    if (encoding, errors, newline) != (None, None, None) if binary else buffering == 0:
        return None
    raw = _TimedFile(os.fspath(file))
    samples.saw_file(file)
    if buffering == 0:
        return raw
    usual = max(getattr(raw, "_blksize", 0), io.DEFAULT_BUFFER_SIZE)
    buffered = io.BufferedReader(raw, buffering if buffering > 0 else usual)
    if binary:
        return buffered
    text = io.TextIOWrapper(buffered, encoding, errors, newline)
    text.mode = mode  # type: ignore[misc]
    return text


class _Open:
    """An object, because a function would bind as a method where a class keeps `open`."""

    def __init__(self, original: Function) -> None:
        self._original = original
        functools.update_wrapper(self, original)

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if mode in ("rb", "r", "rt") and making.active():
            opened = _open_timed(file, mode, *args, **kwargs)
            if opened is not None:
                return opened
        return self._original(file, mode, *args, **kwargs)

    def __reduce__(self) -> str:
        return "open"


def _while_making(original: Function, hooked: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        return (hooked if making.active() else original)(*args, **kwargs)

    return call


def _hook_sockets(socket: Any) -> None:
    # http.client reads through SocketIO, and so do requests, urllib3 and botocore.
    replace(
        socket.SocketIO,
        "readinto",
        lambda f: _while_making(f, timed_read(f, "network")),
    )


def install() -> None:
    builtins.open = io.open = _Open(builtins.open)
    builtins.open.__module__ = "builtins"
    # These keep an `open` of their own, from before.
    if (tarfile := sys.modules.get("tarfile")) and hasattr(tarfile, "bltn_open"):
        tarfile.bltn_open = builtins.open  # type: ignore[attr-defined]
    if accessor := getattr(pathlib, "_NormalAccessor", None):  # Python 3.10
        accessor.open = builtins.open
    when_imported("socket", "timing the network", _hook_sockets)
