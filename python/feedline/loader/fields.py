"""What a batch is to hold: the public descriptions of its fields."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import torch

from feedline import arguments
from feedline.loader import sampling
from feedline.loader.image import MAX_PIXELS
from feedline.loader.videos import MAX_VIDEO_PIXELS, STILLS_FPS

Transform = Callable[[Any], Any]


def _check(column: Any, pad: Any, pad_to: Any = None) -> None:
    if not isinstance(column, str) or not column:
        raise TypeError(f'column must be a name such as "jpg;png" or "caption", not {column!r}')
    if pad is not None and not isinstance(pad, int | float):
        raise TypeError(f"pad must be the number to pad with, not {pad!r}")
    if isinstance(pad, bool):
        raise TypeError("pad is the number to pad with, such as 0 or the tokenizer's pad id")
    if pad_to is not None:
        arguments.whole_number("pad_to", pad_to, 1, 2**31)
        if pad is None:
            raise ValueError("pad_to needs pad, the number to pad with")


@dataclass(frozen=True)
class Image:
    """An image, or each of the images in a column that holds several.

    Args:
        column: "jpg;png" takes the first of these that a sample has, and "*.jpg" all that match.
        transform: What you would apply to a PIL image. With None: RGB, uint8, CHW. A list of
            transforms gives a list of views from one decode.
        precision: "exact" equals Pillow and torchvision bit for bit, given the same random choices.
            "fast" may decode a JPEG at a reduced scale.
        exif: Turn the image upright by its EXIF orientation first.
        pad: Pad tensors of different shapes with this value, and add their shapes as NAME_lengths.
        max_pixels: A larger image is refused from its header.
    """

    column: str
    transform: Transform | Sequence[Transform | None] | None = None
    precision: Literal["exact", "fast"] = "exact"
    exif: bool = False
    _: KW_ONLY
    pad: float | None = None
    max_pixels: int = MAX_PIXELS

    def __post_init__(self) -> None:
        _check(self.column, self.pad)
        arguments.one_of("precision", self.precision, "exact", "fast")
        arguments.whole_number("max_pixels", self.max_pixels, 1, 2**62)
        if not self.views:
            raise ValueError("transform is an empty list: give one for each view")
        for transform in self.views:
            arguments.callable_or_none("transform", transform)

    @property
    def has_views(self) -> bool:
        return isinstance(self.transform, list | tuple)

    @property
    def views(self) -> list[Any]:
        return (
            list(self.transform) if isinstance(self.transform, list | tuple) else [self.transform]
        )


def _check_bound(name: str, bound: Any) -> None:
    if bound is None or (isinstance(bound, str) and bound):
        return
    if isinstance(bound, bool) or not isinstance(bound, numbers.Real):
        raise TypeError(f"{name} must be seconds, or the name of a column of them, not {bound!r}")
    if not 0 <= float(bound) < math.inf:
        raise ValueError(f"{name} must be a finite number of seconds, 0 or more, not {bound}")


@dataclass(frozen=True)
class Video:
    """Frames of a video, of a folder or list of images, or of one image.

    Args:
        column: As for `Image`.
        frames: `fl.Uniform`, `fl.Window`, `fl.Rate`, indices, or a callable that gets an
            `fl.VideoInfo` and gives indices. Lists of indices give several clips.
        transform: What you would apply to a clip, which is RGB, uint8 and TCHW. Its random choices
            serve the whole clip.
        precision: "exact" starts from the pixels of a full decode. "fast" may cut corners.
        start, end: Choose only from this range, in seconds from the first frame. A string names
            the column that holds the bound, as 75.5 or 0:01:15.5. An empty cell leaves it open.
        timestamps: Add when each frame is displayed, in seconds, as NAME_timestamps.
        pad: As for `Image`.
        max_pixels: A video with larger frames is refused.
        stills_fps: The frame rate of images, which have none of their own.
    """

    column: str
    frames: sampling.Frames
    transform: Transform | None = None
    precision: Literal["exact", "fast"] = "exact"
    _: KW_ONLY
    start: float | str | None = None
    end: float | str | None = None
    timestamps: bool = False
    pad: float | None = None
    max_pixels: int = MAX_VIDEO_PIXELS
    stills_fps: float = STILLS_FPS

    def __post_init__(self) -> None:
        _check(self.column, self.pad)
        sampling.native_sampler(self.frames)
        arguments.callable_or_none("transform", self.transform)
        arguments.one_of("precision", self.precision, "exact", "fast")
        arguments.whole_number("max_pixels", self.max_pixels, 1, 2**62)
        sampling.frame_rate("stills_fps", self.stills_fps)
        _check_bound("start", self.start)
        _check_bound("end", self.end)
        start_s, end_s = self.fixed_range_s
        if end_s is not None and end_s <= (start_s or 0):
            raise ValueError(f"end must be after the start, and {self.end} s is not")

    @property
    def fixed_range_s(self) -> tuple[float | None, ...]:
        """The start and the end, where they are numbers."""
        bounds = self.start, self.end
        return tuple(None if at is None or isinstance(at, str) else float(at) for at in bounds)


@dataclass(frozen=True)
class Text:
    """UTF-8 text, kept exactly.

    Args:
        column: As for `Image`.
        transform: Called with each text, such as a tokenizer. It may give a tensor, an array, a
            list of ids, or a mapping of those.
        pad: Pad to the batch's longest with this id, and add the lengths as NAME_lengths.
        pad_to: Pad to this length instead. A longer sample fails.
    """

    column: str
    transform: Transform | None = None
    _: KW_ONLY
    pad: float | None = None
    pad_to: int | None = None

    def __post_init__(self) -> None:
        _check(self.column, self.pad, self.pad_to)
        arguments.callable_or_none("transform", self.transform)
        if self.pad is not None and self.transform is None:
            raise ValueError("pad needs a transform that turns the text into tokens")


@dataclass(frozen=True)
class Value:
    """A number, JSON, a NumPy array, text or bytes: whichever the column holds.

    Args:
        column: As for `Image`.
        transform: Called with each value.
        dtype: Always give a tensor of this type. A sample that is no number or array fails.
        pad, pad_to: As for `Text`.
    """

    column: str
    transform: Transform | None = None
    _: KW_ONLY
    dtype: torch.dtype | None = None
    pad: float | None = None
    pad_to: int | None = None

    def __post_init__(self) -> None:
        _check(self.column, self.pad, self.pad_to)
        arguments.callable_or_none("transform", self.transform)
        if self.dtype is not None and not isinstance(self.dtype, torch.dtype):
            raise TypeError(f"dtype must be a torch.dtype or None, not {self.dtype!r}")


Media = Image | Video
Field = Image | Video | Text | Value
