"""Keeps the file of --metrics up to date, from outside the job."""

import array
import contextlib
import dataclasses
import os
import re
import threading
import time
from collections.abc import Collection
from pathlib import Path

from feedline.accelerate.ledger import read_account
from feedline.errors import Error
from feedline.hooks import meter
from feedline.hooks.notice import say_once, stepping_aside
from feedline.machine.processes import families
from feedline.settings.outcomes import read_outcomes
from feedline.study.prometheus import RankReading, Reading, render
from feedline.whole_file import write_whole

_FIRST_AFTER_S, _EVERY_S = 1.0, 5.0
# The kernel walks a process's page tables to tell, and holds up its calls of mmap meanwhile.
_MEMORY_EVERY_S = 30.0


def _pss_bytes(trainers: Collection[int]) -> dict[int, int]:
    """Of each that lives, with its descendants. One rank may have started the others."""
    sizes: dict[int, int] = {}
    for trainer, family in families(trainers).items():
        for pid in family:
            with contextlib.suppress(OSError):
                text = Path(f"/proc/{pid}/smaps_rollup").read_bytes()
                if found := re.search(rb"^Pss: +(\d+)", text, re.MULTILINE):
                    sizes[trainer] = sizes.get(trainer, 0) + int(found[1]) * 1024
    return sizes


class Exporter:
    def __init__(self, path: Path, meters: Path, ledger: Path | None, fixed: Reading) -> None:
        """Writes the file once, so that a bad path is refused before the job starts."""
        # Resolved, so that a link stays one.
        self._path, self._meters, self._ledger = Path(os.path.realpath(path)), meters, ledger
        self._run, self._last = path.stem, fixed
        # Kept open, since the temporary folder may be cleaned up during a job of weeks.
        self._files: dict[int, int] = {}
        self._memory: dict[int, int] = {}
        self._measured: set[int] = set()
        self._measured_at_s = 0.0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        if os.path.exists(path) and not os.path.isfile(path):
            raise Error(f"--metrics {path} is no regular file. Name one, such as feedline.prom.")
        try:
            self._write(fixed)
        except OSError as error:
            raise Error(f"Cannot write {path}: {error.strerror}. Choose another place.") from None

    def _write(self, reading: Reading) -> None:
        # The collector reads only names that end in .prom, and so never the partial file.
        write_whole(self._path, render(reading, self._run).encode())

    def _counters(self) -> dict[int, "array.array[float]"]:
        for path in self._meters.glob(f"*{meter.SUFFIX}"):
            if int(path.stem) not in self._files:
                self._files[int(path.stem)] = os.open(path, os.O_RDONLY)
        stored = {rank: os.pread(file, meter.FILE_BYTES, 0) for rank, file in self._files.items()}
        whole = {r: array.array("d", s) for r, s in stored.items() if len(s) == meter.FILE_BYTES}
        # A rank writes its process id once its labels are set.
        return {rank: whole[rank] for rank in sorted(whole) if whole[rank][0]}

    def _ranks(self, running: bool) -> list[RankReading]:
        counters = self._counters()
        pids = {int(each[0]) for each in counters.values()}
        is_due = time.monotonic() - self._measured_at_s > _MEMORY_EVERY_S
        if running and pids and (is_due or pids != self._measured):
            self._memory, self._measured = _pss_bytes(pids), pids
            self._measured_at_s = time.monotonic()
        readings = []
        for rank, numbers in counters.items():
            values = dict(zip(meter.FIELDS, numbers, strict=False))
            if not values["batches"]:
                del values["last_batch_at_s"], values["peak_rss_bytes"]
            if (pid := int(values["pid"])) in self._memory:
                values["pss_bytes"] = self._memory[pid]
            steps = numbers[len(meter.FIELDS) :]
            readings.append(RankReading(rank, bool(values["canary"]), values, steps))
        return readings

    def _update(self, exit_status: int | None = None) -> None:
        with stepping_aside("--metrics"):
            self._last = dataclasses.replace(
                self._last,
                at_s=time.time(),
                ranks=self._ranks(running=exit_status is None),
                account=(read_account(self._ledger) if self._ledger else None)
                or self._last.account,
                outcomes=(read_outcomes(self._ledger) if self._ledger else ())
                or self._last.outcomes,
                exit_status=exit_status,
            )
            try:
                self._write(self._last)
            except OSError as error:
                say_once(f"cannot write {self._path}: {error.strerror}. It is tried again.")

    def _keep_writing(self) -> None:
        pause_s = _FIRST_AFTER_S
        while not self._stopped.wait(pause_s):
            self._update()
            pause_s = _EVERY_S if self._last.ranks else _FIRST_AFTER_S

    def start(self) -> None:
        """Call it with the forwarded signals blocked, so that its thread takes none of them."""
        self._thread.start()

    def finish(self, exit_status: int) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()
        self._update(exit_status)
        for file in self._files.values():
            os.close(file)
