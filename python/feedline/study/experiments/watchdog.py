"""Ends a run that takes far too long, with all that it started."""

import contextlib
import os
import signal
import threading

from feedline.machine.processes import families

_GRACE_S = 5.0


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)


class Watchdog:
    """A context around one run. None for `limit_s` lets it take any time."""

    def __init__(self, limit_s: float | None) -> None:
        self.barked = False
        self._limit_s = limit_s
        self._over = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(self, pid: int) -> None:
        if self._limit_s is not None:
            self._thread = threading.Thread(target=self._guard, args=(pid,), daemon=True)
            self._thread.start()

    def _guard(self, pid: int) -> None:
        if self._over.wait(self._limit_s):
            return
        self.barked = True
        family = families([pid])[pid]
        _send(family, signal.SIGTERM)
        self._over.wait(_GRACE_S)
        # What outlived the command would take cores from the next run.
        _send(family, signal.SIGKILL)

    def __enter__(self) -> "Watchdog":
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._thread is not None:
            self._thread.join()
