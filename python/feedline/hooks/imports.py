"""Runs a hook just after a module is imported, so that the job keeps its own order of imports."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from feedline.hooks.notice import stepping_aside

Hook = Callable[[Any], object]

_waiting: dict[str, list[tuple[str, Hook]]] = {}


class _Loader:
    """Takes a real loader's place until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._real: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._real
        self._real.exec_module(module)
        for feature, hook in _waiting.pop(self._spec.name, ()):
            with stepping_aside(feature):
                hook(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        # Only the finders behind this one: one in front may be asking us in the same way.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


_finder = _Finder()


def when_imported(name: str, feature: str, hook: Hook) -> None:
    """Calls `hook` with the module. If it fails, the job is told that `feature` is off."""
    if name in sys.modules:
        with stepping_aside(feature):
            hook(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _waiting.setdefault(name, []).append((feature, hook))
