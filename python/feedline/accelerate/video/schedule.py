"""When a video call is checked. A node's processes share that, since workers may not live long."""

import sys
from collections.abc import Hashable
from pathlib import Path

from feedline import _core
from feedline.hooks.notice import stepping_aside

# Calls of a kind are checked until one has passed, and then one for so many decoded frames. A check
# seeks afresh, so one in so many calls would slow a loop over frames.
CHECKED_EVERY_FRAMES = 16384
# The shared count of frames goes in steps of this.
_STEP_FRAMES = 16


def _label(kind: Hashable) -> str:
    """Another environment has other libraries."""
    return ascii((kind, sys.prefix))


class Schedule:
    """Without a folder, or room in it, each process keeps to its own."""

    def __init__(self, folder: str) -> None:
        self._passed: set[Hashable] = set()
        self._frames = self._steps = 0
        self._shared: _core.Tally | None = None
        if folder:
            with stepping_aside("sharing the self-checks of videos"):
                self._shared = _core.Tally(Path(folder, "checks.tally"))

    def is_due(self, kind: Hashable, decoded_frames: int = 0) -> bool:
        """`kind` has to have the same `repr` in every process."""
        steps, self._frames = divmod(self._frames + decoded_frames, _STEP_FRAMES)
        counts = [self._step() for _ in range(steps)]
        if any(count * _STEP_FRAMES % CHECKED_EVERY_FRAMES == 0 for count in counts):
            return True
        if kind not in self._passed and self._shared and self._shared.count(_label(kind)):
            self._passed.add(kind)
        return kind not in self._passed

    def _step(self) -> int:
        self._steps += 1
        if self._shared and self._shared.add("steps"):
            return self._shared.count("steps")
        return self._steps

    def note_pass(self, kind: Hashable) -> None:
        self._passed.add(kind)
        if self._shared:
            self._shared.add(_label(kind))
