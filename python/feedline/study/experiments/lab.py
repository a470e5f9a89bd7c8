"""Makes a study's runs one after another, and never makes a finished one again."""

import contextlib
import itertools
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from feedline import redact
from feedline.errors import Error, StorageError
from feedline.study import summary
from feedline.study.experiments.journal import Journal
from feedline.study.experiments.outcome import Outcome
from feedline.study.experiments.watchdog import Watchdog
from feedline.study.files import DAMAGE, read_versioned, write_versioned
from feedline.study.launch import Launcher, launch
from feedline.study.profile import Request, profile
from feedline.study.run_folder import RunFolder, make_folder

LOG = "output.log"
# Written last, so a folder without it is of a run that was interrupted.
_FINISHED = "finished.json"
_LOG_TAIL_BYTES = 1 << 16


@dataclass(frozen=True)
class Progress:
    number: int
    label: str
    outcome: Outcome
    # Each is None until it is known how many runs there will be.
    total: int | None
    left_s: float | None


def _last_words(log: Path, secrets: Mapping[str, str]) -> str:
    """The line that names the error, if one does. A launcher goes on long after it."""
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_TAIL_BYTES, 0))
        lines = [line.strip() for line in file.read().decode(errors="replace").splitlines()]
        errors = [line for line in lines if "Error: " in line and "ChildFailedError" not in line]
        if said := errors or list(filter(None, lines)):
            text = said[-1]
            for secret in sorted(secrets, key=len, reverse=True):
                text = text.replace(secret, secrets[secret])
            return f" It said: {redact.redact_text(text)[:400]}"
    return ""


def was_made_in_a_study(run: Path) -> bool:
    return (run / _FINISHED).exists()


class Lab:
    def __init__(self, journal: Journal, report: Callable[[Progress], object]) -> None:
        self.journal = journal
        self.folder = journal.folder
        # What starts each run's command.
        self.launcher: Launcher = launch
        self._report = report
        self._walls_s: dict[str, float] = {}
        self._total: int | None = None
        # The settings that have run since this process began, and so have warmed their caches.
        self._warm: list[dict[str, str]] = []

    @property
    def spent_s(self) -> float:
        """On the runs so far, with those from before an interruption."""
        return sum(self._walls_s.values())

    @property
    def run_s(self) -> float:
        """What another run is likely to take."""
        first, *later = self._walls_s.values()
        return statistics.fmean(later or [first])

    def expect(self, more_runs: int) -> None:
        self._total = len(self._walls_s) + more_runs

    def is_finished(self, name: str) -> bool:
        return was_made_in_a_study(self.folder / name)

    def forget(self, name: str) -> None:
        """The run stays to be looked at, and is made again the next time."""
        (self.folder / name / _FINISHED).unlink(missing_ok=True)

    def set_aside(self, name: str) -> None:
        """Nothing is deleted, since a job may have written to its {run}."""
        if (path := self.folder / name).exists():
            try:
                path.rename(self._spare_place())
            except OSError as error:
                raise StorageError(f"Cannot move {path}: {error.strerror}.") from None

    def _spare_place(self) -> Path:
        spare = make_folder(self.folder / "runs" / "unused")
        return next(p for n in itertools.count(1) if not (p := spare / str(n)).exists())

    def warm_up(self, request: Request, limit_s: float | None) -> None:
        """After an interruption, the caches may have gone cold."""
        if request.settings.as_pairs() not in self._warm:
            self._make(self._spare_place(), request, limit_s)

    def run(self, name: str, label: str, request: Request, limit_s: float | None) -> Outcome:
        """`name` is the run's folder, within the study's."""
        outcome = self._reopen(self.folder / name, request)
        is_new = outcome is None
        if outcome is None:
            self.set_aside(name)
            outcome = self._make(self.folder / name, request, limit_s)
        self._walls_s[name] = outcome.wall_s
        if is_new:
            done = len(self._walls_s)
            total = self._total and max(self._total, done)
            left_s = (total - done) * self.run_s if total else None
            self._report(Progress(done, label, outcome, total, left_s))
        return outcome

    @staticmethod
    def _reopen(path: Path, request: Request) -> Outcome | None:
        with contextlib.suppress(Error, *DAMAGE):
            finished = read_versioned(path / _FINISHED)
            outcome = Outcome.of(summary.read(RunFolder(path)), float(finished["wall_s"]))
            record = outcome.summary.record
            if (record.warmup, record.steps) != (request.warmup, request.steps):
                return None
            if failure := finished["failure"]:
                return Outcome(outcome.summary, outcome.contents, outcome.wall_s, str(failure))
            # One that was good and is not any more has been damaged since.
            return None if outcome.failure else outcome
        return None

    def _make(self, path: Path, request: Request, limit_s: float | None) -> Outcome:
        folder, start_s = RunFolder.claim(path), time.monotonic()
        with (path / LOG).open("wb") as log, Watchdog(limit_s) as watchdog:
            ending = profile(
                request, folder, log, log, subprocess.DEVNULL, watchdog.watch, self.launcher
            )
        if ending.interrupted:
            raise KeyboardInterrupt
        self._warm.append(request.settings.as_pairs())
        result, failure = summary.build(folder), None
        if watchdog.barked:
            failure = f"It was still running after {limit_s:,.0f} s, and was ended."
        elif ending.status:
            failure = f"The command failed with exit status {ending.status}."
            failure += _last_words(path / LOG, request.settings.secrets(request.command))
        outcome = Outcome.of(result, time.monotonic() - start_s, failure)
        if outcome.failure and ending.signalled:
            raise KeyboardInterrupt
        finished = {"wall_s": outcome.wall_s, "failure": outcome.failure}
        write_versioned(path / _FINISHED, finished)
        return outcome
