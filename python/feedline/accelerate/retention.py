"""Keeps laziness from costing memory or time when a script holds on to its images.

A cached thumbnail must not pin its large source, nor be made anew in every epoch and every worker.
"""

import contextlib
import os
import weakref
from collections import deque
from collections.abc import Callable

from PIL import Image

from feedline import _core
from feedline.accelerate.renderer import Origin
from feedline.accelerate.stand_in import pending_of

# A smaller or augmented image that outlives the use of this many other sources is being kept.
_RECENT = 8


def _decode_whole(origin: Origin) -> None:
    if isinstance(origin.source, _core.JpegSource):
        with contextlib.suppress(_core.Declined):
            origin.source = origin.source.decoded()


class Retention:
    def __init__(self, settle: Callable[[Image.Image], None]) -> None:
        self._settle = settle
        self._recent: deque[weakref.ref[Origin]] = deque()
        self._alive: weakref.WeakSet[Origin] = weakref.WeakSet()
        os.register_at_fork(before=self._before_fork)

    def add(self, origin: Origin) -> None:
        self._alive.add(origin)

    def note(self, origin: Origin, image: Image.Image) -> None:
        """`image` is a new stand-in, cut from `origin`."""
        width, height = origin.source.plan().size
        pending = pending_of(image)
        if image.width * image.height >= width * height and not (pending and pending.costly):
            return
        if len(origin.derived) % 64 == 63:
            origin.derived = [each for each in origin.derived if each() is not None]
        origin.derived.append(weakref.ref(image))
        if (reference := weakref.ref(origin)) in tuple(self._recent):
            return
        self._recent.append(reference)
        if len(self._recent) > _RECENT and (oldest := self._recent.popleft()()) is not None:
            self._settle_derived(oldest)

    def _settle_derived(self, origin: Origin) -> None:
        references, origin.derived = origin.derived, []
        for reference in references:
            if (image := reference()) is not None:
                self._settle(image)

    def _before_fork(self) -> None:
        """Pillow would have decoded these once, for all workers to share."""
        # Another thread may be adding to the set.
        with contextlib.suppress(RuntimeError):
            self._visit_alive(self._settle_derived)
            # What only the smaller images kept alive is gone by now, and is not decoded.
            self._visit_alive(_decode_whole)

    def _visit_alive(self, visit: Callable[[Origin], None]) -> None:
        for reference in [weakref.ref(origin) for origin in self._alive]:
            if (origin := reference()) is not None:
                visit(origin)
