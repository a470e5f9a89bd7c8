"""A field's two halves: the native one, and what is left for Python to do to each sample."""

import abc
import copy
import io
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader import collation
from feedline.loader.devices import clips
from feedline.loader.devices.links import Link
from feedline.loader.devices.unfinished import OnDevice
from feedline.loader.fields import Image, Text, Value, Video
from feedline.loader.placement import Placed, least_of, limit_of
from feedline.loader.recipes.program import ImageProgram
from feedline.loader.recipes.stages import NativeView
from feedline.loader.seeded import seeded
from feedline.loader.tokenizers import Guard
from feedline.loader.video_program import VideoProgram


def _tag(name: str) -> int:
    return _core.digest(name.encode(errors="surrogatepass"))


class Maker(abc.ABC):
    """Makes one or more outputs from one or more columns. Thread-safe."""

    def __init__(
        self, columns: Sequence[_core.Column], field: _core.Field, names: Sequence[str]
    ) -> None:
        self.names = list(names)
        self.field = field
        self.bound = _core.BoundField(columns, field, [_tag(name) for name in names])

    @abc.abstractmethod
    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        """A value for each output, where the native half has left the sample to Python."""

    @abc.abstractmethod
    def convert(self, output: int, made: Any) -> Any:
        """What the native half has made, as a Python value."""

    def on(self, link: Link) -> "Maker":
        """The maker for a pass whose batches go to that device."""
        return self


class MediaMaker(Maker):
    """Its native half makes tensors, or with a placement the start of them."""

    program: ImageProgram | VideoProgram
    placement: Placed
    # Of what the native half makes.
    dtypes: list[torch.dtype | None]
    # For each view that a device finishes, its ending's tables.
    tables: list[dict[int, torch.Tensor]]
    # The native half where the CPU does everything.
    plain_field: _core.Field

    def _choose(self, most: Placed, views: list[NativeView], limits: list[Placed]) -> None:
        limits = [*limits, *(limit_of(view.steps, view.ending) for view in views)]
        self.placement = least_of(most, limits)
        endings = [view.ending for view in views if view.ending is not None]
        has_work = self.placement.placement != "cpu"
        if self.placement.placement == "normalize":
            has_work = not all(ending.keeps_samples for ending in endings)
        self.tables = [
            {count: table.as_subclass(torch.Tensor).view(count, 256) for count, table in each}
            for each in (ending.tables.items() for ending in endings if has_work)
        ]
        self.dtypes = list(self.program.dtypes)
        self.dtypes[: len(self.tables)] = [torch.uint8] * len(self.tables)

    def convert(self, output: int, made: Any) -> Any:
        if isinstance(made, list):
            return collation.Several(self.convert(output, item) for item in made)
        return self.typed(output, made.capsule)

    def typed(self, output: int, capsule: object) -> torch.Tensor:
        dtype = self.dtypes[output]
        assert dtype is not None
        return torch.from_dlpack(capsule).view(dtype)  # type: ignore[attr-defined]


class ImageMaker(MediaMaker):
    """All the views of one column, which so share a decode."""

    program: ImageProgram

    def __init__(
        self,
        spec: Image,
        transforms: Sequence[Any],
        names: Sequence[str],
        placed: bool,
        most: Placed,
    ) -> None:
        self.program = ImageProgram(
            transforms, spec.precision, spec.exif, spec.max_pixels, names[0]
        )
        views = self.program.native_views()
        self._choose(most, views, [])
        field = self.plain_field = _core.image_field(self.program.native, len(views), placed)
        if self.tables:
            unconverted = [each.view.unconverted() for each in views]
            decoding = self.program.decoding
            if self.placement.placement == "normalize":
                recipe = _core.compile_recipe(unconverted, *decoding)
                field = _core.image_field(recipe, len(views), placed)
            else:
                hands_on_files = self.placement.placement == "decode"
                field = _core.region_field(unconverted, *decoding, hands_on_files)
        super().__init__([_core.Column(spec.column, media=True)], field, names)

    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        if not isinstance(given, list):
            return self.program.run(given.data, given.origin, keys)
        each = [
            self.program.run(blob.data, blob.origin, [_core.item_key(key, item) for key in keys])
            for item, blob in enumerate(given)
        ]
        return [collation.Several(views[view] for views in each) for view in range(len(keys))]


def video_source(spec: Video) -> tuple[list[_core.Column], _core.VideoBounds]:
    """The columns that the field reads, and where its time range comes from."""
    bounds = spec.start, spec.end
    columns = [_core.Column(spec.column, media=True, video=True)]
    columns += [_core.Column(at, seconds=True) for at in bounds if isinstance(at, str)]
    in_column = (isinstance(at, str) for at in bounds)
    return columns, _core.VideoBounds(_core.TimeRange(*spec.fixed_range_s), *in_column)


