"""Starts the user's command with the hooks in its environment, and sees it to its end."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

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
# The si_code of a signal from the terminal, which the job gets by itself.
_FROM_KERNEL = 0x80


@dataclass(frozen=True)
class Ending:
    # As a shell gives it: 128 and the signal's number, if one killed the command.
    status: int
    # Whether Feedline was asked to stop meanwhile.
    interrupted: bool


def _environment(job: Job, extra: Mapping[str, str]) -> dict[str, str]:
    environment = {**os.environ, **extra, VARIABLE: job.encode()}
    site = str(Path(boot.__file__).with_name("site"))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (site, environment.get("PYTHONPATH"))))
    if job.seed is not None:
        environment.setdefault("PYTHONHASHSEED", str(job.seed % 2**32))
    return environment


def _wait(process: subprocess.Popen[bytes]) -> Ending:
    """Passes signals on until the process ends. They must be blocked."""
    interrupted = False
    while True:
        ended = process.poll() is not None
        # The timeout covers a SIGCHLD that another thread took.
        received = signal.sigtimedwait({*_FORWARDED, signal.SIGCHLD}, 0 if ended else 0.5)
        if received is None and ended:
            code = process.returncode
            return Ending(code if code >= 0 else 128 - code, interrupted)
        if received is not None and received.si_signo != signal.SIGCHLD:
            interrupted |= received.si_signo in (signal.SIGINT, signal.SIGTERM)
            if received.si_code != _FROM_KERNEL:
                process.send_signal(received.si_signo)


def launch(
    command: Sequence[str],
    job: Job,
    env: Mapping[str, str],
    stdout: IO[Any] | None = None,
    stderr: IO[Any] | None = None,
) -> Ending:
    """The command keeps this process's terminal, descriptors and process group."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_FORWARDED, signal.SIGCHLD})
    try:
        try:
            process = subprocess.Popen(
                command,
                env=_environment(job, env),
                stdout=stdout,
                stderr=stderr,
                close_fds=False,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
            )
        except OSError as error:
            raise Error(f"Cannot start {command[0]}: {error.strerror}.") from None
        return _wait(process)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
