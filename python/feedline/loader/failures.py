"""Samples that could not be loaded: their errors, their record, and when they are too many."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.errors import DecodeError, Error, StorageError
from feedline.loader.pipeline import Made

# The failures that are allowed from the start, and the most that good samples can save up for.
_GRACE, _MOST_SAVED = 20, 1000
_MOST_LOGGED = 10

_log = logging.getLogger("feedline")


@dataclass(frozen=True)
class Failure:
    """A sample that was skipped."""

    sample: str
    cause: str
    times: int


@contextlib.contextmanager
def public_errors() -> Iterator[None]:
    try:
        yield
    except _core.StorageError as error:
        raise StorageError(_sentence(str(error))) from None
    except _core.BadData as error:
        raise Error(_sentence(str(error))) from None


def _sentence(text: str) -> str:
    return text if text.endswith(".") else f"{text}."


@dataclass(frozen=True)
class _Fault:
    sample: str
    kind: type[Error]
    cause: str
    origin: BaseException | None

    def error(self, preface: str = "") -> BaseException:
        if self.origin is not None and not isinstance(self.origin, Exception):
            return self.origin
        # Where the sample is its file, the cause has named it already.
        named = self.cause.startswith("Cannot ") and f" {self.sample}:" in self.cause
        opening = "" if named else f"Cannot load {self.sample}: "
        error = self.kind(f"{preface}{opening}{_sentence(self.cause)}")
        error.__cause__ = self.origin
        return error


class Failures:
    def __init__(self, sources: Sequence[_core.DataSource], most_rate: float) -> None:
        self._sources = sources
        self._most_rate = most_rate
        self._allowance = float(_GRACE if most_rate else 0)
        self._failed = self._tried = 0
        self.by_sample: dict[str, Failure] = {}

    def check(self, batch: _core.Batch, made: Made) -> None:
        """Records the batch's failures, and raises unless it may be delivered."""
        if not batch.has_failures():
            self._count(batch.size, 0)
            return
        slots = self._faults(batch, made)
        faults = [fault for slot in slots for fault in slot]
        lost = [slot for slot, failed in zip(slots, batch.failed(), strict=True) if failed]
        if lost and len(lost[0]) == 1:
            raise lost[0][0].error()
        for fault in faults:
            self._record(fault)
        self._count(batch.size + len(faults) - len(lost), len(faults))
        if lost:
            raise lost[0][-1].error(
                f"Stopped, since {len(lost[0])} samples in a row failed. The last of them: "
            )
        if self._allowance < 0:
            raise faults[-1].error(
                f"Stopped, since samples fail more often than max_failure_rate={self._most_rate}: "
                f"{self._failed} of {self._tried} so far, all listed in loader.failures. The last: "
            )

    def note(self, batch: _core.Batch, made: Made) -> None:
        """Only records them."""
        for faults in self._faults(batch, made) if batch.has_failures() else ():
            for fault in faults:
                self._record(fault)

    def _faults(self, batch: _core.Batch, made: Made) -> list[list[_Fault]]:
        return [
            [self._fault(each, made, slot, attempt) for attempt, each in enumerate(failures)]
            for slot, failures in enumerate(batch.failures())
        ]

    def _count(self, tried: int, failed: int) -> None:
        self._tried += tried
        self._failed += failed
        self._allowance = min(self._allowance + self._most_rate * tried - failed, _MOST_SAVED)

    def _fault(self, failure: _core.SampleFailure, made: Made, slot: int, attempt: int) -> _Fault:
        sample = self._sources[failure.part].describe(failure.index)
        if (slot, attempt) not in made.errors:
            kinds = {_core.FailureKind.STORAGE: StorageError, _core.FailureKind.DATA: DecodeError}
            return _Fault(sample, kinds.get(failure.kind, Error), failure.cause, None)
        name, error = made.errors[slot, attempt]
        if isinstance(error, Error):
            kind = next((k for k in (DecodeError, StorageError) if isinstance(error, k)), Error)
            return _Fault(sample, kind, str(error), error.__cause__)
        cause = f'the transform of field "{name}" raised {type(error).__name__}: {error}'
        return _Fault(sample, Error, cause, error)

    def _record(self, fault: _Fault) -> None:
        known = self.by_sample.get(fault.sample)
        times = known.times + 1 if known else 1
        self.by_sample[fault.sample] = Failure(fault.sample, fault.cause, times)
        if known is None and len(self.by_sample) <= _MOST_LOGGED:
            last = len(self.by_sample) == _MOST_LOGGED
            more = " Further ones are listed only in loader.failures." if last else ""
            _log.warning("Skipped %s: %s%s", fault.sample, _sentence(fault.cause), more)
