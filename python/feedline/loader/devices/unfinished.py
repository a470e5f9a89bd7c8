"""One view of a batch, as far as the CPU has made it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from feedline.loader import collation
from feedline.loader.devices import pixels
from feedline.loader.devices.regions import Regions
from feedline.loader.devices.trip import Trip
from feedline.loader.placement import Placement


@dataclass(frozen=True)
class OnDevice:
    """A sample that was decoded and finished on the device. No work on it is under way."""

    tensor: torch.Tensor


@dataclass(frozen=True)
class Unfinished:
    name: str
    size: int
    # By the number of channels: what each 8-bit sample becomes.
    tables: Mapping[int, torch.Tensor]
    stays_a_list: bool
    # By slot, whatever Python has made. It is finished.
    from_python: Mapping[int, Any]
    # By slot, 8-bit samples that lie by themselves.
    loose: Mapping[int, Any]
    # The other slots are in one of these: a block of 8-bit samples, or a view of the regions.
    block: torch.Tensor | None
    regions: Regions | None
    view: int

    def __iter__(self) -> Iterator[Any]:
        """For each sample, something of its shape."""
        shapes = dict(self.regions.shapes(self.view)) if self.regions else {}
        for slot in range(self.size):
            if slot in shapes:
                yield torch.empty(shapes[slot], device="meta")
            elif slot in self.from_python:
                made = self.from_python[slot]
                yield made.tensor if isinstance(made, OnDevice) else made
            else:
                yield (
                    self.loose[slot] if self.block is None or slot in self.loose else self.block[0]
                )

    def finish(self, trip: Trip) -> tuple[Any, list[Placement]]:
        """What the CPU would have put in the batch, and how each sample was made."""
        values: dict[int, Any] = {}
        placements: dict[int, Placement] = dict.fromkeys(range(self.size), "normalize")
        is_whole = not (self.from_python or self.loose or self.stays_a_list)

        if self.block is not None:
            block = _looked_up(self.block, self.tables, trip)
            if is_whole:
                return block, list(placements.values())
            values.update(enumerate(block))
        elif self.regions is not None and (shapes := self.regions.shapes(self.view)):
            flat = self.regions.finished(self.view, trip)
            placements.update(self.regions.placements(self.view))
            if is_whole and len({shape for _, shape in shapes}) == 1:
                return flat.view(self.size, *shapes[0][1]), list(placements.values())
            parts = flat.split([shape.numel() for _, shape in shapes])
            for (slot, shape), part in zip(shapes, parts, strict=True):
                values[slot] = part.view(shape)
        for slot, samples in self.loose.items():
            values[slot] = _looked_up(samples, self.tables, trip)
        for slot, made in self.from_python.items():
            placements[slot] = "decode" if isinstance(made, OnDevice) else "cpu"
            values[slot] = _uploaded(made, trip)
        return self._joined([values[slot] for slot in range(self.size)]), list(placements.values())

    def _joined(self, values: list[Any]) -> Any:
        if self.stays_a_list:
            return [list(each) if isinstance(each, collation.Several) else each for each in values]
        return collation.join(values, "image")


def _looked_up(samples: Any, tables: Mapping[int, torch.Tensor], trip: Trip) -> Any:
    if isinstance(samples, collation.Several):
        return collation.Several(_looked_up(each, tables, trip) for each in samples)
    return pixels.look_up(trip.upload(samples), trip.constant(tables[samples.shape[-3]]))


def _uploaded(made: Any, trip: Trip) -> Any:
    if isinstance(made, OnDevice):
        trip.link.use_here([made.tensor])
        return made.tensor
    if isinstance(made, list):
        return type(made)(_uploaded(each, trip) for each in made)
    return trip.upload(torch.as_tensor(made, device="cpu").as_subclass(torch.Tensor))
