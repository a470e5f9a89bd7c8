"""Serves one cached batch over and over, for --replay. The model then runs at its ceiling."""

import contextlib
import copy
import dataclasses
import itertools
from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np
import torch

from feedline.hooks import describe_native


def length_of(sized: Any) -> int | None:
    with contextlib.suppress(TypeError, NotImplementedError):
        return max(len(sized), 1)
    return None


class Replay:
    def __init__(self, batch: Any, iterator: Any, loader: Any, samples: int) -> None:
        self._batch = batch
        # Zero unless the loader itself told.
        self.samples = samples
        # An epoch keeps its length, since schedules count on it.
        # A DataLoader's iterator knows best: timm has an endless one in a loader with a length.
        self._length = length_of(iterator if hasattr(iterator, "_index_sampler") else loader)
        # By the cached tensor: the copy that the script was given, and that copy's version then.
        self._copies: dict[int, tuple[torch.Tensor, int]] = {}
        # Workers that fill their queues would take cores from the model.
        if not getattr(iterator, "_persistent_workers", True) and hasattr(iterator, "_workers"):
            iterator._shutdown_workers()
        if describe_native.is_loader(loader):
            loader.close()

    def epoch(self) -> Iterator[Any]:
        for _ in itertools.islice(itertools.count(), self._length):
            yield self._fresh(self._batch)

    def _fresh_tensor(self, tensor: torch.Tensor) -> torch.Tensor:
        """Scripts change batches in place. A tensor is copied again only when that has happened."""
        given, version = self._copies.get(id(tensor), (None, 0))
        if given is None or given._version != version or given.requires_grad:
            with torch.inference_mode(False):
                given = tensor.detach().clone()
                if torch.cuda.is_initialized() and tensor.is_cpu and tensor.is_pinned():
                    given = given.pin_memory()
            self._copies[id(tensor)] = given, given._version
        return given

    def _fresh(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return self._fresh_tensor(value)
        if isinstance(value, np.ndarray):
            return value.copy()
        if isinstance(value, MutableMapping):
            mapping = copy.copy(value)
            for key, field in value.items():
                mapping[key] = self._fresh(field)
            return mapping
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(self._fresh, value))
        if type(value) in (list, tuple):
            return type(value)(map(self._fresh, value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            record = copy.copy(value)
            for field in dataclasses.fields(value):
                object.__setattr__(record, field.name, self._fresh(getattr(value, field.name)))
            return record
        return value
