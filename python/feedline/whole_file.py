"""Writes a file so that a reader, or a crash, finds the old one or the new one."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`, which is this thread's alone and is gone afterwards."""
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}.part")
    try:
        yield partial
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_whole(path: Path, *pieces: bytes | memoryview) -> None:
    """Raises OSError."""
    with partial_file(path) as partial:
        with partial.open("wb") as file:
            file.writelines(pieces)
        partial.replace(path)
