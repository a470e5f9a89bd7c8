"""What is done to one image field: a decode, and a transform for each view."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from PIL import Image

from feedline import _core, arguments
from feedline.errors import DecodeError
from feedline.loader import pillow_bridge, pillow_match
from feedline.loader.recipes.compiler import CompiledView, Line, compile_view
from feedline.loader.recipes.sample import SampleImage
from feedline.loader.recipes.stages import NativeStage, NativeView
from feedline.loader.seeded import seeded

__all__ = ["ImageProgram", "Line", "finish_view"]

# What a first stage gave, and the steps of that stage if the engine declined them.
_Start = tuple[Any, Callable[[Any], Any] | None]
# Renders the image as it is.
_WHOLE = NativeStage(_core.View(0, [], None, 1, b"", b"", []), None, lambda image: image)


class ImageProgram:
    """Settings are read once, here. Thread-safe.

    Attributes:
        native: Set if every view is wholly native. Where it declines an image, `run` makes it.
        dtypes: For each view, the type of its values, unless Python has the last word.
    """

    def __init__(
        self,
        transforms: Sequence[Callable[[Any], Any] | None],
        precision: str,
        exif: bool,
        max_pixels: int,
        name_of_field: str,
    ) -> None:
        arguments.one_of("precision", precision, "exact", "fast")
        if max_pixels < 1:
            raise ValueError(f"max_pixels must be 1 or more, not {max_pixels}")
        if not transforms:
            raise ValueError(f"the field {name_of_field!r} needs one transform or more")
        self._fast = precision == "fast"
        self._upright = bool(exif)
        self._max_pixels = int(min(max_pixels, pillow_bridge.NO_LIMIT))
        self._field = name_of_field
        self._views = [compile_view(transform, self._fast) for transform in transforms]

        self.dtypes: list[torch.dtype | None] = [_dtype_of(view) for view in self._views]
        self.native: _core.ImageRecipe | None = None
        if all(view.wholly_native for view in self._views) and pillow_match.decodes_jpeg_alike():
            views = [view.first.view for view in self._views]
            self.native = _core.compile_recipe(views, *self.decoding)

    @property
    def decoding(self) -> tuple[bool, bool, int]:
        """As a native recipe takes it."""
        return self._fast, self._upright, self._max_pixels

    def native_views(self) -> list[NativeView]:
        """For each view. None has an ending unless all have."""
        return [
            NativeView(view.first.view, view.first.ending if self.native else None, view.steps)
            for view in self._views
        ]

    def explain(self) -> list[list[Line]]:
        """For each view, what runs natively and what runs as Python."""
        reason = "the installed Pillow decodes JPEG differently from Feedline"
        decode = [] if pillow_match.decodes_jpeg_alike() else [Line("decode", False, reason)]
        return [decode + view.lines for view in self._views]

    def varies(self, view: int) -> bool:
        """Whether the view is meant to have another shape for each image."""
        return self._views[view].varies

    def shape(self, view: int, width: int, height: int) -> tuple[int, ...] | None:
        """For an image of this size. None if the shape is drawn, or Python's."""
        compiled = self._views[view]
        if not compiled.wholly_native:
            return None
        shape = compiled.first.view.shape(_core.Size(width, height))
        return None if shape is None else tuple(shape)

    def tokens(self, view: int, width: int, height: int) -> int | None:
        """None without a PatchBudget or Tiles, or if the size that reaches it is not known."""
        compiled = self._views[view]
        if compiled.budget is None or compiled.before_budget is None:
            return None
        size = compiled.before_budget.outline(_core.Size(width, height), 3)[0]
        return None if size is None else compiled.budget.tokens(size)

    def tokens_in(self, view: int, shape: Sequence[int]) -> int:
        """Of a result of this shape. Zero without a PatchBudget or Tiles."""
        budget = self._views[view].budget
        return 0 if budget is None else budget.tokens_in(shape)

    def size_of(self, encoded: bytes, origin: str) -> tuple[int, int]:
        """The width and the height that the transforms see, without a decode."""
        file = SampleImage(encoded, origin, self._max_pixels)
        width, height = file.stored_size()
        return (height, width) if self._upright and file.orientation() > 4 else (width, height)

    def choices(
        self, view: int, width: int, height: int, key: int
    ) -> list[tuple[str, list[float]]]:
        """What the steps before any Python step draw for `key`, as calls and their arguments."""
        return self._views[view].first.view.choices(_core.Plan(width, height, 3), key)

    def run(self, encoded: bytes, origin: str, keys: Sequence[int]) -> list[Any]:
        """Each view's result, for any image. Native steps draw what they draw in `native`.

        Raises:
            feedline.DecodeError: The content is no image, or a native step cannot work on it.
        """
        try:
            starts = self._start(SampleImage(encoded, origin, self._max_pixels), keys)
            return [
                finish_view(view, start, key)
                for view, start, key in zip(self._views, starts, keys, strict=True)
            ]
        except _core.BadData as error:
            raise DecodeError(
                f"Cannot transform {origin} for the field {self._field!r}: {error}."
            ) from None

    def _start(self, file: SampleImage, keys: Sequence[int]) -> list[_Start]:
        source = file.open_natively()
        # A Python step may read `info`, and other formats keep some of it behind the pixels.
        shows_info = any(view.first.ending is None for view in self._views)
        if source is not None and (isinstance(source, _core.JpegSource) or not shows_info):
            orientation = file.orientation() if self._upright else 1
            info = file.info(turned=orientation != 1) if shows_info else {}
            stored = source.plan()
            plan = _core.upright_rgb(_core.Size(*stored.size), stored.channels, orientation)
            try:
                starts = self._first_stages(source, plan, keys, info)
            except _core.Declined:
                pass
            else:
                if not shows_info:  # Else the profiler has seen Pillow open it.
                    _core.mark(_core.Kind.DECODE, value=_core.pack_size(*stored.size))
                return starts
        image = file.decode_with_pillow(self._upright)
        source = pillow_bridge.snapshot(image)
        return self._first_stages(source, source.plan(), keys, image.info)

    def _first_stages(
        self, source: _core.Source, plan: _core.Plan, keys: Sequence[int], info: dict[Any, Any]
    ) -> list[_Start]:
        stages, drawings = [], []
        for view, key in zip(self._views, keys, strict=True):
            drawing = _draw(view.first, plan, key)
            stages.append(view.first if drawing else _WHOLE)
            drawings.append(drawing or _WHOLE.view.draw(plan, key))
        source = _core.decode_for(source, drawings, self._fast) or source
        return [
            (
                stage.render(source, drawing, self._fast, info),
                view.first.as_python if stage is _WHOLE else None,
            )
            for view, stage, drawing in zip(self._views, stages, drawings, strict=True)
        ]


