"""Turns one step of a uint8 tensor into a native op, or says why it cannot."""

import functools
from typing import Any

from feedline import _core
from feedline.loader import pointwise, torch_match
from feedline.loader.framewise import Named
from feedline.loader.recipes import names, settings, vision_steps
from feedline.loader.recipes.names import Step
from feedline.loader.recipes.settings import Unsupported
from feedline.loader.recipes.translate import (
    is_known,
    reading_settings,
    translate,
    translate_container,
)

# These compute no pixel, so they are the same for a Pillow image and a tensor.
_MOVERS = {"v2.RGB", "v2.Identity", "nn.Identity"} | {
    f"{version}.{name}"
    for version in ("v1", "v2")
    for name in ("CenterCrop", "RandomCrop", "Pad", "RandomHorizontalFlip", "RandomVerticalFlip")
}


def resizes_first(steps: list[Named]) -> list[Named]:
    """Moves each resize of floats ahead of the steps that made them from bytes.

    Those scale and shift, so the result differs only by the rounding and clamping to bytes.
    """
    ordered: list[Named] = []
    waiting: list[Named] = []
    for index, (name, transform) in enumerate(steps):
        if name in vision_steps.RESIZERS and torch_match.method_of(name, transform, fast=True):
            ordered += [step for step in waiting if step[0] in _MOVERS]
            ordered.append(steps[index])
            waiting = [step for step in waiting if step[0] not in _MOVERS]
        elif pointwise.settings_of(name, transform) is not None or (
            waiting and name in _MOVERS and name.endswith("Flip")
        ):
            waiting.append(steps[index])
        elif not waiting and name in _MOVERS:
            ordered.append(steps[index])
        else:
            return ordered + waiting + steps[index:]
    return ordered + waiting


def has_one_fill(transform: Any) -> bool:
    """v2 can have another for each type, and the translators read a Pillow image's."""
    return list(getattr(transform, "_fill", ["others"])) == ["others"]


def why_python(step: Step) -> str:
    if not is_known(step) or step.name == names.TO_RGB:
        return names.why_unknown(step)
    return (
        "it works on a tensor, with torch's arithmetic. Before a ToTensor it would run natively on "
        "each frame, with Pillow's"
    )


def _resize(step: Step, fast: bool) -> _core.Op:
    method = torch_match.method_of(*step, fast)
    if method is None:
        raise Unsupported(
            "torch's pixels could differ from Feedline's. Use v2's bilinear or bicubic, or "
            'precision="fast"'
        )
    resampling = _core.Resampling([method.filter], method.order, method.weighting)
    return vision_steps.RESIZERS[step.name](step.transform, resampling)


def translate_on_bytes(step: Step, fast: bool) -> _core.Op:
    """With `fast`, also a resize that is not bit for bit torchvision's. Raises Unsupported."""
    with reading_settings():
        if step.name in vision_steps.RESIZERS:
            return _resize(step, fast)
        if step.name in _MOVERS:
            settings.require(has_one_fill(step.transform), "a fill for each type")
            return translate(step)
        container = translate_container(step, functools.partial(translate_on_bytes, fast=fast))
    if container is None:
        raise Unsupported(why_python(step))
    return container
