"""Puts one file into the kernel's page cache, or takes it out."""

import contextlib
import ctypes
import mmap
import os
import stat
import time
from collections.abc import Iterator

# The kernel writes a changed page out within about half a minute, and keeps it until then.
_MAY_BE_UNWRITTEN_S = 120
_MOST_CHECKED_BYTES = 64 << 20


@contextlib.contextmanager
def _opened(path: str) -> Iterator[tuple[int, os.stat_result]]:
    """Raises OSError unless it is a regular file. Even opening a pipe could disturb its writer."""
    if not stat.S_ISREG((status := os.stat(path)).st_mode):
        raise OSError(f"{path} is no regular file")
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor, status
    finally:
        os.close(descriptor)


def evict(path: str) -> bool:
    """False if it is no file that can be read."""
    with contextlib.suppress(OSError, ValueError), _opened(path) as (descriptor, status):
        if time.time() - status.st_ctime < _MAY_BE_UNWRITTEN_S:
            with contextlib.suppress(OSError):
                os.fdatasync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        return True
    return False


def load(path: str, buffer: bytearray) -> None:
    with contextlib.suppress(OSError, ValueError), _opened(path) as (descriptor, _):
        while os.readv(descriptor, [buffer]):
            pass


def is_resident(path: str) -> bool | None:
    """Whether most of its start is in memory. The kernel tells only one who could write to it."""
    with contextlib.suppress(OSError, ValueError), _opened(path) as (descriptor, status):
        size_bytes = min(status.st_size, _MOST_CHECKED_BYTES)
        if size_bytes and (status.st_uid == os.geteuid() or os.access(path, os.W_OK)):
            pages = ctypes.create_string_buffer(-(-size_bytes // mmap.PAGESIZE))
            # ctypes gives the address only of a mapping that can be written to.
            with mmap.mmap(descriptor, size_bytes, access=mmap.ACCESS_COPY) as mapping:
                address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
                if ctypes.CDLL(None).mincore(address, ctypes.c_size_t(size_bytes), pages) == 0:
                    return 2 * sum(page & 1 for page in pages.raw) > len(pages)
    return None


def stays_resident(path: str) -> bool:
    """It is evicted twice, since another process may have been reading it."""
    return all(evict(path) and is_resident(path) for _ in range(2))
