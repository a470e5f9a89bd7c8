"""What is done to one video field: the choice of frames, one read, and each clip's transform."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from feedline import _core
from feedline.errors import DecodeError, Error
from feedline.loader import collation, sampling, videos
from feedline.loader.fields import Video
from feedline.loader.recipes.clip import compile_clip
from feedline.loader.recipes.shapes import Tiles
from feedline.loader.recipes.stages import NativeView, tensor_of

T = TypeVar("T")
# Gives the finished clips of an open video, for their frames and drawings, or else None.
DecodeElsewhere = Callable[
    [_core.VideoInput, _core.Video, Sequence[Sequence[int]], Sequence[_core.Drawing]],
    torch.Tensor | None,
]


def _try_header(video: _core.Video, last: int | None = None) -> None:
    """Raises `_core.Revised` if the first frame or the last shows that the header is wrong."""
    video.read([0, video.frames - 1 if last is None else last])


def _keys_of(choice: sampling.Choice, key: int) -> list[int]:
    if not choice.several:
        return [key]
    return [_core.item_key(key, clip) for clip in range(len(choice.clips))]


class VideoProgram:
    """Settings are read once, here. Thread-safe.

    Attributes:
        native: Set if all is native. Where it declines a video, `run` makes it.
        lines: The steps of the transform.
        dtypes: Of the clips, unless Python has the last word, and of the timestamps.
    """

    def __init__(self, spec: Video, name_of_field: str) -> None:
        self._spec, self._field = spec, name_of_field
        self._fast = spec.precision == "fast"
        self._clip = compile_clip(spec.transform, self._fast)
        self._opener = videos.Opener(spec.max_pixels, spec.stills_fps)
        self._sampler = sampling.native_sampler(spec.frames)

        self.lines = self._clip.lines
        self.dtypes = [self._clip.dtype if self._clip.wholly_native else None, torch.float64]
        self.native = self.recipe(self._clip.view) if self._clip.wholly_native else None

    def recipe(self, view: _core.View, defers: bool = False) -> _core.VideoRecipe | None:
        """None if Python chooses the frames."""
        if self._sampler is None:
            return None
        return _core.VideoRecipe(*self._sampler, view, self._fast, self._opener.opening, defers)

    def native_views(self) -> list[NativeView]:
        clip = self._clip
        return [NativeView(clip.view, clip.ending if self.native else None, clip.steps)]

    @property
    def has_fixed_length(self) -> bool:
        return self._sampler is not None and self._sampler[0].clip_length is not None

    def varies(self, output: int) -> bool:
        """Whether the output is meant to have another shape for each video."""
        of_any_length = self._sampler is not None and not self.has_fixed_length
        return of_any_length or (output == 0 and self._clip.varies)

    def shape(self, output: int, width: int, height: int) -> tuple[int, ...] | None:
        """Of one frame of this size. None if the shape is drawn, or Python's."""
        if not self._clip.wholly_native:
            return None
        shape = self._clip.view.shape(_core.Size(width, height))
        return None if shape is None else tuple(shape)

    def tokens(self, output: int, width: int, height: int) -> int | None:
        """Of one frame. None without a budget, or if the size that reaches it is not known."""
        budget, before = self._clip.budget, self._clip.before_budget
        size = None if before is None else before.outline(_core.Size(width, height), 3)[0]
        return None if budget is None or size is None else budget.tokens(size)

    def tokens_in(self, output: int, shape: Sequence[int]) -> int:
        """Of all frames of a result. Zero without a budget, or if Python has shaped the result."""
        budget = self._clip.budget
        if budget is None or not self._clip.wholly_native:
            return 0
        axes = len(shape) - (4 if isinstance(budget, Tiles) else 3)
        return math.prod(shape[:axes]) * budget.tokens_in(shape[axes:])

    def outline(self, given: _core.VideoInput) -> tuple[tuple[int, ...], tuple[int, int]]:
        """The sample's axes ahead of a frame's, and the size of the video's frames."""

        def probe(video: _core.Video) -> tuple[tuple[int, ...], tuple[int, int]]:
            choice = self._choose(video, given, 0)
            _try_header(video, 0 if self.has_fixed_length else max(map(max, choice.clips)))
            clips = (len(choice.clips),) if choice.several else ()
            return (*clips, len(choice.clips[0])), video.description.size

        return self._settled(given, probe)

    def run(self, given: _core.VideoInput, key: int) -> tuple[Any, torch.Tensor]:
        """The clips and their timestamps, for any video. It draws what `native` draws."""
        choice, clips = self._settled(given, lambda video: self._read(video, given, key))
        made = [finish() for finish in clips]
        times_s = torch.tensor(choice.times_s, dtype=torch.float64)
        if not choice.several:
            return made[0], times_s[0]
        stacked = collation.stack_if_alike(made)
        return collation.Several(stacked) if isinstance(stacked, list) else stacked, times_s

    def run_elsewhere(
        self, given: _core.VideoInput, key: int, decode: DecodeElsewhere
    ) -> tuple[torch.Tensor, torch.Tensor] | None:
        """As `run`, with another decoder. None leaves the video, and any error in it, to `run`."""

        def work(video: _core.Video) -> tuple[torch.Tensor, torch.Tensor] | None:
            choice = self._choose(video, given, key)
            plan = _core.Plan(*video.description.size, 3)
            try:
                drawings = [self._clip.view.draw(plan, each) for each in _keys_of(choice, key)]
            except (_core.Declined, _core.BadData):
                return None
            if (clips := decode(given, video, choice.clips, drawings)) is None:
                return None
            times_s = torch.tensor(choice.times_s, dtype=torch.float64)
            return (clips, times_s) if choice.several else (clips[0], times_s[0])

        return self._settled(given, work)

    def _settled(self, given: _core.VideoInput, work: Callable[[_core.Video], T]) -> T:
        with videos.named_errors(given.name):
            video = self._opener.open(given)
            while True:
                with contextlib.suppress(_core.Revised):
                    return work(video)

    def _choose(self, video: _core.Video, given: _core.VideoInput, key: int) -> sampling.Choice:
        within = given.range
        try:
            return sampling.choose(self._spec.frames, video, key, within.start_s, within.end_s)
        except _core.BadData:
            _try_header(video)
            raise
        except (Error, MemoryError):
            raise
        except Exception as error:
            cause = f"raised {type(error).__name__}: {error}"
            raise Error(f'choosing the frames of field "{self._field}" {cause}') from error

    def _read(
        self, video: _core.Video, given: _core.VideoInput, key: int
    ) -> tuple[sampling.Choice, list[Callable[[], Any]]]:
        """With Python's steps for each clip, which so run once and with the decoder let go."""
        choice = self._choose(video, given, key)
        count, length = len(choice.clips), len(choice.clips[0])
        keys = _keys_of(choice, key)
        view, plan = self._clip.view, _core.Plan(*video.description.size, 3)
        try:
            drawings = [view.draw(plan, own_key) for own_key in keys]
        except _core.Declined:
            capsule = video.read([frame for clip in choice.clips for frame in clip])
            clips = tensor_of(capsule, torch.uint8, [count, length, 3, *plan.size[::-1]]).unbind()
            finish = self._clip.in_python
        except _core.BadData as error:
            _try_header(video)
            raise DecodeError(
                f"Cannot transform {given.name} for the field {self._field!r}: {error}."
            ) from None
        else:
            drawn = [(clip, view, each) for clip, each in zip(choice.clips, drawings, strict=True)]
            capsule, _ = _core.render_clips(video, drawn, self._fast)
            shapes = [(length, *drawing.shape) for drawing in drawings]
            parts = tensor_of(capsule, self._clip.dtype, [-1]).split(list(map(math.prod, shapes)))
            clips = tuple(part.view(shape) for part, shape in zip(parts, shapes, strict=True))
            finish = self._clip.finish
        return choice, [functools.partial(finish, *pair) for pair in zip(clips, keys, strict=True)]
