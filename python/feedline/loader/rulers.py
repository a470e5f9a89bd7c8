"""What one sample measures, found with as little work as its fields allow."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader import collation
from feedline.loader.batching import Group, Pack
from feedline.loader.fields import Media, Text, Value, Video
from feedline.loader.layout import Layout
from feedline.loader.makers import DataMaker, Maker, video_source

# What an image or a frame of a stored width and height comes to.
OfSize = Callable[[int, int], Any]
_ORDINARY_SIZE = 640, 480


class _Header(Maker):
    """Gives `of_size` for each image in a cell, from its header alone."""

    def __init__(self, layout: Layout, name: str, of_size: OfSize) -> None:
        self._program = layout.image_maker(layout.outputs[name][0]).program
        self._of_size = of_size
        column = _core.Column(layout.fields[name].column, media=True)
        super().__init__([column], _core.image_field(None, 1, False), [name])

    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        blobs = given if isinstance(given, list) else [given]
        return [[self._of_size(*self._program.size_of(b.data, b.origin)) for b in blobs]]

    def convert(self, output: int, made: Any) -> Any:
        return made


class _Outline(Maker):
    """Gives the shape of a video's clips, or their tokens, with next to no decoding."""

    def __init__(self, layout: Layout, name: str, spec: Video, tokens: bool) -> None:
        self._program, self._tokens = layout.video_program(name), tokens
        self._of_size = _of_size(layout, name, tokens)
        columns, bounds = video_source(spec)
        super().__init__(columns, _core.video_field(None, bounds, False, False), [name])

    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        frames, size = self._program.outline(given)
        each = self._of_size(*size)
        return [[math.prod(frames) * each if self._tokens else (frames, each)]]

    def convert(self, output: int, made: Any) -> Any:
        return made


def _media_maker(layout: Layout, name: str, tokens: bool) -> Maker:
    spec = layout.fields[name]
    if isinstance(spec, Video):
        return _Outline(layout, name, spec, tokens)
    return _Header(layout, name, _of_size(layout, name, tokens))


def _choice_of(spec: Video) -> str:
    """As far as it is the same text in every process."""
    return repr(
        (None if callable(spec.frames) else spec.frames, spec.start, spec.end, spec.stills_fps)
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _count(value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value < 2**31 or value != int(value):
        raise DecodeError(f"{value!r:.60} is no length or size. Correct the column")
    return int(value)


def _of_size(layout: Layout, name: str, tokens: bool) -> OfSize:
    outputs = layout.outputs[name]
    program = layout.media_maker(outputs[0]).program
    ask: Callable[[int, int, int], Any] = program.tokens if tokens else program.shape

    @functools.lru_cache(maxsize=4096)
    def of_size(width: int, height: int) -> Any:
        each = [ask(output.own_number, width, height) for output in outputs]
        return None if None in each else sum(each) if tokens else tuple(each)

    if of_size(*_ORDINARY_SIZE) is None:
        wanted = "tokens" if tokens else "shape"
        raise ValueError(
            f'the {wanted} of field "{name}" must follow from an image\'s size. Give it a '
            "transform with fl.PatchBudget or fl.Tiles, where loader.explain() shows no Python step"
        )
    return of_size


def likeness(spec: Text | Value, group: Group) -> Callable[[Any], Any]:
    """Gives what the samples of a group have in common."""
    if isinstance(spec, Text) and spec.transform is not None:
        return lambda tokens: -(-collation.length_of(tokens) // group.multiple)
    return _plain


def _key(value: Any) -> int:
    return _core.digest(repr(value).encode(errors="surrogatepass")) >> 33


class Ruler:
    """`measure` takes one value from each of `makers`, which leave every sample to Python."""

    makers: list[Maker]
    measure: Callable[[list[Any]], int]

    def __init__(self, layout: Layout) -> None:
        batching = layout.batching
        assert batching is not None
        self.budget = batching.budget if isinstance(batching, Pack) else None
        specs = [layout.fields[name] for name in batching.names]
        self.settings = f"{batching} {[spec.column for spec in specs]}"
        self.settings += "".join(_choice_of(spec) for spec in specs if isinstance(spec, Video))
        if isinstance(batching, Pack):
            self._count_tokens(layout, batching)
        else:
            self._tell_groups(layout, batching)

    def _count_tokens(self, layout: Layout, pack: Pack) -> None:
        self.makers = []
        for name in pack.names:
            spec = layout.fields[name]
            if isinstance(spec, Media):
                self.makers.append(_media_maker(layout, name, tokens=True))
            else:
                self.makers.append(DataMaker(spec, name, lambda v: [collation.length_of(v)]))
        if pack.lengths is not None:
            self.makers = [DataMaker(Value(pack.lengths), pack.lengths, lambda v: [_count(v)])]
        self.measure = lambda values: sum(map(sum, values))

    def _tell_groups(self, layout: Layout, group: Group) -> None:
        spec = layout.fields[group.by]
        self.measure = lambda values: _key(values[0])
        if isinstance(spec, Media):
            self.makers = [_media_maker(layout, group.by, tokens=False)]
            if group.sizes is not None:
                if isinstance(spec, Video) and not layout.video_program(group.by).has_fixed_length:
                    raise ValueError(
                        f'sizes cannot tell how many frames field "{group.by}" has. Leave it out'
                    )
                of_size = _of_size(layout, group.by, tokens=False)
                self.makers = [DataMaker(Value(column), column, _count) for column in group.sizes]
                self.measure = lambda values: _key([of_size(*values)])
        elif group.sizes is not None:
            raise ValueError(
                f'sizes is for grouping by an image or a video, and "{group.by}" is neither'
            )
        else:
            self.makers = [DataMaker(spec, group.by, likeness(spec, group))]
