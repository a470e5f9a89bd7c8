"""Compares running scripts on a machine whose speed drifts.

All are alive at once, and take turns of a quarter of a second while the others are stopped.
"""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

import psutil

TURN_S = 0.25


@dataclass(frozen=True)
class Pace:
    """What a script did in its turns."""

    count: int
    time_s: float
    # Of all its processes.
    cpu_s: float

    @property
    def per_s(self) -> float:
        return self.count / self.time_s


class _Side:
    """A running script, which writes one byte for each batch or sample."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        self._pid, self._output = process.pid, process.stdout.fileno()
        self._count, self._time_s = 0, 0.0
        if not os.read(self._output, 1 << 16):
            raise SystemExit("The script ended before its first batch.")
        os.killpg(self._pid, signal.SIGSTOP)
        self._first_cpu_s = self._cpu_s()
        os.set_blocking(self._output, False)

    def take_turn(self) -> None:
        start_s = time.perf_counter()
        os.killpg(self._pid, signal.SIGCONT)
        time.sleep(TURN_S)
        os.killpg(self._pid, signal.SIGSTOP)
        self._time_s += time.perf_counter() - start_s
        with contextlib.suppress(BlockingIOError):
            self._count += len(os.read(self._output, 1 << 16))

    def pace(self) -> Pace:
        return Pace(self._count, self._time_s, self._cpu_s() - self._first_cpu_s)

    def _cpu_s(self) -> float:
        main = psutil.Process(self._pid)
        times = (each.cpu_times() for each in (main, *main.children(recursive=True)))
        return float(sum(t.user + t.system + t.children_user + t.children_system for t in times))


@contextlib.contextmanager
def started(
    command: Sequence[str], errors: IO[bytes] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """With its workers, in a process group of its own."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def running(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """For a script that never ends."""
    with started(command) as process:
        yield process
        if process.poll() is not None:
            raise SystemExit(f"{' '.join(command)} ended early.")


def paces(commands: Mapping[str, Sequence[str]], seconds: float) -> dict[str, Pace]:
    """Each script runs for `seconds` in all."""
    with contextlib.ExitStack() as stack:
        sides = {name: _Side(stack.enter_context(running(each))) for name, each in commands.items()}
        for _ in range(round(seconds / TURN_S)):
            for side in sides.values():
                side.take_turn()
        return {name: side.pace() for name, side in sides.items()}


def batches_per_s(commands: Mapping[str, Sequence[str]], seconds: float) -> dict[str, float]:
    return {name: pace.per_s for name, pace in paces(commands, seconds).items()}


@dataclass(frozen=True)
class Transcript:
    """Of a script that writes a line for each batch."""

    lines: list[str]
    # For each line, how long the script had run when it came.
    times_s: list[float]
    errors: str


class _Follower:
    """A script that runs to its end, and is stopped only as it writes a line."""

    def __init__(self, process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        self._process, self._errors = process, errors
        self.lines: list[str] = []
        self.times_s: list[float] = []
        self.ended = False

    def take_turn(self, turn_s: float = TURN_S) -> None:
        assert self._process.stdout is not None
        before_s, start_s = self.times_s[-1] if self.times_s else 0.0, time.perf_counter()
        os.killpg(self._process.pid, signal.SIGCONT)
        for line in self._process.stdout:
            elapsed_s = time.perf_counter() - start_s
            self.lines.append(line.decode().rstrip())
            self.times_s.append(before_s + elapsed_s)
            if elapsed_s >= turn_s:
                os.killpg(self._process.pid, signal.SIGSTOP)
                return
        self.ended = True

    def transcript(self) -> Transcript:
        status = self._process.wait()
        self._errors.seek(0)
        errors = self._errors.read().decode(errors="replace")
        if status != 0:
            raise SystemExit(f"{errors}\n{self._process.args!r} ended with status {status}.")
        return Transcript(self.lines, self.times_s, errors)


def in_step(commands: Mapping[str, Sequence[str]]) -> dict[str, Transcript]:
    """Runs scripts that end. The one that is furthest behind takes each turn.

    So all make the same batch at about the same time, however their speeds differ.
    """
    with contextlib.ExitStack() as stack:
        sides = {}
        for name, command in commands.items():
            errors = stack.enter_context(tempfile.TemporaryFile())
            sides[name] = _Follower(stack.enter_context(started(command, errors)), errors)
        # They start side by side, and each is stopped at its first line.
        with ThreadPoolExecutor(len(sides)) as pool:
            list(pool.map(lambda side: side.take_turn(0), sides.values()))
        while going := [side for side in sides.values() if not side.ended]:
            min(going, key=lambda side: len(side.lines)).take_turn()
        return {name: side.transcript() for name, side in sides.items()}
