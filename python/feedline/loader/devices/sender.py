"""Sends whatever a batch is made of to a device, and hands it to the trainer's stream."""

import copy
import functools
from collections import Counter
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

import torch

from feedline.loader.devices.links import Link
from feedline.loader.devices.trip import Trip
from feedline.loader.devices.unfinished import Unfinished
from feedline.loader.placement import Placement

# By view and placement: how many samples were made so.
Tally = Counter[tuple[str, Placement]]


@dataclass
class Parcel:
    """A batch that is on its way."""

    value: Any = None
    # Passes when all of `tensors` are written.
    mark: Any = None
    tensors: list[torch.Tensor] = field(default_factory=list)
    # Whether `value` holds objects that only their own `to` can move.
    has_others: bool = False
    tally: Tally = field(default_factory=Counter)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Of every part that is no plain container."""
    if type(value) is dict:
        return {key: _mapped(each, change) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(each, change) for each in value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*(_mapped(each, change) for each in value))
    if isinstance(value, Mapping) and not hasattr(value, "to"):
        # A subclass of dict may be read by attribute, so it keeps its type.
        same = copy.copy(value) if isinstance(value, dict) else {}
        for key, each in value.items():
            same[key] = _mapped(each, change)
        return same
    return change(value)


def _is_plain(value: Any) -> bool:
    if type(value) is not torch.Tensor:
        return False
    special = value.is_nested or value.is_quantized or value.requires_grad
    return value.is_cpu and value.layout is torch.strided and not special


def _noted(parcel: Parcel, made: Any) -> Any:
    if isinstance(made, torch.Tensor):
        parcel.tensors.append(made)
    return made


# No closure: one that called itself would keep the batch on the device until a collection.
def _sent(parcel: Parcel, trip: Trip, part: Any) -> Any:
    if isinstance(part, Unfinished):
        finished, placements = part.finish(trip)
        parcel.tally.update((part.name, each) for each in placements)
        return _mapped(finished, functools.partial(_noted, parcel))
    if _is_plain(part):
        return _noted(parcel, trip.upload(part))
    parcel.has_others |= hasattr(part, "to")
    if isinstance(part, MutableMapping):  # Such as Hugging Face's BatchEncoding.
        part = copy.copy(part)
        for key, each in list(part.items()):
            part[key] = _mapped(each, functools.partial(_sent, parcel, trip))
    return part


def send(value: Any, trip: Trip) -> Parcel:
    parcel = Parcel()
    parcel.value = _mapped(value, functools.partial(_sent, parcel, trip))
    parcel.mark = trip.link.mark()
    return parcel


def receive(parcel: Parcel, link: Link) -> Any:
    """On the trainer's thread, whose current stream may use the batch from here on."""
    link.follow(parcel.mark)
    link.use_here(parcel.tensors)
    if not parcel.has_others or link.device.type == "cpu":
        return parcel.value
    return _mapped(parcel.value, lambda part: part.to(link.device) if hasattr(part, "to") else part)
