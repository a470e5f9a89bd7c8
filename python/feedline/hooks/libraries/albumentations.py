"""Times each of albumentations' transforms by its name."""

import functools
from typing import Any

from feedline import _core
from feedline.hooks.patch import Function, replace, timed


def _make_call(original: Function) -> Function:
    @functools.lru_cache(maxsize=256)
    def timed_as(name: str) -> Function:
        return timed(_core.Kind.TRANSFORM, original, name)

    def call(transform: Any, /, *args: Any, **kwargs: Any) -> Any:
        return timed_as(type(transform).__name__)(transform, *args, **kwargs)

    return call


def install(module: Any) -> None:
    replace(module.BasicTransform, "__call__", _make_call)
