"""The threads that decode row groups for a native reader, which must never take the GIL itself."""

import atexit
import bisect
import itertools
import os
import threading
import time
from collections.abc import Mapping, Sequence

from feedline import _core
from feedline.errors import DecodeError, Error
from feedline.loader.sources.parquet.columns import Pick, choose
from feedline.loader.sources.parquet.groups import File, GroupDecoder
from feedline.loader.sources.parquet.shapes import Shape
from feedline.storage.locations import is_remote

# Those for a store mostly wait.
_MOST_THREADS, _MOST_REMOTE_THREADS = 4, 16
_EXIT_WAIT_S = 10

_running: dict[threading.Thread, _core.ParquetCache] = {}
os.register_at_fork(after_in_child=_running.clear)


def start(
    files: Sequence[File],
    stored: Mapping[str, Shape],
    wanted: Sequence[tuple[str, bool, bool]],
    places: int,
    cache: _core.ParquetCache,
    access: _core.Access,
) -> list[Pick] | bytes:
    """Called by the native `select`, which throws any bytes that this returns as BadData."""
    try:
        columns, picks = choose(wanted, stored)
        decoder = GroupDecoder(columns, places, access)
        for file in files:
            decoder.check_size(file)
    except Error as error:
        return _encoded(str(error))
    counts = (sum(map(bool, file.footer.group_rows)) for file in files)
    first_groups = [0, *itertools.accumulate(counts)]

    def answer(group: int) -> None:
        at = bisect.bisect_right(first_groups, group) - 1
        file = files[at]
        # The native reader does not count empty groups.
        numbers = [number for number, rows in enumerate(file.footer.group_rows) if rows]
        try:
            decoded = decoder.decode(file, numbers[group - first_groups[at]], lambda: cache.closed)
            if decoded is not None:
                cache.deliver(group, decoded)
        except Error as error:
            cache.fail(group, _encoded(str(error)), isinstance(error, DecodeError))
        except Exception as error:
            cache.fail(group, _encoded(f"Cannot read {file.path}: {error!r}."), False)

    def serve() -> None:
        try:
            while (group := cache.next_request()) is not None:
                answer(group)
        finally:
            # However this thread ends, nobody is left waiting for it.
            cache.close()
            _running.pop(threading.current_thread(), None)

    is_far = any(is_remote(file.stored.location) for file in files)
    count = _MOST_REMOTE_THREADS if is_far else min(places + 1, _MOST_THREADS)
    for _ in range(count if columns else 0):
        thread = threading.Thread(target=serve, name="feedline-parquet", daemon=True)
        _running[thread] = cache
        thread.start()
    return picks


def _encoded(message: str) -> bytes:
    return message.encode(errors="surrogateescape")


@atexit.register
def _stop() -> None:
    """A thread that is still inside pyarrow when the interpreter ends can abort the process."""
    running = _running.copy()
    for cache in running.values():
        cache.close()
    deadline = time.monotonic() + _EXIT_WAIT_S
    for thread in running:
        if thread.is_alive():
            thread.join(max(deadline - time.monotonic(), 0))
