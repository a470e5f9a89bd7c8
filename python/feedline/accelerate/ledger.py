"""Counts, over all of a job's processes, which path each image or video took and why."""

import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Literal, get_args

from feedline import _core
from feedline.hooks.notice import stepping_aside

# decode: Pillow decoded the file. operation: Pillow took the engine's pixels for a call that the
# engine lacks. switched_off: a self-check failed.
# video, video_call and video_switched_off: the same for decord or torchcodec and a reader.
Switch = Literal["switched_off", "video_switched_off"]
FallbackKind = Literal["decode", "operation", "video", "video_call", Switch]
Total = Literal["native", "self_check", "native_video", "video_self_check"]

# Modules whose frames lie between a script's call and a stand-in for a video reader.
_BETWEEN = ("decord.", "torchcodec.", "torch._ops", "contextlib")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@dataclass(frozen=True)
class Fallback:
    kind: str
    site: str
    reason: str
    count: int


@dataclass(frozen=True)
class Account:
    native_images: int
    pillow_images: int
    self_checks: int
    native_videos: int
    library_videos: int
    video_self_checks: int
    fallbacks: tuple[Fallback, ...]

    @property
    def native_fraction(self) -> float | None:
        """Of the images and videos together."""
        native = self.native_images + self.native_videos
        in_all = native + self.pillow_images + self.library_videos
        return native / in_all if in_all else None


def call_site() -> tuple[str, str]:
    """The innermost line outside Feedline and the libraries, and the Pillow function it called."""
    frame: FrameType | None = sys._getframe(1)
    function = "im"
    while frame is not None:
        module, path = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
        ours = module.startswith("feedline.") and path.startswith(_PACKAGE)
        if module.startswith("PIL."):
            function = frame.f_code.co_name
        elif not ours and not module.startswith(_BETWEEN):
            return f"{path.rpartition('-packages/')[2][-200:]}:{frame.f_lineno}", function
        frame = frame.f_back
    return "unknown", function


class Ledger:
    """Counts nothing if its files cannot be made. Totals are kept apart, so they always fit."""

    def __init__(self, folder: str | Path) -> None:
        self._totals: _core.Tally | None = None
        self._sites: _core.Tally | None = None
        if not folder:
            return
        with stepping_aside("counting what is accelerated"):
            self._totals = _core.Tally(Path(folder, "totals.tally"))
            self._sites = _core.Tally(Path(folder, "sites.tally"))

    def add(self, total: Total) -> None:
        if self._totals is not None:
            self._totals.add(total)

    def add_fallback(self, kind: FallbackKind, site: str, reason: str) -> None:
        if self._totals is None or self._sites is None:
            return
        self._totals.add(kind)
        label = "\t".join(part.replace("\t", " ") for part in (kind, site, reason))
        self._sites.add(label.encode(errors="backslashreplace").decode())

    def switched_off(self, switch: Switch = "switched_off") -> bool:
        return self._totals is not None and self._totals.count(switch) > 0


def read_account(*folders: Path) -> Account | None:
    """Takes a folder for each node. None if no process of the job installed the stand-ins."""
    if not (used := [folder for folder in folders if (folder / "sites.tally").is_file()]):
        return None
    totals: Counter[str] = Counter()
    sites: Counter[str] = Counter()
    for folder in used:
        totals.update(_core.Tally(folder / "totals.tally").counts())
        sites.update(_core.Tally(folder / "sites.tally").counts())
    fallbacks = []
    for label, count in sites.items():
        kind, site, reason = [*label.split("\t", 2), "", ""][:3]
        fallbacks.append(Fallback(kind, site, reason, count))
    for kind in get_args(FallbackKind):
        unlisted = totals.get(kind, 0) - sum(f.count for f in fallbacks if f.kind == kind)
        if unlisted > 0:
            fallbacks.append(Fallback(kind, "other places", "too many to list", unlisted))
    fallbacks.sort(key=lambda fallback: (-fallback.count, fallback.site))
    return Account(
        native_images=totals["native"],
        pillow_images=totals["decode"],
        self_checks=totals["self_check"],
        native_videos=totals["native_video"],
        library_videos=totals["video"],
        video_self_checks=totals["video_self_check"],
        fallbacks=(*fallbacks,),
    )
