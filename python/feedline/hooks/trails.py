"""Notes what a sample of a library's video readers is asked for.

Each note holds the reader's position, so `study/seeking.py` can price it by itself. It starts with
its opening, so a limit on the number of distinct notes drops whole openings and favours no call.
"""

import json
import os
from collections.abc import Sequence
from typing import Any

from feedline.hooks import notes, specimens

# A process follows its first openings, and then one now and then. A prime step meets each of
# the videos that a sample opens in turn.
_FIRST, _EVERY, _MOST_OPENINGS = 16, 17, 256
_MOST_NOTES = 4096
# So many fit in a note.
_FRAMES_A_NOTE = 64


class Trail:
    """A frame is its number, or as a float its time."""

    def __init__(self, library: str, specimen: str, served: bool) -> None:
        self._opening = [specimen, os.getpid(), _process.openings, library]
        self.notes = 0
        # The frame that was decoded last.
        self.last: float = -1
        # Whether Feedline's engine stands in. It counts its own frames.
        self.served = served

    def _note(self, call: str, *frames: float) -> None:
        self.notes += 1
        what = ["served"] if self.served else [call, *frames]
        notes.note("video call", json.dumps([*self._opening, *what]), lasting=True)

    def read(self, frames: Sequence[float]) -> None:
        """Takes distinct frames, in the order in which the library decodes them."""
        for start in range(0, len(frames), _FRAMES_A_NOTE):
            part = frames[start : start + _FRAMES_A_NOTE]
            self._note("read", self.last, *part)
            self.last = part[-1]

    def seek(self, frame: int) -> None:
        """It decodes up to that frame, which comes next."""
        self._note("seek", self.last, frame)
        self.last = frame - 1

    def grab(self) -> None:
        """It decodes the next frame."""
        self._note("grab")
        self.last += 1

    def retrieve(self) -> None:
        """It hands out the frame that it has decoded."""
        self._note("retrieve")


class _Process:
    def __init__(self) -> None:
        self.openings = 0
        # By id(), since some readers take neither an attribute nor a weak reference.
        self.trails: dict[int, Trail] = {}

    def restart(self) -> None:
        self.openings = 0


_process = _Process()
os.register_at_fork(after_in_child=_process.restart)


def show(source: Any, served: bool = False) -> str | None:
    """Counts an opening. If it is among the sample, its video will be described by this name."""
    _process.openings += 1
    later = _process.openings - _FIRST
    if later > 0 and (later % _EVERY or later > _EVERY * (_MOST_OPENINGS - _FIRST)):
        return None
    specimen = specimens.leave(source)
    if specimen is not None and not served:
        notes.note("video opening", specimen, lasting=True)
    return None if specimen == specimens.OUT_OF_REACH else specimen


def start(library: str, reader: Any, source: Any, served: bool = False) -> None:
    forget(reader)
    if (specimen := show(source, served)) is not None:
        _process.trails[id(reader)] = Trail(library, specimen, served)


def forget(reader: Any) -> None:
    """The reader may have the id of one that is gone."""
    _process.trails.pop(id(reader), None)


def of(reader: Any, served: bool | None = None) -> Trail | None:
    """`served` is for a call that hands out frames, which tells who decodes them by now."""
    trail = _process.trails.get(id(reader))
    if trail is None or trail.notes >= _MOST_NOTES:
        return None
    if served is not None:
        trail.served = served
    return trail
