"""Where indexes are kept: outside the data, which may be read-only or belong to someone else."""

import contextlib
import fcntl
import json
import os
import stat
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from feedline import _core
from feedline.errors import StorageError
from feedline.whole_file import write_whole


def cache_folder() -> Path:
    """An absolute, existing folder that this user can write to."""
    wanted = _wanted()
    if wanted.is_absolute():
        with contextlib.suppress(OSError):
            wanted.mkdir(parents=True, exist_ok=True)
        if wanted.is_dir() and os.access(wanted, os.W_OK | os.X_OK):
            return wanted
    return fall_back(f"Cannot write to {wanted}")


def fall_back(reason: str) -> Path:
    """A temporary folder that only this user can enter. The ranks of a node get the same one."""
    try:
        folder = Path(tempfile.gettempdir(), f"feedline-cache-{os.geteuid()}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        status = folder.lstat()
        private = status.st_uid == os.geteuid() and not status.st_mode & 0o077
        if not (private and stat.S_ISDIR(status.st_mode)):
            folder = Path(tempfile.mkdtemp(prefix="feedline-cache-"))
    except OSError as error:
        raise StorageError(
            f"{reason}, nor to a temporary folder ({error}). "
            "Set FEEDLINE_CACHE to a folder that can be written."
        ) from None
    warnings.warn(
        f"{reason}, so Feedline keeps its indexes in {folder}. "
        "Set FEEDLINE_CACHE to a folder that can be written.",
        stacklevel=2,
    )
    return folder


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """One rank of a node makes the file, while the others wait. Without a lock, each does."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            lock = stack.enter_context(open(path.with_suffix(".lock"), "ab"))
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def recall_json(path: Path) -> Any:
    """What `keep_json` wrote. None if the file is missing or damaged."""
    with contextlib.suppress(OSError, ValueError):
        check, _, text = path.read_bytes().partition(b"\n")
        if int(check) == _core.digest(text):
            return json.loads(text)
    return None


def keep_json(path: Path, value: Any) -> None:
    """Ranks may do this at once, and a full disk only costs time at the next start."""
    text = json.dumps(value, separators=(",", ":")).encode()
    with contextlib.suppress(OSError):
        write_whole(path, b"%d\n" % _core.digest(text), text)


def _wanted() -> Path:
    if chosen := os.environ.get("FEEDLINE_CACHE"):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    base = os.environ.get("XDG_CACHE_HOME", "")
    # For a user with no home, `~` stays as it is, and the path is relative.
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "feedline")
