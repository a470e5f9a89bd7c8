"""Names the steps that a recipe can hold, among them the functions that only convert to RGB."""

import dis
import os
import sys
from types import FunctionType
from typing import Any, NamedTuple

from feedline.loader import recognise

TO_RGB = "convert to RGB"
TO_BYTES = "to a uint8 tensor"

_LIBRARIES = ("torch", "torchvision", "timm", "feedline")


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
    if _converts_to_rgb(transform.lambd if name in ("v1.Lambda", "v2.Lambda") else transform):
        name = TO_RGB
    return Step(name, transform)


def flatten(transform: Any) -> list[Step]:
    """The steps of nested containers, in order."""
    return [named(step) for _, step in recognise.flatten(transform)]


def spelled_out(first: Step) -> list[Step]:
    """A model's `weights.transforms()` as the steps that it takes on a Pillow image."""
    if first.name != "preset.ImageClassification":
        return [first]
    v1, preset = sys.modules["torchvision.transforms"], first.transform
    try:
        steps = (
            v1.Resize(preset.resize_size, preset.interpolation, antialias=preset.antialias),
            v1.CenterCrop(preset.crop_size[0] if len(preset.crop_size) == 1 else preset.crop_size),
            v1.ToTensor(),
            v1.Normalize(preset.mean, preset.std),
        )
    except (TypeError, ValueError):
        return [first]
    return [named(step) for step in steps]


def why_unknown(step: Step) -> str:
    if step.name and not step.name.endswith(".Lambda"):
        return "Feedline has no native version of it"
    homes = [cls.__module__.partition(".")[0] for cls in type(step.transform).__mro__]
    if homes[0] in _LIBRARIES and not step.name:
        return "it is hooked or patched, or Feedline has no native version of it"
    if not step.name and {"torchvision", "timm"} & set(homes):
        return "it is a subclass, which may do anything"
    return "it is Python code that Feedline does not know"
