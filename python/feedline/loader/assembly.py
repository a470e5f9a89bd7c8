"""Turns a finished native batch into what the trainer gets."""

import math
from collections.abc import Callable
from typing import Any

import torch

from feedline import _core
from feedline.errors import Error
from feedline.loader import collation, layout
from feedline.loader.batching import Group, Pack
from feedline.loader.devices.regions import Regions
from feedline.loader.devices.unfinished import Unfinished
from feedline.loader.fields import Field, Image, Media, Text, Value
from feedline.loader.layout import Layout, Output
from feedline.loader.makers import MediaMaker
from feedline.loader.pipeline import Made
from feedline.loader.rulers import likeness
from feedline.loader.seeded import seeded
from feedline.loader.tokenizers import Guard

Collate = Callable[[list[dict[str, Any]]], Any]


class StaleMeasures(Error):
    """Samples are not what they were measured to be."""


def _own_column(column: str, batch: _core.Batch) -> list[Any]:
    if column == layout.PADDING:
        return [batch.padding] * batch.size
    if column == layout.SUBSTITUTED:
        return [bool(failures) for failures in batch.failures()]
    return batch.parts() if column == layout.SOURCE else batch.rows()


class Assembly:
    """Thread-safe. It does not refer to the loader, whose threads would then keep it alive."""

    def __init__(
        self, fields: Layout, collate: Collate | None, flags_padding: Callable[[int], bool]
    ) -> None:
        self._layout = fields
        self._collate, self._guard = collate, Guard(collate)
        self._flags_padding = flags_padding

    def __call__(self, batch: _core.Batch, made: Made) -> Any:
        if batch.has_failures() and any(batch.failed()):
            return None  # Its error is raised in its place.
        fields = dict(self._layout.fields)
        if self._flags_padding(batch.epoch):
            fields.setdefault(layout.PADDING, Value(layout.PADDING))
        if isinstance(self._layout.batching, Pack):
            fields.setdefault(layout.ROW, Value(layout.ROW))
        regions: dict[int, Regions] = {}
        views = {
            name: [
                self._unfinished(name, each, batch, made, regions)
                or self.samples(each, batch, made)
                for each in self._layout.outputs.get(name, ())
            ]
            or [_own_column(spec.column, batch)]
            for name, spec in fields.items()
        }
        self._check_measures(views, batch)
        times = {
            name: self.samples(each, batch, made) for name, each in self._layout.timestamps.items()
        }
        if self._collate is not None:
            samples = [
                {name: _of_sample(fields[name], each, slot) for name, each in views.items()}
                | {f"{name}_timestamps": each[slot] for name, each in times.items()}
                for slot in range(batch.size)
            ]
            try:
                with self._guard.held(), seeded(batch.key):
                    return self._collate(samples)
            except StopIteration as error:  # It would pass for the end of the epoch.
                raise Error("The collate function raised StopIteration.") from error

        joined: dict[str, Any] = {}
        for name, spec in fields.items():
            try:
                each = [self._join(name, spec, *view, batch) for view in enumerate(views[name])]
            except (TypeError, ValueError, RuntimeError, KeyError) as error:
                raise Error(
                    f'Cannot make a batch of field "{name}": {error}. '
                    "Change its transform, or give the loader a collate function."
                ) from error
            is_list = isinstance(spec, Image) and spec.has_views
            for key in each[0]:
                joined[key] = [view[key] for view in each] if is_list else each[0][key]
            if name in times:
                joined[f"{name}_timestamps"] = self._join_times(name, times[name])
        return joined

    def samples(self, output: Output, batch: _core.Batch, made: Made) -> Any:
        """One output of every sample: a list, or the tensor that they were written into."""
        maker = self._layout.makers[output.maker]
        from_python = made.values.get(output.maker, {})
        block = self._block(output, batch)
        if block is not None and not batch.assembled_in_python:
            return block
        values = batch.values(output.number)
        for slot, value in enumerate(values):
            if slot in from_python:
                value = from_python[slot][output.own_number]
                if block is not None and _fits(value, block):
                    block[slot] = value
                    value = None
                values[slot] = value
            elif value is not None or block is None:
                values[slot] = maker.convert(output.own_number, value)
        if block is None:
            return values
        if all(value is None for value in values):
            return block
        return [block[slot] if value is None else value for slot, value in enumerate(values)]

    def _unfinished(
        self, name: str, output: Output, batch: _core.Batch, made: Made, regions: dict[int, Regions]
    ) -> Unfinished | None:
        """None unless a device finishes the output. Views share their maker's `regions`."""
        maker, view = self._layout.makers[output.maker], output.own_number
        if not isinstance(maker, MediaMaker) or not maker.tables:
            return None
        if maker.placement.placement != "normalize" and output.maker not in regions:
            first = output.number - view
            deferred = [_core.take_deferred(batch, first + at) for at in range(len(maker.tables))]
            regions[output.maker] = Regions(deferred, [tables[3] for tables in maker.tables])
        loose = enumerate(batch.values(output.number))
        return Unfinished(
            maker.names[view],
            batch.size,
            maker.tables[view],
            self._stays_a_list(name, output) and maker.plain_field.placed_shape(view) is None,
            {slot: values[view] for slot, values in made.values.get(output.maker, {}).items()},
            {slot: maker.convert(view, value) for slot, value in loose if value is not None},
            self._block(output, batch),
            regions.get(output.maker),
            view,
        )

    def _block(self, output: Output, batch: _core.Batch) -> torch.Tensor | None:
        shape = self._layout.makers[output.maker].field.placed_shape(output.own_number)
        if shape is None:
            return None
        maker = self._layout.media_maker(output)
        dtype = maker.dtypes[output.own_number]
        assert dtype is not None
        capsule = batch.block(output.number, math.prod(shape) * dtype.itemsize)
        return None if capsule is None else maker.typed(output.own_number, capsule).view(-1, *shape)

    def _join(
        self, name: str, spec: Field, view: int, values: Any, batch: _core.Batch
    ) -> dict[str, Any]:
        batching = self._layout.batching
        if isinstance(batching, Pack) and name in batching.names and not isinstance(spec, Media):
            return _packed(name, values, batch.rows(), spec.pad or 0, batching.budget)
        if spec.pad is not None:
            length = None if isinstance(spec, Media) else spec.pad_to
            padded, lengths = collation.pad(values, spec.pad, length)
            return {name: padded, f"{name}_lengths": lengths}
        if isinstance(values, torch.Tensor | Unfinished):
            return {name: values}
        if not isinstance(spec, Media):
            if spec.transform is None:
                return {name: collation.join_stored(values)}
            return {name: collation.join(values, "text" if isinstance(spec, Text) else "value")}
        if self._stays_a_list(name, self._layout.outputs[name][view]):
            return {name: [list(v) if isinstance(v, collation.Several) else v for v in values]}
        return {name: collation.join(values, "image")}

    def _join_times(self, name: str, values: Any) -> Any:
        if isinstance(values, torch.Tensor):
            return values
        if self._layout.fields[name].pad is not None:
            return collation.pad(values, 0, None)[0]
        if self._stays_a_list(name, self._layout.timestamps[name]):
            return values
        return collation.stack_if_alike(values)

    def _stays_a_list(self, name: str, output: Output) -> bool:
        """Whether samples happen to be alike must not decide between a list and a tensor."""
        batching = self._layout.batching
        varies = self._layout.media_maker(output).program.varies(output.own_number)
        return varies and not (isinstance(batching, Group) and batching.by == name)

    def _check_measures(self, views: dict[str, list[Any]], batch: _core.Batch) -> None:
        batching = self._layout.batching
        if isinstance(batching, Group):
            spec = self._layout.fields[batching.by]
            like = _shape if isinstance(spec, Media) else likeness(spec, batching)
            for values in views[batching.by]:
                if len(kinds := {repr(like(value)) for value in values}) > 1:
                    raise StaleMeasures(f"one group holds {' and '.join(sorted(kinds)[:2]):.200}")
        if isinstance(batching, Pack):
            totals = [0] * batch.size
            for name in batching.names:
                for view, values in enumerate(views[name]):
                    for row, value in zip(batch.rows(), values, strict=True):
                        totals[row] += self._tokens(name, view, value)
            if max(totals) > batching.budget:
                raise StaleMeasures(f"a row has {max(totals)} tokens of {batching.budget}")

    def _tokens(self, name: str, view: int, value: Any) -> int:
        if not isinstance(self._layout.fields[name], Media):
            return collation.length_of(value)
        if isinstance(value, collation.Several):
            return sum(self._tokens(name, view, each) for each in value)
        output = self._layout.outputs[name][view]
        program = self._layout.media_maker(output).program
        return program.tokens_in(output.own_number, _shape(value))


