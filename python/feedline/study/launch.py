"""Starts the user's command with the hooks in its environment, and sees it to its end."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn

from feedline import boot
from feedline.errors import Error
from feedline.hooks.job import VARIABLE, Job

_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}


@dataclass(frozen=True)
class Ending:
    # As a shell gives it: 128 and the signal's number, if one killed the command.
    status: int
    # Whether Feedline was asked to stop meanwhile.
    interrupted: bool
    # Whether it passed on any signal, as when a terminal hangs up or a scheduler gives notice.
    signalled: bool


# It takes the arguments of `launch`.
Launcher = Callable[..., Ending]


def environment_of(job: Job, extra: Mapping[str, str]) -> dict[str, str]:
    environment = {**os.environ, **extra, VARIABLE: job.encode()}
    site = str(Path(boot.__file__).with_name("site"))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (site, environment.get("PYTHONPATH"))))
    if job.seed is not None:
        environment.setdefault("PYTHONHASHSEED", str(job.seed % 2**32))
    return environment


def become(command: Sequence[str]) -> NoReturn:
    """Puts the command in this process's place, with no hooks."""
    # Python ignores these, and a program that it becomes would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise Error(f"Cannot start {command[0]}: {error.strerror}.") from None


class _Witness:
    """A bystander in this process group, which shows whether a signal went to the whole group.

    The terminal, killpg and cluster schedulers reach the job by themselves, and a second SIGINT
    would break into its clean-up. The witness inherits the blocked signals, so they stay pending.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with contextlib.suppress(OSError):
            quiet = subprocess.DEVNULL
            self._process = subprocess.Popen(
                "cat", stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
            )

    def saw(self, number: int) -> bool:
        if self._process is None:
            return False
        time.sleep(0.05)  # A scheduler signals one process after another.
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self._process.pid}/status").read_text()
            if pending := re.search(r"ShdPnd:\s*(\w+)", status):
                return bool(int(pending[1], 16) >> (number - 1) & 1)
        return False

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()


def _wake_at_end(pid: int, thread: int) -> None:
    """The kernel's own SIGCHLD may go to a thread that some library started."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        signal.pthread_kill(thread, signal.SIGCHLD)


def _wait(process: subprocess.Popen[bytes], witness: _Witness) -> Ending:
    """Passes signals on until the process ends. They must be blocked. Closes `witness`."""
    passed, awaited = set[int](), {*_FORWARDED, signal.SIGCHLD}
    threading.Thread(
        target=_wake_at_end, args=(process.pid, threading.get_ident()), daemon=True
    ).start()
    while True:
        ended = process.poll() is not None
        # No timed wait: one that runs out while this process is stopped makes up a signal.
        received = signal.sigtimedwait(awaited, 0) if ended else signal.sigwaitinfo(awaited)
        if received is None:
            witness.close()
            code = process.returncode
            interrupted = not passed.isdisjoint((signal.SIGINT, signal.SIGTERM))
            return Ending(code if code >= 0 else 128 - code, interrupted, bool(passed))
        if received.si_signo == signal.SIGCHLD:
            continue
        passed.add(received.si_signo)
        if not ended:
            if not witness.saw(received.si_signo) or os.getpgid(process.pid) != os.getpgrp():
                process.send_signal(received.si_signo)
            witness.close()
            witness = _Witness()


def launch(
    command: Sequence[str],
    job: Job,
    env: Mapping[str, str],
    stdout: IO[Any] | None = None,
    stderr: IO[Any] | None = None,
    on_start: Callable[[int], object] = lambda pid: None,
    stdin: int | None = None,
) -> Ending:
    """The command keeps this process's terminal, descriptors and process group."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_FORWARDED, signal.SIGCHLD})
    try:
        witness = _Witness()
        try:
            process = subprocess.Popen(
                command,
                env=environment_of(job, env),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                close_fds=False,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
            )
        except OSError as error:
            witness.close()
            raise Error(f"Cannot start {command[0]}: {error.strerror}.") from None
        on_start(process.pid)
        return _wait(process, witness)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
