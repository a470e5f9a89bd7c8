"""Where decord's reader would be, for as long as that is certain."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from feedline.accelerate.video.stored import HandOver

_HELD = "the reader went to a keyframe, and left without reading it"


@dataclass(frozen=True)
class Position:
    # The frame that `next` gives.
    frame: int = 0
    # Whether that is a keyframe to which `seek_accurate` jumped. decord has then decoded it, and
    # gives it in place of the right frame after `seek`, or after a move to the frame behind it.
    held: bool = False

    def after_seek(self, frame: int) -> "Position":
        if self.held:
            raise HandOver(_HELD)
        if frame not in (0, self.frame):
            raise HandOver("decord's `seek` is inexact, except to frame 0")
        return Position(frame)

    def after_accurate_seek(self, frame: int, keyframes: Container[int]) -> "Position":
        if self.held and frame == self.frame + 1:
            raise HandOver(_HELD)
        return self if frame == self.frame else Position(frame, held=frame in keyframes)

    def after_batch(self, frames: Sequence[int]) -> "Position":
        """A repeated frame is copied, and not decoded again."""
        self.after_accurate_seek(frames[0], ())
        return Position(list(dict.fromkeys(frames))[-1] + 1)
