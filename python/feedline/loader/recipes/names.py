"""Names the steps that a recipe can hold, among them those that `recognise` does not know."""

import dis
import os
import sys
from types import FunctionType
from typing import Any, NamedTuple

from torch.nn.modules.module import _global_forward_hooks, _global_forward_pre_hooks

from feedline.loader import recognise

TO_RGB = "convert to RGB"
TO_BYTES = "to a uint8 tensor"

_PREFIXES = {
    "torchvision.transforms.autoaugment": "v1",
    "torch.nn.modules.linear": "nn",
    "timm.data.transforms": "timm",
    "timm.data.auto_augment": "timm",
    "timm.data.random_erasing": "timm",
    "feedline.loader.recipes.shapes": "fl",
}
_LIBRARIES = ("torch", "torchvision", "timm", "feedline")
_METHODS = ("__call__", "forward", "get_params", "_erase", "_augmentation_space")


class Step(NamedTuple):
    # Such as "timm.RandAugment". Empty for what may do anything.
    name: str
    transform: Any

    @property
    def label(self) -> str:
        """For people."""
        if self.name == TO_BYTES:
            return self.name
        step = self.transform
        if self.name in ("v1.Lambda", "v2.Lambda"):
            step = step.lambd
        name = getattr(step, "__name__", None)
        if name == "<lambda>" and isinstance(step, FunctionType):
            code = step.__code__
            return f"lambda at {os.path.basename(code.co_filename)}:{code.co_firstlineno}"
        return name if isinstance(name, str) else type(step).__name__


def _home_of(package: str) -> str:
    return os.path.dirname(sys.modules[package].__file__ or "") + os.sep


def is_stock(function: Any) -> bool:
    """Whether its code lies in one of the libraries. The profiler's timers are looked through."""
    timers = _home_of("feedline") + "hooks" + os.sep
    while (code := getattr(function, "__code__", None)) and code.co_filename.startswith(timers):
        function = function.__wrapped__
    homes = tuple(_home_of(package) for package in _LIBRARIES if package in sys.modules)
    return code is not None and code.co_filename.startswith(homes)


def _is_untouched(step: Any) -> bool:
    state, cls = vars(step), type(step)
    hooks = ("_forward_hooks", "_forward_pre_hooks")
    if hooks[0] in state and any(
        (*map(state.get, hooks), _global_forward_hooks, _global_forward_pre_hooks)
    ):
        return False
    methods = (getattr(cls, name) for name in _METHODS if hasattr(cls, name))
    return state.keys().isdisjoint(_METHODS) and all(map(is_stock, methods))


def _instructions(function: FunctionType) -> list[tuple[str, Any]]:
    argument = function.__code__.co_varnames[:1]
    return [
        (each.opname, ... if each.argval in argument and "FAST" in each.opname else each.argval)
        for each in dis.get_instructions(function)
        if each.opname != "NOP"
    ]


# As open_clip, CLIP and InternVL spell it.
_RGB_CONVERTERS: tuple[Any, ...] = (
    lambda image: image.convert("RGB"),
    lambda image: image.convert("RGB") if image.mode != "RGB" else image,
    lambda image: image if image.mode == "RGB" else image.convert("RGB"),
)


def _converts_to_rgb(function: Any) -> bool:
    """By its bytecode, since a name proves nothing."""
    if not isinstance(function, FunctionType) or function.__code__.co_argcount != 1:
        return False
    return _instructions(function) in map(_instructions, _RGB_CONVERTERS)


def named(transform: Any) -> Step:
    name = recognise.name_of(transform)
    cls = type(transform)
    if _converts_to_rgb(transform.lambd if name in ("v1.Lambda", "v2.Lambda") else transform):
        name = TO_RGB
    elif (prefix := _PREFIXES.get(cls.__module__)) is not None:
        name = f"{prefix}.{cls.__qualname__}" if _is_untouched(transform) else ""
    return Step(name, transform)


def flatten(transform: Any) -> list[Step]:
    """The steps of nested containers, in order."""
    return [named(step) for _, step in recognise.flatten(transform)]


def why_unknown(step: Step) -> str:
    if step.name and not step.name.endswith(".Lambda"):
        return "Feedline has no native version of it"
    homes = [cls.__module__.partition(".")[0] for cls in type(step.transform).__mro__]
    if homes[0] in _LIBRARIES and not step.name:
        return "it is hooked or patched, or Feedline has no native version of it"
    if not step.name and {"torchvision", "timm"} & set(homes):
        return "it is a subclass, which may do anything"
    return "it is Python code that Feedline does not know"
