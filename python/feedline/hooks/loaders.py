"""Names a training process's loaders, and writes down what they are."""

import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from feedline import redact
from feedline.hooks import describe
from feedline.hooks.setup import Setup
from feedline.hooks.versions import loaded_versions

_MOST_NAMES = 64
_THE_REST = "other loaders"
# A loader that is rebuilt each epoch may get a new seed, and is still the same one.
_CHANGING = "sampler_settings"


@dataclass
class _Known:
    settings: dict[str, Any]
    loader: Callable[[], Any]
    # Lives as long as the loader's latest iterator.
    current_pass: Callable[[], Any] = lambda: None

    def is_replaced_by(self, loader: Any) -> bool:
        if (old := self.loader()) is None:
            return True
        # accelerate keeps every loader that it has prepared.
        same_data = describe.dataset_of(old) is describe.dataset_of(loader)
        return same_data and self.current_pass() is None


def _reference(loader: Any) -> Callable[[], Any]:
    try:
        return weakref.ref(loader)
    except TypeError:  # Such as a list.
        return lambda: None


def epoch_of(loader: Any) -> int | None:
    """What set_epoch() last told the loader's sampler, if it has one that takes it."""
    for _ in range(4):  # Batch samplers may wrap each other.
        state = getattr(loader, "__dict__", {})
        loader = state.get("batch_sampler")
        for sampler in (state.get("sampler"), loader):
            epoch = getattr(sampler, "__dict__", {}).get("epoch")
            if type(epoch) is int and 0 <= epoch < 2**32 and hasattr(type(sampler), "set_epoch"):
                return epoch
    return None


class LoaderNames:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._known: dict[str, _Known] = {}
        os.register_at_fork(after_in_child=self._known.clear)

    def begin_pass(self, name: str, witness: object) -> None:
        """The pass goes on for as long as `witness` lives."""
        if name in self._known:
            self._known[name].current_pass = weakref.ref(witness)

    def name_of(self, loader: Any, given: str | None = None) -> str:
        """A loader that replaces an equal one, as some scripts do each epoch, takes its name."""
        self._setup.announce()
        for name, known in self._known.items():
            if known.loader() is loader:
                return name
        settings = describe.describe_loader(loader)
        name = redact.redact_text(given or settings["dataset"]).encode("ascii", "replace").decode()
        name = name[:48]
        steady = {**settings, _CHANGING: None, "name": name}
        for old_name, known in self._known.items():
            if known.settings == steady and known.is_replaced_by(loader):
                known.loader = _reference(loader)
                return old_name
        if len(self._known) >= _MOST_NAMES:
            return _THE_REST
        if name in self._known:
            name += f" #{len(self._known) + 1}"
        self._known[name] = _Known(steady, _reference(loader))
        line = {
            "name": name,
            "rank": self._setup.rank(),
            "settings": settings,
            "versions": loaded_versions(),
            "data": describe.describe_dataset(describe.dataset_of(loader)),
        }
        self._setup.append("loaders", line)
        return name
