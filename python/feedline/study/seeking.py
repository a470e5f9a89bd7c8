"""Works out how many frames a library decodes for a call, by that library's rule for seeking."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from feedline.study.specimens import Specimen

# OpenCV always seeks, and aims so many frames before the one that is wanted.
_OPENCV_MARGIN = 16
# The engine counts the frames of a call that it has served.
_FLAT_PRICES = {"grab": (1, 0), "retrieve": (0, 1), "served": (0, 0)}


def _keyframe_for(frame: int, keyframes: Sequence[int]) -> int:
    place = bisect_right(keyframes, frame)
    return keyframes[place - 1] if place else 0


def _frames_before(library: str, last: int, frame: int, keyframes: Sequence[int]) -> int:
    """Those that are decoded on the way to `frame`."""
    if library == "opencv":
        return frame - _keyframe_for(frame - _OPENCV_MARGIN, keyframes)
    # decord and torchcodec go on from where they are, unless that is behind the frame's keyframe.
    keyframe = _keyframe_for(frame, keyframes)
    return frame - (last + 1 if keyframe <= last < frame else keyframe)


def frames_passed(library: str, last: int, wanted: Sequence[int], keyframes: Sequence[int]) -> int:
    """Those that are decoded only to reach the wanted ones. A fresh reader's `last` is -1."""
    steps = pairwise([last, *wanted])
    return sum(_frames_before(library, before, frame, keyframes) for before, frame in steps)


def _number(frame: float, video: Specimen) -> int:
    """A time is placed by the mean rate."""
    if isinstance(frame, int):
        return min(frame, video.frames)
    share = (frame - video.start_s) / video.duration_s if video.duration_s > 0 else 0
    return min(max(round(share * video.frames), 0), video.frames - 1)


def price(library: str, call: str, frames: Sequence[float], video: Specimen) -> tuple[int, int]:
    """The frames decoded and the frames used, for a note of `hooks/trails.py`."""
    if call in _FLAT_PRICES:
        return _FLAT_PRICES[call]
    last, *wanted = (_number(frame, video) for frame in frames)
    wanted = list(dict.fromkeys(wanted))
    used = len(wanted) if call == "read" else 0
    return frames_passed(library, last, wanted, video.keyframes) + used, used
