"""Starts a study's runs as forks of the warm parent."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

from feedline.errors import Error
from feedline.hooks.job import VARIABLE, Job
from feedline.study.launch import Ending, environment_of

_PARENT = "feedline.study.comparison.warm_parent"


class Forks:
    """A context. `launch` is a Launcher for `python -m MODULE ...`, and calls MODULE's `main`."""

    def __init__(self) -> None:
        environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
        # Should an import ask for a GPU, CUDA itself would start, and be lost to every fork.
        environment["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
        reading, writing = os.pipe()
        self._answers = os.fdopen(reading, "rb")
        try:
            self._parent = subprocess.Popen(
                [sys.executable, "-m", _PARENT, str(writing)],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[writing],
                bufsize=0,
            )
        finally:
            os.close(writing)

    def _answer(self) -> int:
        if not (line := self._answers.readline()):
            raise Error(
                "The process that starts the runs has ended. Check the free memory, and repeat "
                "the command with the same -o."
            )
        return int(line)

    def launch(
        self,
        command: Sequence[str],
        job: Job,
        env: Mapping[str, str],
        log: IO[Any],
        _stderr: IO[Any],
        on_start: Callable[[int], object],
        _stdin: int,
    ) -> Ending:
        assert self._parent.stdin and command[1] == "-m"
        order = {
            "arguments": list(command[2:]),
            "environment": environment_of(job, env),
            "log": os.path.abspath(log.name),
        }
        with contextlib.suppress(BrokenPipeError):  # Then no answer comes.
            self._parent.stdin.write(json.dumps(order).encode() + b"\n")
        pid = self._answer()
        try:
            on_start(pid)
            return Ending(self._answer(), interrupted=False, signalled=False)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise

    def __enter__(self) -> "Forks":
        return self

    def __exit__(self, *_: object) -> None:
        self._parent.kill()
        self._parent.communicate()
        self._answers.close()
