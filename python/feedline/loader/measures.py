"""Every sample's shape or length, which grouping and packing must know before they load it.

With these, each rank works out the same batches by itself. Finding them takes a pass over the data,
so they are kept in the cache.
"""

import contextlib
import functools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core
from feedline.loader.capacity import capacity
from feedline.loader.failures import Failures, public_errors
from feedline.loader.layout import Layout
from feedline.loader.pipeline import Cursor, Made, Pipeline
from feedline.loader.rulers import Ruler
from feedline.loader.sources.cache import cache_folder, locked
from feedline.loader.sources.source import Source
from feedline.whole_file import write_whole

Measures = NDArray[np.uint32]

_FORMAT = 1
# As order::Batching has it.
_UNMEASURED = 2**31
# A function has no fingerprint, so what it gives for some runs of samples stands for it.
_PROBED_SAMPLES, _PROBED_RUN = 1024, 64
_BATCH_SIZE = 256

_log = logging.getLogger("feedline")


def _of_batch(ruler: Ruler, batch: _core.Batch, made: Made) -> list[int]:
    measures = []
    for slot, failed in enumerate(batch.failed()):
        values: list[Any] = [] if failed else [made.values[m][slot][0] for m in sorted(made.values)]
        measures.append(_UNMEASURED if failed else min(ruler.measure(values), _UNMEASURED - 1))
    return measures


def _read(path: Path, count: int) -> Measures | None:
    """The file is the measures, and then their digest."""
    with contextlib.suppress(OSError):
        if path.stat().st_size == 4 * count + 8:
            words = np.fromfile(path, "<u4")
            if _core.digest(words[:count]) == int.from_bytes(words[count:].tobytes(), "little"):
                return words[:count]
    return None


def _write(path: Path, measures: Measures) -> None:
    try:
        write_whole(path, measures.data, _core.digest(measures).to_bytes(8, "little"))
    except OSError as error:
        _log.warning("Cannot keep the samples' measures in %s: %s", path, error)


class Measured:
    """The measures of a mixture's sources. Unless `skip`, a sample that fails raises."""

    def __init__(self, sources: Sequence[Source], layout: Layout, threads: int, skip: bool) -> None:
        self._ruler, self._threads, self._skip = Ruler(layout), threads, skip
        self._paths: list[Path] = []
        parts = [self._settled(self._of_source(source)) for source in sources]
        self.batching = _core.Batching.measured(parts, self._ruler.budget)
        self.digest = "".join(f"{_core.digest(part):016x}" for part in parts)

    def forget(self) -> None:
        for path in self._paths:
            with contextlib.suppress(OSError):
                path.unlink()

    def _of_source(self, source: Source) -> Measures:
        with public_errors():
            native = source.native()
        whole = _core.OrderPart(len(source), len(source), None)
        if len(source) <= _PROBED_SAMPLES:
            return self._measure(native, whole, len(source))
        runs = _core.OrderPart(len(source), _PROBED_SAMPLES, _core.Lanes(_PROBED_RUN, 1, 1))
        probe = self._measure(native, runs, _PROBED_SAMPLES)
        settings = f"{source.identity} {self._ruler.settings}".encode(errors="surrogatepass")
        key = _core.digest(probe, _core.digest(settings))
        path = cache_folder() / f"{key:016x}-{_FORMAT}.measures"
        self._paths.append(path)
        with locked(path):
            measures = _read(path, len(source))
            if measures is None or (not self._skip and (measures == _UNMEASURED).any()):
                _log.info("Measuring the %d samples of %s, once", len(source), source.name)
                measures = self._measure(native, whole, len(source))
                _write(path, measures)
        return measures

    def _measure(self, native: _core.DataSource, part: _core.OrderPart, count: int) -> Measures:
        split = _core.Split(_BATCH_SIZE, 0, 1, False)
        schedule = _core.Schedule(_core.Order([part], 0), _core.Batching(), split)
        makers = self._ruler.makers
        with public_errors():
            stages = _core.Stages(schedule, [native], [maker.bound for maker in makers])
        room = capacity(self._threads, _BATCH_SIZE, None, skip=False, always_assemble=False)
        assemble = functools.partial(_of_batch, self._ruler)
        failures, measures = Failures([native], 0), np.empty(count, np.uint32)
        with contextlib.closing(Pipeline(stages, makers, assemble, room, Cursor(0, 0))) as pipeline:
            while pipeline.cursor.row < count:
                batch, made = pipeline.take()
                (failures.note if self._skip else failures.check)(batch, made)
                measures[batch.end_row - batch.size : batch.end_row] = pipeline.result(batch, made)
        return measures

    def _settled(self, measures: Measures) -> Measures:
        failed = measures == _UNMEASURED
        known = measures[~failed] if not failed.all() else np.ones(1, np.uint32)
        if self._ruler.budget is not None:
            # The shortest get the room of the next ones, so that each has a possible substitute.
            place = min(max(len(known) // 100, 1), len(known) - 1)
            least = min(np.partition(known, place)[place], self._ruler.budget)
            np.maximum(measures, least, out=measures)
        # These keep a place, with a common measure, which a substitute will take.
        measures[failed] = _UNMEASURED | int(np.quantile(known, 0.5, method="lower"))
        return measures
