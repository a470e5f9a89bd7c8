"""The engine decodes a video on one thread. A library that has idle cores may finish sooner."""

import functools
import os
import sys

from feedline.accelerate.video.stored import HandOver
from feedline.machine.cores import default_threads


@functools.cache
def _cores_of(_process: int, workers: int) -> int:
    return max(default_threads() // workers, 1)


def own_cores() -> int:
    """The rank's cores, shared out among the workers of this process's DataLoader."""
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    return _cores_of(os.getpid(), worker.num_workers if worker else 1)


def admit_threads(asked: int, most: int = 1) -> None:
    """FFmpeg takes 0 for a thread on each core, and a negative number for one thread."""
    if (asked == 0 or asked > most) and own_cores() > most:
        raise HandOver(
            "the reader may use several threads, and has the cores for them; "
            "ask for one thread, and use more workers"
        )
