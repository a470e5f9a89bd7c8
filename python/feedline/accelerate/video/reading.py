"""The engine's side of one reader, and how that reader is counted."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from feedline.accelerate.video.agreement import Rules
from feedline.accelerate.video.referee import Facts, Referee
from feedline.accelerate.video.stored import Stored

Result = TypeVar("Result")


class Reading:
    """Raises HandOver wherever the engine could differ from the library."""

    def __init__(
        self, referee: Referee, rules: Rules, stored: Stored, size: tuple[int, int] = (0, 0)
    ) -> None:
        """A side of `size` that is not positive stays as it is in the file."""
        self.referee = referee
        self.stored = stored
        self.video = stored.open()
        self.description = self.video.description
        self.frames = self.video.frames
        # The engine takes one thread at a time, and so does a reader's position.
        self.lock = threading.RLock()
        width, height = self.description.size
        self._size = (size[0] if size[0] > 0 else width, size[1] if size[1] > 0 else height)
        self._rules = rules
        self._has_read = False
        self._kind = rules.admit(self.description, self._size)

    def check_opening(self, ours: Facts, ask: Callable[[], Facts]) -> None:
        kind = (self._rules, self._kind.container, self._kind.codec, self._kind.turn)
        if self.referee.schedule.is_due(kind):
            self.referee.check(self._rules.library, kind, ours, ask)

    def read(
        self,
        frames: Sequence[int],
        wrap: Callable[[Any], Result],
        by_library: Callable[[], Result],
        facts: Callable[[Result], Facts],
    ) -> Result:
        """`wrap` makes the library's kind of result from a DLPack capsule of NHWC."""
        before = self.video.decoded_frames
        result = wrap(self._decode(frames))
        # One frame says little of a batch, and is often the first.
        kind = (self._rules, self._kind, len(frames) == 1)
        if self.referee.schedule.is_due(kind, self.video.decoded_frames - before):
            library = self._rules.library
            self.referee.check(library, kind, facts(result), lambda: facts(by_library()))
        if not self._has_read:
            self._has_read = True
            self.referee.ledger.add("native_video")
        return result

    def _decode(self, frames: Sequence[int]) -> Any:
        # Most readers give one clip and are dropped. Any other is likely to go on.
        more_follow = self._has_read or len(frames) == 1
        while True:
            plain = self._kind.plain
            imitation = self._rules.imitation(self._kind, self._size)
            # Elsewhere `fast` would drop swscale's filter, and could exceed the tolerance.
            fast = self.referee.fast and plain
            capsule = self.video.read(frames, True, imitation, fast, more_follow)
            # Some of what a file is like shows only in its packets and frames.
            self._kind = self._rules.admit(self.video.description, self._size)
            if self._kind.plain == plain:
                return capsule

    def count_hand_over(self, reason: str) -> None:
        (self.referee.count_call if self._has_read else self.referee.count_video)(reason)
