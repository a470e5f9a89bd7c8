"""Every sample's shape or length, which grouping and packing must know before they load it.

With these, each rank works out the same batches by itself. Finding them takes a pass over the data,
so they are kept in the cache.
"""

import contextlib
import fcntl
import functools
import logging
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core
from feedline.loader.capacity import capacity
from feedline.loader.failures import public_errors
from feedline.loader.layout import Layout
from feedline.loader.pipeline import Cursor, Made, Pipeline
from feedline.loader.rulers import Ruler
from feedline.loader.sources.cache import cache_folder
from feedline.loader.sources.source import Source

Measures = NDArray[np.uint32]

_FORMAT = 1
_UNKNOWN = 2**32 - 1
# A function has no fingerprint, so what it gives for the first samples stands for it.
_PROBED_SAMPLES = 1024
_BATCH_SIZE = 256

_log = logging.getLogger("feedline")


def _measure(source: Source, ruler: Ruler, count: int, threads: int) -> Measures:
    """Of the first `count` samples."""
    order = _core.Order([_core.OrderPart(len(source), count, None)], 0)
    schedule = _core.Schedule(order, _core.Batching(), _core.Split(_BATCH_SIZE, 0, 1, False))
    with public_errors():
        stages = _core.Stages(schedule, [source.native()], [each.bound for each in ruler.makers])
    room = capacity(threads, _BATCH_SIZE, None, skip=False, always_assemble=False)
    measures = np.full(count, _UNKNOWN, np.uint32)
    assemble = functools.partial(_of_batch, ruler)
    pipeline = Pipeline(stages, ruler.makers, assemble, room, Cursor(0, 0))
    with contextlib.closing(pipeline):
        while pipeline.cursor.row < count:
            batch, made = pipeline.take()
            measures[batch.end_row - batch.size : batch.end_row] = pipeline.result(batch, made)
    return measures


def _of_batch(ruler: Ruler, batch: _core.Batch, made: Made) -> list[int]:
    measures = []
    for slot, failed in enumerate(batch.failed()):
        values: list[Any] = [] if failed else [made.values[m][slot][0] for m in sorted(made.values)]
        measures.append(_UNKNOWN if failed else min(ruler.measure(values), _UNKNOWN - 1))
    return measures


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """One rank of a node measures, while the others wait. Without a lock, each of them does."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            lock = stack.enter_context(open(path.with_suffix(".lock"), "ab"))
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _read(path: Path, count: int) -> Measures | None:
    """The file is the measures, and then their digest."""
    with contextlib.suppress(OSError):
        if path.stat().st_size == 4 * count + 8:
            words = np.fromfile(path, "<u4")
            if _core.digest(words[:count]) == int.from_bytes(words[count:].tobytes(), "little"):
                return words[:count]
    return None


def _write(path: Path, measures: Measures) -> None:
    partial = path.with_suffix(f".{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(measures.data)
            file.write(_core.digest(measures).to_bytes(8, "little"))
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        _log.warning("Cannot keep the samples' measures in %s: %s", path, error)


class Measured:
    """The measures of a mixture's sources."""

    def __init__(self, sources: Sequence[Source], layout: Layout, threads: int) -> None:
        self._ruler, self._threads = Ruler(layout), threads
        self._paths: list[Path] = []
        parts = [self._filled(self._of_source(source)) for source in sources]
        self.batching = _core.Batching.measured(parts, self._ruler.budget)
        self.digest = "".join(f"{_core.digest(part):016x}" for part in parts)

    def forget(self) -> None:
        for path in self._paths:
            with contextlib.suppress(OSError):
                path.unlink()

    def _of_source(self, source: Source) -> Measures:
        probe = _measure(source, self._ruler, min(len(source), _PROBED_SAMPLES), self._threads)
        if len(probe) == len(source):
            return probe
        settings = f"{source.identity} {self._ruler.settings}".encode(errors="surrogatepass")
        key = _core.digest(probe, _core.digest(settings))
        path = cache_folder() / f"{key:016x}-{_FORMAT}.measures"
        self._paths.append(path)
        with _locked(path):
            measures = _read(path, len(source))
            if measures is None:
                started = time.monotonic()
                _log.info("Measuring the %d samples of %s, once", len(source), source.name)
                measures = _measure(source, self._ruler, len(source), self._threads)
                _log.info("Measured them in %.0f s", time.monotonic() - started)
                _write(path, measures)
        return measures

    def _filled(self, measures: Measures) -> Measures:
        """A sample that failed gets a common measure, and meets on_error in its turn."""
        unknown = measures == _UNKNOWN
        if unknown.any():
            known = measures[~unknown]
            measures[unknown] = np.quantile(known, 0.5, method="lower") if len(known) else 1
        return measures
