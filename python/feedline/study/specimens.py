"""Describes the sample of videos that the hooks left, once the job has ended."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from feedline import _core
from feedline.hooks.specimens import PARTIAL, is_intact
from feedline.study.files import read_versioned, write_versioned

_MOST_S = 10


@dataclass(frozen=True)
class Specimen:
    container: str
    codec: str
    resolution: str
    frames: int
    start_s: float
    duration_s: float
    keyframe_interval: int
    keyframes: list[int]


@dataclass(frozen=True)
class Specimens:
    # By the hooks' names, which tell nothing of the paths.
    videos: dict[str, Specimen] = field(default_factory=dict)
    # Why the engine could describe none. Empty if it could.
    unavailable: str = ""


def _describe(path: str) -> Specimen:
    video = _core.open_video_file(path)
    traits, tick = video.traits, video.tick
    return Specimen(
        container=traits.description.container,
        codec=traits.description.codec,
        resolution="{}x{}".format(*traits.description.size),
        frames=traits.frames,
        start_s=video.end_ticks * tick.numerator / tick.denominator - traits.duration_s,
        duration_s=traits.duration_s,
        keyframe_interval=traits.keyframe_interval,
        keyframes=video.keyframes(),
    )


def describe(folder: str, into: Path) -> None:
    """On a thread of its own, so that storage which hangs cannot hold up the command's end."""
    try:
        # Names are digests, so those that are done in time are a fair sample.
        names = sorted(name for name in os.listdir(folder) if not name.endswith(PARTIAL))
    except OSError:  # There was no place, or the job has cleared it away.
        return
    videos: dict[str, Specimen] = {}
    unavailable: list[str] = []
    late = threading.Event()

    def work() -> None:
        for name in names:
            try:
                with contextlib.suppress(_core.BadData, _core.StorageError, _core.TooLarge):
                    if is_intact(path := os.path.join(folder, name)):
                        videos[name] = _describe(path)
            except _core.Unavailable as error:
                unavailable.append(str(error))
            if unavailable or late.is_set():
                return

    if names:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join(_MOST_S)
        late.set()
        found = Specimens(videos.copy(), "".join(unavailable))
        write_versioned(into, asdict(found))


@contextlib.contextmanager
def place() -> Iterator[str]:
    """Outside the run folder, which must never hold the user's data. Empty if there is none."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="feedline-", ignore_cleanup_errors=True)
    except OSError:
        yield ""
        return
    with folder as path:
        yield path


def _checked(video: Specimen) -> Specimen:
    counts = (video.frames - 1, video.keyframe_interval, *video.keyframes)
    if not (
        all(type(count) is int and 0 <= count < 2**62 for count in counts)
        and all(type(text) is str for text in (video.container, video.codec, video.resolution))
        and abs(video.start_s) + abs(video.duration_s) < 2**62
    ):
        raise TypeError("a value has the wrong type")
    return video


def read(path: Path) -> Specimens:
    content = read_versioned(path)
    videos = {name: _checked(Specimen(**each)) for name, each in content["videos"].items()}
    return Specimens(videos, str(content["unavailable"]))
