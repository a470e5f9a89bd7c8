"""Keeps a wrapper script from going on after its training was cut short.

The trainer's status is 0, so `train.py && publish.sh` would publish. The last process to leave
therefore ends the job's shells above it.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path

from feedline.hooks.job import VARIABLE
from feedline.machine.processes import parent_of

# In the job's folder, once a shell has been ended. Its status is then no failure.
ENDED = "shells.ended"
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "busybox", "fish")


def note_stop(folder: str) -> None:
    with contextlib.suppress(OSError):
        Path(folder, f"{os.getpid()}.stopped").touch()


def _all_have_stopped(folder: Path) -> bool:
    stopped = {path.name.partition(".")[0] for path in folder.glob("*.stopped")}
    trainers = {path.name.partition(".")[0] for path in folder.glob("*.setup.jsonl")}
    return bool(stopped) and not any(Path("/proc", pid).exists() for pid in trainers - stopped)


def _shells_above() -> list[int]:
    """The nearest first, for as long as each is a shell of this job."""
    shells, pid = [], os.getppid()
    mark = f"{VARIABLE}={os.environ.get(VARIABLE)}".encode()
    with contextlib.suppress(OSError):
        while (process := Path("/proc", str(pid))).joinpath("exe").readlink().name in _SHELLS:
            if mark not in (process / "environ").read_bytes().split(b"\0"):
                break
            shells.append(pid)
            pid = parent_of(pid)
    return shells


def end_shells(folder: str) -> None:
    """Call it as any process of the job exits: under torchrun, the shell's child is no trainer."""
    with contextlib.suppress(OSError, ValueError):
        if not (shells := _shells_above()) or not _all_have_stopped(Path(folder)):
            return
        Path(folder, ENDED).touch()
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        for pid in reversed(shells):
            os.kill(pid, signal.SIGTERM)
