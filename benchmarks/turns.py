"""Compares running scripts on a machine whose speed drifts.

All are alive at once, and take turns of a quarter of a second while the others are stopped.
"""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence

TURN_S = 0.25


class _Side:
    """A running script, which writes one byte for each batch."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        self._pid, self._output = process.pid, process.stdout.fileno()
        self.batches, self.time_s = 0, 0.0
        if not os.read(self._output, 1):
            raise SystemExit("The script ended before its first batch.")
        os.killpg(self._pid, signal.SIGSTOP)
        os.set_blocking(self._output, False)

    def take_turn(self) -> None:
        start_s = time.perf_counter()
        os.killpg(self._pid, signal.SIGCONT)
        time.sleep(TURN_S)
        os.killpg(self._pid, signal.SIGSTOP)
        self.time_s += time.perf_counter() - start_s
        with contextlib.suppress(BlockingIOError):
            self.batches += len(os.read(self._output, 1 << 16))


@contextlib.contextmanager
def running(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """With its workers, in a process group of its own."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield process
            if process.poll() is not None:
                raise SystemExit(f"{' '.join(command)} ended early.")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def batches_per_s(commands: Mapping[str, Sequence[str]], seconds: float) -> dict[str, float]:
    """Each script runs for `seconds` in all."""
    with contextlib.ExitStack() as stack:
        sides = {name: _Side(stack.enter_context(running(each))) for name, each in commands.items()}
        for _ in range(round(seconds / TURN_S)):
            for side in sides.values():
                side.take_turn()
    return {name: side.batches / side.time_s for name, side in sides.items()}
