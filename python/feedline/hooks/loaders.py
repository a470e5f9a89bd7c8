"""Names a training process's loaders, and writes down what they are."""

import json
import os
import sys
import weakref
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from feedline import _core
from feedline.hooks.job import launcher_rank

_PACKAGES = ("torch", "torchvision", "PIL", "numpy")


@dataclass(frozen=True)
class Settings:
    dataset: str
    samples: int | None
    sampler: str
    batch_size: int | None
    num_workers: int
    prefetch_factor: int | None
    persistent_workers: bool
    pin_memory: bool
    drop_last: bool

    @staticmethod
    def of(loader: Any) -> "Settings":
        dataset = loader.dataset
        # An iterable's length may be costly, or wrong.
        sized = hasattr(dataset, "__len__") and not isinstance(
            dataset, torch.utils.data.IterableDataset
        )
        return Settings(
            dataset=type(dataset).__name__,
            samples=len(dataset) if sized else None,
            sampler=type(loader.sampler).__name__,
            batch_size=loader.batch_size,
            num_workers=int(loader.num_workers),
            prefetch_factor=loader.prefetch_factor,
            persistent_workers=bool(loader.persistent_workers),
            pin_memory=bool(loader.pin_memory),
            drop_last=bool(loader.drop_last),
        )


@dataclass
class _Known:
    settings: Settings
    loader: weakref.ref[Any]


def _rank() -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    return launcher_rank()


class LoaderNames:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._known: dict[str, _Known] = {}
        os.register_at_fork(after_in_child=self._known.clear)

    def name_of(self, loader: Any) -> int:
        """A loader that replaces an equal one, as some scripts do each epoch, takes its name."""
        _core.emit(_core.Kind.RANK, 0, _core.now_ns(), _rank())
        for name, known in self._known.items():
            if known.loader() is loader:
                return _core.intern(name)
        settings = Settings.of(loader)
        for name, known in self._known.items():
            if known.loader() is None and known.settings == settings:
                known.loader = weakref.ref(loader)
                return _core.intern(name)
        name = settings.dataset.encode("ascii", "replace").decode()[:48]
        if name in self._known:
            name += f" #{len(self._known) + 1}"
        self._known[name] = _Known(settings, weakref.ref(loader))
        self._describe(name, settings)
        return _core.intern(name)

    def _describe(self, name: str, settings: Settings) -> None:
        versions = {"python": sys.version.split()[0]}
        versions |= {p: str(sys.modules[p].__version__) for p in _PACKAGES if p in sys.modules}
        line = {"name": name, "rank": _rank(), "settings": asdict(settings), "versions": versions}
        with open(self._folder / f"{os.getpid()}.loaders.jsonl", "a", encoding="utf-8") as file:
            file.write(json.dumps(line, default=int) + "\n")