def _dtype_of(view: CompiledView) -> torch.dtype | None:
    last = view.rest[-1] if view.rest else view.first
    if isinstance(last, NativeStage) and last.ending is not None and not last.hands_on:
        return last.ending.dtype
    return None


def _draw(stage: NativeStage, plan: _core.Plan, key: int) -> _core.Drawing | None:
    try:
        drawing = stage.view.draw(plan, key)
    except _core.Declined:
        return None
    known = stage.ending is None or drawing.plan.channels in stage.ending.conversions
    return drawing if known else None


def _resume(stage: NativeStage, value: Any, key: int) -> Any:
    """Takes what a Python step has made back into the engine, if it is an image that fits there."""
    if isinstance(value, Image.Image) and value.mode in pillow_bridge.CHANNELS and min(value.size):
        source = pillow_bridge.snapshot(value)
        if drawing := _draw(stage, source.plan(), key):
            return stage.render(source, drawing, False, value.info)
    return stage.as_python(value)


def finish_view(view: CompiledView, start: _Start, key: int) -> Any:
    value, declined = start
    if declined is None and not view.rest:
        return value
    # One block for all steps, so that no two of them draw the same numbers.
    with seeded(key):
        if declined is not None:
            value = declined(value)
        for stage in view.rest:
            value = _resume(stage, value, key) if isinstance(stage, NativeStage) else stage(value)
    return value
