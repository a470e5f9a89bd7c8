"""What a reader was opened on, kept so that the library can open the same thing later."""

import contextlib
import os
import re
import resource
import stat
import weakref

from feedline import _core
from feedline.accelerate.video import STARTED_NS

# FFmpeg takes such a name for a protocol's address.
_ADDRESS = re.compile(r"[A-Za-z0-9+.-]*:|subfile,")
# The libraries count packets. Decoding a whole file to count its frames would be for nothing.
_DEAREST = _core.Numbering.PACKETS


class HandOver(Exception):
    """The library has to do this itself, for the reason given."""


class StoredFile:
    """Stays the same file when its name is deleted, replaced, or left behind by `chdir`."""

    def __init__(self, path: str) -> None:
        if _ADDRESS.match(path):
            raise HandOver("the source is an address, and not a file")
        try:
            path.encode()
            self._descriptor = os.open(path, os.O_PATH)
        except (OSError, ValueError):
            raise HandOver("the engine cannot open the file") from None
        # The job's own handlers may still read at exit.
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        # A stand-in takes two descriptors where its library takes one, and the job may need them.
        if self._descriptor > resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4:
            raise HandOver("the process has a quarter of the open files that it may have")
        self._path = path
        self._status = os.fstat(self._descriptor)
        if not stat.S_ISREG(self._status.st_mode):
            raise HandOver("the source is not a regular file")
        # A job that has written the file may write its next video over it.
        self.lasts = self._status.st_ctime_ns < STARTED_NS

    def source(self) -> str:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(self._path), self._status):
                return self._path
        return f"/proc/self/fd/{self._descriptor}"

    def open(self) -> _core.Video:
        return _core.open_video_file(self._path, dearest=_DEAREST)


class StoredBytes:
    lasts = True

    def __init__(self, content: bytes) -> None:
        self._content = content

    def source(self) -> bytes:
        return self._content

    def open(self) -> _core.Video:
        return _core.open_video_bytes(self._content, dearest=_DEAREST)


Stored = StoredFile | StoredBytes
