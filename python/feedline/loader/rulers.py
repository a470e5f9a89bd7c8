"""What one sample measures, found with as little work as its fields allow."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from feedline import _core
from feedline.errors import DecodeError
from feedline.loader import collation
from feedline.loader.batching import Group, Pack
from feedline.loader.fields import Image, Text, Value
from feedline.loader.layout import Layout
from feedline.loader.makers import DataMaker, Maker

# What an image of a stored width and height comes to.
OfSize = Callable[[int, int], Any]
_ORDINARY_SIZE = 640, 480


class _Header(Maker):
    """Gives `of_size` for each image in a cell, from its header alone."""

    def __init__(self, layout: Layout, name: str, of_size: OfSize) -> None:
        self._program = layout.image_maker(layout.outputs[name][0]).program
        self._of_size = of_size
        super().__init__(
            layout.fields[name].column, True, _core.image_field(None, 1, False), [name]
        )

    def make(self, given: Any, keys: Sequence[int]) -> list[Any]:
        blobs = given if isinstance(given, list) else [given]
        return [[self._of_size(*self._program.size_of(b.data, b.origin)) for b in blobs]]

    def convert(self, output: int, made: Any) -> Any:
        return made


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _count(value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value < 2**31 or value != int(value):
        raise DecodeError(f"{value!r:.60} is no length or size. Correct the column")
    return int(value)


def _of_size(layout: Layout, name: str, tokens: bool) -> OfSize:
    outputs = layout.outputs[name]
    program = layout.image_maker(outputs[0]).program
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
        columns = [layout.fields[name].column for name in batching.names]
        self.settings = f"{batching} {columns}"
        if isinstance(batching, Pack):
            self._count_tokens(layout, batching)
        else:
            self._tell_groups(layout, batching)

    def _count_tokens(self, layout: Layout, pack: Pack) -> None:
        self.makers = []
        for name in pack.names:
            spec = layout.fields[name]
            if isinstance(spec, Image):
                self.makers.append(_Header(layout, name, _of_size(layout, name, tokens=True)))
            else:
                self.makers.append(DataMaker(spec, name, lambda v: [collation.length_of(v)]))
        if pack.lengths is not None:
            self.makers = [DataMaker(Value(pack.lengths), pack.lengths, lambda v: [_count(v)])]
        self.measure = lambda values: sum(map(sum, values))

    def _tell_groups(self, layout: Layout, group: Group) -> None:
        spec = layout.fields[group.by]
        self.measure = lambda values: _key(values[0])
        if isinstance(spec, Image):
            of_size = _of_size(layout, group.by, tokens=False)
            self.makers = [_Header(layout, group.by, of_size)]
            if group.sizes is not None:
                self.makers = [DataMaker(Value(column), column, _count) for column in group.sizes]
                self.measure = lambda values: _key([of_size(*values)])
        elif group.sizes is not None:
            raise ValueError(f'sizes is for grouping by an image, and "{group.by}" is none')
        else:
            self.makers = [DataMaker(spec, group.by, likeness(spec, group))]
