"""Leaves a sample of the job's videos where `feedline profile` describes them after the run.

So the job loads no second FFmpeg, and opens no file twice. A specimen is a link to a file or a copy
of bytes, and its name is a digest, which tells nothing of the path.
"""

import contextlib
import io
import os
import shutil
from typing import Any

from feedline import _core
from feedline.hooks.job import Job

# In place of a name, for a video that can be neither linked nor copied.
OUT_OF_REACH = "-"
# A name that no specimen has.
_LOST = "lost"
PARTIAL = ".partial"
MOST_COPY_BYTES = 16 << 20
_COPY = "copy-"
_MOST_FILES, _MOST_COPIES = 512, 24
_LEAST_FREE_BYTES = 1 << 30


def _link_name(path: str) -> str:
    """It changes with the content, since a job may write all its videos to one path in turn."""
    target, status = os.path.realpath(path), os.stat(path)
    version = ascii((target, status.st_size, status.st_mtime_ns))
    return f"{_core.digest(version.encode()):016x}"


def is_intact(specimen: str) -> bool:
    """Takes its path. Whether it still holds the video that the job opened."""
    name = os.path.basename(specimen)
    try:
        return name.startswith(_COPY) or name == _link_name(specimen)
    except OSError:
        return False


def _link(folder: str, path: str) -> str | None:
    if not os.path.isfile(path):
        return OUT_OF_REACH
    name, present = _link_name(path), os.listdir(folder)
    if name not in present:
        if len(present) >= _MOST_FILES:
            return None
        with contextlib.suppress(FileExistsError):
            os.symlink(os.path.realpath(path), os.path.join(folder, name))
    return name


def _copy(folder: str, content: Any) -> str | None:
    if (size := memoryview(content).nbytes) > MOST_COPY_BYTES:
        return OUT_OF_REACH
    name, present = f"{_COPY}{_core.digest(content):016x}", os.listdir(folder)
    if name in present:
        return name
    if sum(each.startswith(_COPY) for each in present) >= _MOST_COPIES:
        return None
    if shutil.disk_usage(folder).free > _LEAST_FREE_BYTES:
        partial = os.path.join(folder, f"{name}-{_core.now_ns()}{PARTIAL}")
        with io.FileIO(partial, "x") as file:
            written = file.write(content)
        if written == size:
            os.replace(partial, os.path.join(folder, name))
    return name


def leave(source: Any) -> str | None:
    """From what a reader was opened on, to its specimen's name. None once there are enough."""
    if (job := Job.current()) is None:
        return None
    if isinstance(source, io.BytesIO):
        source = source.getvalue()
    elif isinstance(source, io.BufferedReader | io.FileIO):
        # A tar's member is a reader with the member's name, and no descriptor.
        source = source.name if isinstance(getattr(source, "raw", source), io.FileIO) else None
    elif type(source).__name__ == "Tensor":
        source = source.contiguous().numpy().data
    try:
        if isinstance(source, str | os.PathLike):
            return _link(job.specimens, os.fsdecode(source))
        if isinstance(source, bytes | bytearray | memoryview):
            return _copy(job.specimens, source)
    except OSError:  # The job may not see the folder, or may outlive it.
        return _LOST
    return OUT_OF_REACH