def _shape(value: Any) -> tuple[Any, ...]:
    if isinstance(value, collation.Several):
        return tuple(map(_shape, value))
    return tuple(getattr(value, "shape", ()))


def _fits(value: Any, block: torch.Tensor) -> bool:
    return isinstance(value, torch.Tensor) and value.shape == block.shape[1:]


def _of_sample(spec: Field, views: list[Any], slot: int) -> Any:
    values = [view[slot] for view in views]
    values = [list(value) if isinstance(value, collation.Several) else value for value in values]
    return values if isinstance(spec, Image) and spec.has_views else values[0]


def _packed(name: str, values: Any, rows: list[int], pad: float, budget: int) -> dict[str, Any]:
    lengths = [collation.length_of(value) for value in values]
    firsts = {row: slot for slot, row in reversed(list(enumerate(rows)))}
    segments = [
        torch.full((length,), slot - firsts[row] + 1)
        for slot, (row, length) in enumerate(zip(rows, lengths, strict=True))
    ]
    return {
        name: collation.pack(values, rows, pad, budget),
        f"{name}_lengths": torch.tensor(lengths),
        f"{name}_segments": collation.pack(segments, rows, 0, budget),
        f"{name}_positions": collation.pack(list(map(torch.arange, lengths)), rows, 0, budget),
    }
