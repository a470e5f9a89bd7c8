"""The native end of a transform: the step that makes a tensor, and what can be fused behind it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

from feedline import _core
from feedline.loader import pillow_bridge, pointwise
from feedline.loader.recipes import erasing, names, settings
from feedline.loader.recipes.names import Step
from feedline.loader.recipes.settings import Unsupported
from feedline.loader.recipes.shapes import Tiles, to_bytes
from feedline.loader.recipes.translate import is_known, reading_settings, translate

TO_BYTES = Step(names.TO_BYTES, to_bytes)
TO_TENSOR = pointwise.TO_TENSOR | {
    TO_BYTES.name,
    "timm.ToTensor",
    "timm.MaybeToTensor",
    "timm.MaybePILToTensor",
}
_FLIPS = {f"{v}.Random{way}Flip" for v in ("v1", "v2") for way in ("Horizontal", "Vertical")}
_CROPS = {f"{v}.{name}" for v in ("v1", "v2") for name in ("CenterCrop", "RandomCrop")}


@dataclass(frozen=True, slots=True)
class Ending:
    # Flips and crops of the tensor, which are done to the pixels.
    ops: list[_core.Op]
    tiling: _core.Tiling | None
    # By the number of channels. An image with another number is left to Python.
    conversions: dict[int, pointwise.Conversion]
    # The same, as 256 values for each channel.
    tables: dict[int, torch.Tensor]
    erasings: list[_core.Erasing]

    @property
    def dtype(self) -> torch.dtype:
        return next(iter(self.tables.values())).dtype

    @property
    def keeps_samples(self) -> bool:
        return all(conversion.table is None for conversion in self.conversions.values())


def needs_tensor(step: Step) -> bool:
    """Whether an ending could hold the step, and nothing else can."""
    return step.name in erasing.TRANSLATORS or pointwise.settings_of(*step) is not None


def why_on_tensor(step: Step, maker: Step) -> str:
    """For a step that comes behind `maker`, and that no ending can hold."""
    if is_known(step):
        return (
            f"it works on a tensor, with torch's arithmetic. Put it before {maker.label} to run it "
            "natively, with Pillow's"
        )
    if needs_tensor(step):
        return "it follows a step on the tensor that it cannot be fused with"
    return names.why_unknown(step)


def _selection(step: Step, python_follows: bool) -> _core.Op:
    if step.name in _FLIPS:
        return translate(step)
    # A crop is a strided view, on which a later step may round differently.
    if python_follows or getattr(step.transform, "padding", None) is not None:
        raise Unsupported("it crops a tensor, with padding or ahead of a Python step")
    crop = translate(step)
    if step.name.endswith("RandomCrop") and not step.transform.pad_if_needed:
        return crop
    return _core.Op.sequence([_core.Op.require_size(settings.size(step.transform.size)), crop])


def _table_of(conversion: pointwise.Conversion, channels: int) -> torch.Tensor:
    ramp = pillow_bridge.snapshot(Image.frombytes("L", (256, 1), bytes(range(256))))
    return conversion.render(ramp, ramp.plan().convert(channels), False, False)


def plain_ending(conversion: pointwise.Conversion, channels: int) -> Ending:
    return Ending([], None, {channels: conversion}, {channels: _table_of(conversion, channels)}, [])


def _tiling(tiles: Tiles) -> _core.Tiling:
    resampling = settings.resampling(tiles.interpolation)
    return _core.Tiling(
        tiles.size, tiles.min_tiles, tiles.max_tiles, bool(tiles.thumbnail), resampling
    )


def _fuse(
    steps: Sequence[Step], tiles: Tiles | None, channels: Sequence[int], python_follows: bool
) -> Ending:
    """All of `steps`, of which the first makes a tensor. Raises Unsupported."""
    first = steps[0]
    # The name keys a cache, so it has to tell what the step gives.
    name = f"{first.name} {getattr(first.transform, 'dtype', '')}"
    runs = {count: pointwise.Run(name, first.transform, count) for count in channels}
    ops, erasers = [], []
    for step in steps[1:]:
        if step.name in erasing.TRANSLATORS and tiles is None:
            erasers.append(step)
        elif step.name in _FLIPS | _CROPS and tiles is None and not erasers:
            ops.append(_selection(step, python_follows))
        elif (erasers and step.name != "v2.ToPureTensor") or not all(
            run.add(*step) for run in runs.values()
        ):
            raise Unsupported(why_on_tensor(step, names.named(tiles) if tiles else first))

    conversions = {count: made for count, run in runs.items() if (made := run.conversion())}
    if not conversions:
        raise Unsupported("it fails, or its result is not of uint8, float32, float16 or bfloat16")
    tables = {count: _table_of(conversion, count) for count, conversion in conversions.items()}
    ending = Ending(ops, _tiling(tiles) if tiles else None, conversions, tables, [])
    with reading_settings():
        for step in erasers:
            ending.erasings.append(erasing.TRANSLATORS[step.name](step.transform, ending.dtype))
    return ending


def longest_ending(
    steps: Sequence[Step], tiles: Tiles | None, channels: int | None
) -> tuple[Ending | None, int, str]:
    """The ending, how many of `steps` it holds, and why it does not hold the next."""
    reason = ""
    for count in range(len(steps), 0, -1):
        try:
            ending = _fuse(steps[:count], tiles, [channels] if channels else [1, 3], bool(reason))
        except Unsupported as error:
            reason = str(error)
        else:
            return ending, count, reason
    return None, 0, reason


def chained(steps: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    return lambda value: functools.reduce(lambda made, step: step(made), steps, value)


def each_tile(tiles: Tiles, to_tensor: Step) -> Callable[[Image.Image], torch.Tensor]:
    """Tiles and the step behind it, as Python."""

    def run(image: Image.Image) -> torch.Tensor:
        made = [to_tensor.transform(tile) for tile in tiles.cut(image)]
        stacked: torch.Tensor = torch.stack(made).as_subclass(type(made[0]))
        return stacked

    return run
