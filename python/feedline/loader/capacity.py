"""How many threads a loader runs, and how far ahead."""

from feedline import _core
from feedline.loader.pipeline import Capacity

# So many other samples are tried in place of one that fails.
MOST_SUBSTITUTES = 24
# The default prefetch. It lets the other threads go on while one is held up by a slow sample.
_BYTES_A_THREAD = 16 << 20
_SAMPLES_A_THREAD = 256
# Read samples that wait for each thread.
_STOCK_A_THREAD = 8


def capacity(
    threads: int, batch_size: int, prefetch_bytes: int | None, skip: bool, always_assemble: bool
) -> Capacity:
    # They mostly wait, so they are not counted against the cores.
    reading_threads = min(max(2 * threads, 4), 32)
    limits = _core.Limits(
        prefetch_bytes=threads * _BYTES_A_THREAD if prefetch_bytes is None else prefetch_bytes,
        least_batches=2 if prefetch_bytes is None else 1,
        prefetch_samples=max(threads * _SAMPLES_A_THREAD, 8 * batch_size),
        in_flight=threads * _STOCK_A_THREAD + reading_threads,
        substitutes=MOST_SUBSTITUTES if skip else 0,
        always_assemble=always_assemble,
    )
    return Capacity(threads, reading_threads, limits)
