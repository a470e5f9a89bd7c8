"""Takes a loader's batches as fast as they come, on every rank at once, for --data-only."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from feedline import _core
from feedline.hooks import stop
from feedline.hooks.job import Job, launcher_number
from feedline.hooks.notice import say_once
from feedline.hooks.setup import Setup, process_group

# How long a rank waits for the others: to reach their loaders, and to finish.
_PATIENCE_S = 60.0
# Some loaders never end.
_MOST_UNSIZED_BATCHES = 1000


class _Meeting:
    """Counts the ranks that have come to a point. A collective would hang if one never came.

    The process group's store reaches every node. Without one, a file reaches this node's ranks.
    """

    def __init__(self, point: str, job: Job, setup: Setup) -> None:
        self._key = f"feedline {point} {launcher_number('TORCHELASTIC_RESTART_COUNT')}"
        self._count: Callable[[], int] = lambda: 0
        self._expected = 0
        self._deadline_s = time.monotonic() + _PATIENCE_S
        with contextlib.suppress(Exception):
            if group := process_group():
                store = group.distributed_c10d._get_default_store()
                store.add(self._key, 1)
                self._count, self._expected = lambda: store.add(self._key, 0), setup.world_size()
            elif job.folder and (ranks := launcher_number("LOCAL_WORLD_SIZE")) > 1:
                tally = _core.Tally(Path(job.folder, "meetings.tally"))
                tally.add(self._key)
                self._count, self._expected = lambda: tally.count(self._key), ranks

    def is_over(self) -> bool:
        try:
            if self._count() >= self._expected:
                return True
        except Exception:  # The rank that holds the store has seen it end, and gone.
            return True
        if time.monotonic() < self._deadline_s:
            return False
        say_once("some ranks did not keep up, so not all of them drained their loaders at once")
        return True

    def wait(self) -> None:
        while not self.is_over():
            time.sleep(0.005)


def _batches(iterator: Any, again: Callable[[], Any]) -> Iterator[None]:
    while True:
        empty = True
        for _ in iterator:
            empty = False
            yield
        if empty:
            say_once("the loader gives no more batches, so --data-only ends early")
            return
        iterator = again()


def drain(
    iterator: Any, again: Callable[[], Any], length: int | None, job: Job, setup: Setup
) -> NoReturn:
    """For the asked steps, or else for one epoch. Then it ends the process."""
    _Meeting("start", job, setup).wait()
    if job.steps is None:
        batches = sum(1 for _ in itertools.islice(iterator, length or _MOST_UNSIZED_BATCHES))
        if length is None and batches == _MOST_UNSIZED_BATCHES:
            say_once(f"the loader has no length, so --data-only ends after {batches} batches")
        _Meeting("end", job, setup).wait()
        stop.stop()
    endless = _batches(iterator, again)
    for _ in itertools.islice(endless, (job.warmup + job.steps) * (job.batches_per_step or 1)):
        pass
    # A rank that stopped now would leave its cores and its storage to the slower ones. What fails
    # from here on, such as a broadcast to a rank that has gone, is past the measurement.
    end = _Meeting("end", job, setup)
    with contextlib.suppress(Exception):
        while not end.is_over():
            next(endless)
    end.wait()
    stop.stop()
