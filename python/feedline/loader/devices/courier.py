"""A pipeline whose batches end on a device, and the thread that sends the next one ahead."""

import contextlib
import functools
import itertools
import os
import queue
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from feedline import _core
from feedline.loader.devices import sender
from feedline.loader.devices.links import Link
from feedline.loader.devices.pins import Pins
from feedline.loader.devices.sender import Parcel, Tally
from feedline.loader.devices.transfer import Transfer
from feedline.loader.devices.trip import Trip
from feedline.loader.makers import Maker
from feedline.loader.pipeline import Assemble, Capacity, Cursor, Made, Pipeline
from feedline.loader.tracebacks import clear_own_frames

# Couriers' lanes go down from 0, and those of clips up from 1.
_taken_lanes: dict[int, object] = {}


class BlockingPipeline(Pipeline):
    """Sends each batch as the trainer asks for it, on the trainer's stream."""

    def __init__(
        self,
        stages: _core.Stages,
        makers: Sequence[Maker],
        assemble: Assemble,
        capacity: Capacity,
        start: Cursor,
        link: Link,
        transfer: Transfer,
        tally: Tally,
    ) -> None:
        super().__init__(stages, [maker.on(link) for maker in makers], assemble, capacity, start)
        self._link, self._tally = link, tally
        self._pins = Pins(link, stages) if transfer.pinned and link.has_streams else None
        self._begin()

    def _begin(self) -> None:
        self._unpin = weakref.finalize(self, self._pins.release) if self._pins else None

    def result(self, batch: _core.Batch, made: Made) -> Any:
        value, trip = super().result(batch, made), Trip(self._link, self._pins, blocking=True)
        with self._link.selected():
            parcel = sender.send(value, trip)
        return self._received(parcel)

    def _received(self, parcel: Parcel) -> Any:
        value = sender.receive(parcel, self._link)
        self._tally.update(parcel.tally)
        return value

    def close(self) -> None:
        super().close()
        if self._unpin is not None:
            self._unpin()


@dataclass(frozen=True)
class _Ahead:
    batch: _core.Batch
    made: Made
    ends_epoch: bool
    outcome: Parcel | BaseException


class OverlappingPipeline(BlockingPipeline):
    """A courier thread is one batch ahead of the trainer.

    Nothing of that batch shows before the trainer takes it: not its place, nor its failures.
    """

    def _begin(self) -> None:
        self._unpin = None  # The courier does, once its last copy has passed.
        self._ends_epoch = self.scheduler.at_epoch_end
        self._outcome: Parcel | BaseException | None = None
        # None says that the courier has ended.
        self._ahead: queue.SimpleQueue[_Ahead | None] = queue.SimpleQueue()
        # Each entry lets it send one batch. Unlike a semaphore, this is safe in a finalizer.
        self._turns: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._turns.put(None)
        weakref.finalize(self, _dismiss, self.scheduler, self._turns)
        _overlapping.add(self)
        owner = weakref.ref(self)
        self._start_thread(
            functools.partial(_carry, self.scheduler, self._turns, self._link, self._pins, owner)
        )

    @property
    def at_epoch_end(self) -> bool:
        return self._ends_epoch

    def _next(self) -> tuple[_core.Batch, Made] | None:
        ahead = self._ahead.get()
        if ahead is None:
            self._ahead.put(None)  # Or a later call would wait for ever.
            self._ends_epoch = False
            return None
        self._turns.put(None)
        self._ends_epoch, self._outcome = ahead.ends_epoch, ahead.outcome
        return ahead.batch, ahead.made

    def result(self, batch: _core.Batch, made: Made) -> Any:
        outcome, self._outcome = self._outcome, None
        if isinstance(outcome, BaseException):
            try:
                raise outcome
            finally:
                del outcome  # Its traceback holds this frame.
        assert outcome is not None
        return self._received(outcome)

    def stop(self) -> None:
        _dismiss(self.scheduler, self._turns)

    def close(self) -> None:
        was_usable = self.usable
        super().close()
        if was_usable:
            ahead, self._ahead = self._ahead, queue.SimpleQueue()
            ahead.put(None)
            self._ahead.put(None)

    def _forward(self, batch: _core.Batch, trip: Trip) -> TracebackType | None:
        """Returns the traceback of an error that it sends in the batch's place."""
        made, ends_epoch = self._made_for(batch), self.scheduler.at_epoch_end
        outcome: Parcel | BaseException = Parcel()
        trace = None
        try:
            if batch.size:
                outcome = sender.send(Pipeline.result(self, batch, made), trip)
        except BaseException as error:
            outcome, trace = error, error.__traceback__
        made.assembled = None  # Or the trainer would hold its blocks.
        self._ahead.put(_Ahead(batch, made, ends_epoch, outcome))
        return trace


def _dismiss(scheduler: _core.Scheduler, turns: queue.SimpleQueue[None]) -> None:
    scheduler.close()
    turns.put(None)


@contextlib.contextmanager
def _free_lane() -> Iterator[int]:
    """On a shared stream, nvJPEG could be given memory that another loader's kernel still reads."""
    claim = object()  # Unlike a lock, this cannot be stuck in a forked child.
    lane = next(n for n in itertools.count(0, -1) if _taken_lanes.setdefault(n, claim) is claim)
    try:
        yield lane
    finally:
        del _taken_lanes[lane]


def _carry(
    scheduler: _core.Scheduler,
    turns: queue.SimpleQueue[None],
    link: Link,
    pins: Pins | None,
    owner: Callable[[], OverlappingPipeline | None],
) -> None:
    fault = None
    try:
        with _free_lane() as lane, link.own_stream(lane):
            while True:
                turns.get()
                if (batch := scheduler.next()) is None or (pipeline := owner()) is None:
                    break
                trip = Trip(link, pins, blocking=False)
                clear_own_frames(pipeline._forward(batch, trip))
                # A waiting thread holds on to neither.
                del batch, pipeline
                trip.end()
    except BaseException as error:
        fault = error
    if (pipeline := owner()) is not None:
        pipeline._fault = pipeline._fault or fault
        pipeline._ahead.put(None)
    scheduler.close()
    if pins is not None:
        pins.release()


_overlapping: weakref.WeakSet[OverlappingPipeline] = weakref.WeakSet()
# Freeing the batch that was sent ahead would call CUDA, which a forked child cannot.
_inherited: list[OverlappingPipeline] = []
os.register_at_fork(after_in_child=lambda: _inherited.extend(_overlapping))
