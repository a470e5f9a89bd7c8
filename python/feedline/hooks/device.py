"""Follows the GPU with CUDA events, and never waits for it.

An event goes into the training stream at each boundary of a step's parts. If the stream runs dry
while the trainer waits for data, the events around that wait lie apart by the time that was lost.
If the GPU had work in hand, they lie together.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

import torch

from feedline import _core
from feedline.hooks import notes, transfer
from feedline.hooks.notice import step_aside
from feedline.hooks.patch import intern

# A GPU that is this far behind has hung.
_MOST_PENDING = 4096
_BATCHES_BETWEEN_POOL_READINGS = 8
# Later calls in a step are not followed, so that a script with thousands pays little.
_MOST_COPIES_A_BATCH = 32


class DeviceClock:
    def __init__(self) -> None:
        self._started = self._failed = False
        self._stream: Any = None
        # What each event ends, when it was recorded, and the event.
        self._pending: deque[tuple[str, int, Any]] = deque()
        self._batches = 0
        # The events before and after each copy.
        self._copies: deque[tuple[Any, Any]] = deque(maxlen=_MOST_PENDING)
        self._copies_left = 0

    def _on(self) -> bool:
        # The job starts CUDA, never Feedline: a worker that is forked later could not use it.
        if not self._started and torch.cuda.is_initialized():
            self._started = True
            transfer.install(self._bracket_copy)
        return self._started and torch.cuda.is_initialized()

    def mark(self, part: str, computing: bool = False) -> None:
        """Ends `part`. The stream that is current while `computing` is the training stream."""
        if self._failed:
            return
        try:
            # While a graph is captured, an event would join it, and a query would break it.
            if not self._on() or torch.cuda.is_current_stream_capturing():
                return
            if computing:
                self._stream = torch.cuda.current_stream()
            if self._stream is not None:
                event = torch.cuda.Event(enable_timing=True)
                event.record(self._stream)
                self._pending.append((part, _core.now_ns(), event))
                self._collect()
        except Exception as error:
            self._failed = True
            step_aside("timing the GPU", error)

    def mark_wait(self, part: str) -> None:
        if threading.current_thread() is threading.main_thread():
            self.mark(part)

    def _record(self) -> Any:
        """None where no event may or can be recorded."""
        if self._failed:
            return None
        try:
            if torch.cuda.is_current_stream_capturing():
                return None
            event = torch.cuda.Event(enable_timing=True)
            event.record(self._stream)
        except Exception as error:
            self._failed = True
            step_aside("timing the GPU", error)
            return None
        return event

    def _bracket_copy(self) -> Callable[[], None] | None:
        """A blocking copy also waits for earlier kernels, so the host's time overstates it."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        if self._stream is None or not self._copies_left or not on_main_thread:
            return None
        self._copies_left -= 1
        if not torch.is_grad_enabled() or (before := self._record()) is None:
            return None

        def close() -> None:
            if (after := self._record()) is not None:
                self._copies.append((before, after))

        return close

    def _note_copies(self) -> None:
        copies, exposed_ms = self._copies, 0.0
        self._copies_left = _MOST_COPIES_A_BATCH
        if not copies or torch.cuda.is_current_stream_capturing():
            return
        while copies and copies[0][1].query():
            before, after = copies.popleft()
            if before.device == after.device and before.query():
                exposed_ms += max(before.elapsed_time(after), 0)
        notes.fact("exposed copy ns", round(exposed_ms * 1e6))

    def _collect(self) -> None:
        pending = self._pending
        while len(pending) > 1 and pending[1][2].query():
            before, (part, time_ns, event) = pending.popleft()[2], pending[0]
            if before.device == event.device and before.query():
                elapsed_ns = max(round(before.elapsed_time(event) * 1e6), 0)
                _core.mark(_core.Kind.DEVICE, intern(part), elapsed_ns, time_ns)
        if len(pending) > _MOST_PENDING:
            pending.clear()

    def note_pinned_memory(self) -> None:
        self._note_copies()
        self._batches += 1
        if self._batches % _BATCHES_BETWEEN_POOL_READINGS or not self._on():
            return
        if hasattr(torch.cuda, "host_memory_stats"):
            pool = torch.cuda.host_memory_stats()
            sizes = (pool.get(f"{key}_bytes.current", 0) for key in ("reserved", "allocated"))
            pins = sys.modules.get("feedline.loader.devices.pins")
            notes.fact("pinned bytes", max(sizes) + (pins.pinned_bytes() if pins else 0))
