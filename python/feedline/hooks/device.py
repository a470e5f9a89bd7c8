"""Follows the GPU with CUDA events, and never waits for it.

An event goes into the training stream at each boundary of a step's parts. If the stream runs dry
while the trainer waits for data, the events around that wait lie apart by the time that was lost.
If the GPU had work in hand, they lie together.
"""

import threading
from collections import deque
from typing import Any

import torch

from feedline import _core
from feedline.hooks import notes, transfer
from feedline.hooks.notice import step_aside
from feedline.hooks.patch import intern

# A GPU that is this far behind has hung.
_MOST_PENDING = 4096
_BATCHES_BETWEEN_POOL_READINGS = 8


class DeviceClock:
    def __init__(self) -> None:
        self._started = self._failed = False
        self._stream: Any = None
        # What each event ends, when it was recorded, and the event.
        self._pending: deque[tuple[str, int, Any]] = deque()
        self._batches = 0

    def _on(self) -> bool:
        # The job starts CUDA, never Feedline: a worker that is forked later could not use it.
        if not self._started and torch.cuda.is_initialized():
            self._started = True
            transfer.install()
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
        self._batches += 1
        if self._batches % _BATCHES_BETWEEN_POOL_READINGS or not self._on():
            return
        if hasattr(torch.cuda, "host_memory_stats"):
            pool = torch.cuda.host_memory_stats()
            sizes = (pool.get(f"{key}_bytes.current", 0) for key in ("reserved", "allocated"))
            notes.fact("pinned bytes", max(sizes))
