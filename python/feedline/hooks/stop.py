"""Ends a job once its steps are measured, whatever the script catches."""

import contextlib
import multiprocessing
import os
import sys
import threading
from typing import NoReturn

# How long the script's own clean-up may take.
GRACE_S = 15.0

_stopping_pid: int | None = None


def _exit_now() -> NoReturn:
    for child in multiprocessing.active_children():
        child.kill()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(0)


def stop() -> NoReturn:
    """First by SystemExit, so that clean-up runs. If the script catches that, by force."""
    global _stopping_pid
    # On another thread, SystemExit would end only that thread.
    if _stopping_pid == os.getpid() or threading.current_thread() is not threading.main_thread():
        _exit_now()
    _stopping_pid = os.getpid()
    deadline = threading.Timer(GRACE_S, _exit_now)
    deadline.daemon = True
    deadline.start()
    raise SystemExit(0)


def enforce() -> None:
    """Call this where the job would go on working."""
    if _stopping_pid is not None and _stopping_pid == os.getpid():
        _exit_now()