class VideoMaker(MediaMaker):
    """The clips, and perhaps their timestamps."""

    program: VideoProgram

    def __init__(self, spec: Video, name: str, placed: bool, most: Placed) -> None:
        self.program = VideoProgram(spec, name)
        columns, bounds = video_source(spec)
        (native,) = self.program.native_views()
        reason = most.placement == "decode" and clips.why_no_decoder()
        self._choose(most, [native], [Placed("transform", reason)] if reason else [])
        self._decoder: clips.ClipDecoder | None = None

        def field_of(recipe: _core.VideoRecipe | None) -> _core.Field:
            return _core.video_field(recipe, bounds, bool(spec.timestamps), placed)

        field = self.plain_field = field_of(self.program.native)
        if self.placement.placement == "decode":
            field = field_of(None)
        elif self.tables:
            defers = self.placement.placement == "transform"
            field = field_of(self.program.recipe(native.view.unconverted(), defers))
        names = [name, f"{name}_timestamps"] if spec.timestamps else [name]
        super().__init__(columns, field, names)

    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        made = self._decoder and self.program.run_elsewhere(given, keys[0], self._decoder.decode)
        outputs = (OnDevice(made[0]), made[1]) if made else self.program.run(given, keys[0])
        return list(outputs)[: len(keys)]

    def on(self, link: Link) -> Maker:
        if self.placement.placement != "decode":
            return self
        maker = copy.copy(self)
        maker._decoder = clips.ClipDecoder(link, self.tables[0][3])
        return maker


def _decoded(stored: Any) -> Any:
    if isinstance(stored, _core.Json):
        try:
            return json.loads(stored.text)
        except (ValueError, RecursionError) as error:
            raise DecodeError(f"its JSON is malformed ({error}). Repair or remove it") from None
    if isinstance(stored, _core.Blob):
        if not stored.data.startswith(b"\x93NUMPY"):
            return stored.data
        try:
            return np.load(io.BytesIO(stored.data), allow_pickle=False)
        except Exception as error:
            raise DecodeError(f"{stored.origin} is no plain NumPy array ({error})") from None
    return [_decoded(item) for item in stored] if isinstance(stored, list) else stored


def _without_batch_axis(tokens: Any) -> Any:
    """Tokenizers give a batch of one for one text."""
    if isinstance(tokens, Mapping):
        return {key: _without_batch_axis(each) for key, each in tokens.items()}
    is_array = isinstance(tokens, torch.Tensor | np.ndarray)
    return tokens[0] if is_array and tokens.ndim == 2 and len(tokens) == 1 else tokens


class DataMaker(Maker):
    def __init__(
        self, spec: Text | Value, name: str, last_step: Callable[[Any], Any] | None = None
    ) -> None:
        self._spec, self._last_step = spec, last_step
        self._dtype = spec.dtype if isinstance(spec, Value) else None
        self._wants_tensor = self._dtype is not None or spec.pad is not None
        self._transform, self._guard = spec.transform, Guard(spec.transform)
        in_python = self._wants_tensor or spec.transform is not None or last_step is not None
        field = (_core.text_field if isinstance(spec, Text) else _core.value_field)(in_python)
        super().__init__([_core.Column(spec.column)], field, [name])

    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        value = _decoded(given)
        if self._transform is not None:
            with self._guard.held(), seeded(keys[0]):
                value = self._transform(value)
            if isinstance(self._spec, Text) and isinstance(given, str):
                value = _without_batch_axis(value)
        value = self._tensor(value) if self._wants_tensor else value
        return [value if self._last_step is None else self._last_step(value)]

    def convert(self, output: int, made: Any) -> Any:
        return _decoded(made)

    def _tensor(self, value: Any) -> Any:
        name, most = self.names[0], self._spec.pad_to
        kind = self._dtype or "numbers"
        try:
            tensor = collation.as_tensor(value, self._dtype)
            length = 0 if most is None else collation.length_of(tensor)
        except (TypeError, ValueError, RuntimeError, OverflowError):
            raise DecodeError(
                f'field "{name}" is {value!r:.60}, which makes no tensor of {kind}. '
                "Correct the sample, or convert it in the field's transform"
            ) from None
        if most is not None and length > most:
            raise DecodeError(
                f'field "{name}" has length {length}, which is past pad_to={most}. '
                "Truncate it in the field's transform"
            )
        return tensor
