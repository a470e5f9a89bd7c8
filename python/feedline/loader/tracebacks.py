"""Keeps an exception that waits in a batch from holding on to the loader that made it."""

import contextlib
import traceback
from types import TracebackType


def clear_own_frames(trace: TracebackType | None) -> None:
    """Drops the variables of Feedline's frames that have returned. The user's keep theirs.

    Those frames hold the pipeline and the batch, and these hold the exception. Only a full pass of
    the collector would free such a cycle, with its threads, and a large process has few of those.
    """
    if trace is None:
        return
    # A frame also holds those that called it.
    for frame, _ in [*traceback.walk_stack(trace.tb_frame), *traceback.walk_tb(trace)]:
        if frame.f_globals.get("__name__", "").startswith("feedline."):
            with contextlib.suppress(RuntimeError):  # It is still running.
                frame.clear()
