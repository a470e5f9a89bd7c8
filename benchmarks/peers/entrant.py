"""One library at one setting, as a process to start and measure."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from peers.roster import Peer
from peers.task import Task
from turns import paces, started

START_LIMIT_S = 180
MEMORY_WINDOW_S = 2


class WouldNotRunError(Exception):
    pass


@dataclass(frozen=True)
class Figures:
    """From one fresh process."""

    samples_per_s: float
    cpu_s_per_sample: float
    first_batch_s: float
    version: str


@dataclass(frozen=True)
class Entrant:
    peer: Peer
    python: Path
    medium: str
    task: Task

    def command(self, note: Path) -> list[str]:
        settings = json.dumps(vars(self.task), default=str)
        arguments = [self.peer.module, self.medium, self.peer.package, settings, str(note)]
        return [str(self.python), "-m", "peers.serve", *arguments]

    def peak_pss_bytes(self) -> int:
        """Over all its processes, with no other library running to share their pages."""
        with (
            tempfile.NamedTemporaryFile() as note,
            tempfile.TemporaryFile() as errors,
            started(self.command(Path(note.name)), errors) as process,
        ):
            peak = _peak_until_output(process)
            if process.poll() is not None:
                errors.seek(0)
                lines = (errors.read().decode(errors="replace").strip() or "It ended.").splitlines()
                # A library's own complaint comes before the traceback, and says more.
                raise WouldNotRunError(lines[-1] if lines[0].startswith("Traceback") else lines[0])
            end_s = time.monotonic() + MEMORY_WINDOW_S
            while time.monotonic() < end_s:
                peak = max(peak, _pss_bytes(process.pid))
                time.sleep(0.05)
        return peak


def _pss_bytes(pid: int) -> int:
    try:
        main = psutil.Process(pid)
        return sum(each.memory_full_info().pss for each in (main, *main.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def _peak_until_output(process: subprocess.Popen[bytes]) -> int:
    assert process.stdout is not None
    peak, limit_s = 0, time.monotonic() + START_LIMIT_S
    while not select.select([process.stdout], [], [], 0.1)[0]:
        if time.monotonic() > limit_s:
            raise WouldNotRunError(f"It gave no batch in {START_LIMIT_S} s.")
        peak = max(peak, _pss_bytes(process.pid))
    if not os.read(process.stdout.fileno(), 1):
        process.wait()
    return peak


def race(entrants: Sequence[Entrant], seconds: float) -> dict[Entrant, Figures]:
    """Each starts while the others are stopped, and then they take turns."""
    with tempfile.TemporaryDirectory() as folder:
        notes = {str(place): Path(folder, str(place)) for place in range(len(entrants))}
        commands = {key: entrants[int(key)].command(note) for key, note in notes.items()}
        results = {}
        for key, pace in paces(commands, seconds).items():
            if pace.count == 0:
                sys.exit(f"{entrants[int(key)].peer.name} gave nothing in time. Raise --seconds.")
            note = json.loads(notes[key].read_text())
            results[entrants[int(key)]] = Figures(pace.per_s, pace.cpu_s / pace.count, **note)
    return results
