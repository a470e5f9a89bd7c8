"""What `feedline profile` costs an unmodified DataLoader script with no model.

A machine's speed drifts by more than the 2% in question. So both sides of a pair are alive at once,
and take turns of a quarter of a second while the other is stopped.
"""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from feedline.study.experiment import schedule
from spread import ratio

BATCH_SIZE = 32
TURN_S = 0.25


class Side:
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
def started(side: str, arguments: list[str]) -> Iterator[Side]:
    with tempfile.TemporaryDirectory() as folder:
        profiler = [sys.executable, "-m", "feedline", "profile", "-o", folder, "--"]
        script = [sys.executable, str(Path(__file__).with_name("plain_loader.py")), *arguments]
        command = [*profiler, *script] if side == "profiled" else script
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
            try:
                yield Side(process)
                if process.poll() is not None:
                    raise SystemExit(f"The {side} script ended early.")
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="class folders of JPEGs")
    parser.add_argument("--pairs", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=12, help="that each side runs in a pair")
    parser.add_argument(
        "--control", action="store_true", help="compare the plain script with itself"
    )
    options = parser.parse_args()
    workers = len(os.sched_getaffinity(0))
    arguments = [options.photos, "ImageNet", f"--workers={workers}", f"--batch-size={BATCH_SIZE}"]
    names = ["plain", "control" if options.control else "profiled"]

    rates: dict[str, list[float]] = {name: [] for name in names}
    order = [name for _, name in schedule(names, options.pairs, seed=0)]
    for pair in zip(order[::2], order[1::2], strict=True):
        with contextlib.ExitStack() as stack:
            sides = {name: stack.enter_context(started(name, arguments)) for name in pair}
            for _ in range(round(options.seconds / TURN_S)):
                for side in sides.values():
                    side.take_turn()
        for name, side in sides.items():
            rates[name].append(side.batches * BATCH_SIZE / side.time_s)
    medians = ", ".join(f"{name} {statistics.median(rates[name]):.0f}" for name in names)
    print(f"Samples a second: {medians}")
    print(f"  throughput over the plain script's: {ratio(rates[names[1]], rates['plain'], 3)}")


if __name__ == "__main__":
    main()
