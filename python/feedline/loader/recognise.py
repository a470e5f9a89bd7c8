"""Tells the transforms of known libraries from everything else, without importing them."""

import functools
import operator
import os
import sys
from collections.abc import Callable
from typing import Any

from torch.nn.modules.module import _global_forward_hooks, _global_forward_pre_hooks

_METHODS = (
    "__call__",
    "forward",
    "get_params",
    "make_params",
    "transform",
    "_get_params",
    "_transform",
    "_generate_value",
    "_erase",
    "_augmentation_space",
    "_get_random_item",
    "_apply_image_or_video_transform",
)
_PREFIXES = {
    "torchvision.transforms.transforms": "v1",
    "torchvision.transforms.autoaugment": "v1",
    "torchvision.transforms._presets": "preset",
    "torch.nn.modules.container": "nn",
    "torch.nn.modules.linear": "nn",
    "timm.data.transforms": "timm",
    "timm.data.auto_augment": "timm",
    "timm.data.random_erasing": "timm",
    "open_clip.transform": "open_clip",
    "feedline.loader.recipes.shapes": "fl",
}
_OWN_SHAPES = os.path.join(os.path.dirname(__file__), "recipes", "shapes.py")
# Feedline's own timers change no result.
_HOOKS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "hooks", "")


@functools.lru_cache(maxsize=512)
def _class_name(cls: type) -> str:
    module = cls.__module__
    prefix = "v2" if module.startswith("torchvision.transforms.v2.") else _PREFIXES.get(module)
    return f"{prefix}.{cls.__qualname__}" if prefix else ""


def is_stock(method: Any) -> bool:
    """By where its code lies, since functools.wraps copies everything else."""
    while (code := getattr(method, "__code__", None)) and code.co_filename.startswith(_HOOKS):
        method = method.__wrapped__
    return code is not None and code.co_filename.startswith(_homes())


def _homes() -> tuple[str, ...]:
    packages = (sys.modules.get(name) for name in ("torch", "torchvision", "timm", "open_clip"))
    return _OWN_SHAPES, *(package.__path__[0] + os.sep for package in packages if package)


def _is_untouched(step: Any) -> bool:
    cls, state = type(step), step.__dict__
    if "_forward_hooks" in state and (
        state["_forward_hooks"]
        or state["_forward_pre_hooks"]
        or _global_forward_hooks
        or _global_forward_pre_hooks
    ):
        return False
    if not state.keys().isdisjoint(_METHODS):
        return False
    try:
        return _are_stock(_methods_getter(cls)(cls))  # type: ignore[arg-type]
    except TypeError:  # A replacement that cannot be hashed.
        return False


@functools.lru_cache(maxsize=512)
def _methods_getter(cls: type) -> Callable[[type], tuple[Any, ...]]:
    # Two names at the least, so that the result is always a tuple.
    return operator.attrgetter("__call__", *(name for name in _METHODS if hasattr(cls, name)))


@functools.lru_cache(maxsize=512)
def _are_stock(methods: tuple[Any, ...]) -> bool:
    return all(map(is_stock, methods))


def name_of(step: Any) -> str:
    """Such as "v2.Resize". Empty for what is subclassed, hooked or patched, and may do anything."""
    name = _class_name(type(step))  # type: ignore[arg-type]
    return name if name and _is_untouched(step) else ""


def flatten(transform: Any) -> list[tuple[str, Any]]:
    """The steps of nested containers in order, each with its name."""
    name = name_of(transform)
    if name in ("v1.Compose", "v2.Compose"):
        children = transform.transforms
    elif name == "nn.Sequential":
        children = transform
    else:
        return [(name, transform)]
    return [step for child in children for step in flatten(child)]
