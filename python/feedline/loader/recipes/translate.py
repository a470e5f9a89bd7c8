"""Turns any one step of a Pillow image into a native op, or says why it cannot."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from feedline._core import Op
from feedline.loader.recipes import names, settings, timm_steps, vision_policies, vision_steps
from feedline.loader.recipes.names import Step
from feedline.loader.recipes.settings import Unsupported, number


@contextlib.contextmanager
def reading_settings() -> Iterator[None]:
    """Settings of an unexpected form are left to the library, which works or says what is wrong."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unsupported(f"Feedline cannot read its settings ({error!r})") from error


def _child(transform: Any, fast: bool) -> Op:
    ops = []
    for step in names.flatten(transform):
        try:
            ops.append(translate(step, fast))
        except Unsupported as reason:
            raise Unsupported(f"it holds {step.label}: {reason}") from None
    return Op.sequence(ops)


def _random_apply(step: Any, ops: list[Op]) -> Op:
    return Op.maybe(number(step.p), Op.sequence(ops))


def _random_choice(step: Any, ops: list[Op]) -> Op:
    if step.p is None:
        return settings.any_of(ops)
    return Op.pick(ops, [number(weight, 0) for weight in step.p], 1, repeats=True)


_CONTAINERS: dict[str, Callable[[Any, list[Op]], Op]] = {
    **dict.fromkeys(("v1.RandomApply", "v2.RandomApply"), _random_apply),
    **dict.fromkeys(("v1.RandomChoice", "v2.RandomChoice"), _random_choice),
    **dict.fromkeys(
        ("v1.RandomOrder", "v2.RandomOrder"), lambda _, ops: settings.in_any_order(ops)
    ),
}

_TRANSLATORS: dict[str, vision_steps.Translator] = {
    **vision_steps.TRANSLATORS,
    **vision_policies.TRANSLATORS,
    **timm_steps.TRANSLATORS,
    names.TO_RGB: lambda _: Op.to_rgb(),
    "fl.PatchBudget": lambda step: Op.resize_to_budget(
        step.rule(), settings.resampling(step.interpolation)
    ),
}


def is_known(step: Step) -> bool:
    return step.name in _TRANSLATORS or step.name in _CONTAINERS


def translate(step: Step, fast: bool = False) -> Op:
    """With `fast`, also a step that is not bit for bit the library's. Raises Unsupported."""
    name, transform = step
    if not is_known(step):
        raise Unsupported(names.why_unknown(step))
    if name.endswith(".GaussianBlur") and not fast:
        raise Unsupported(
            'a rare value would differ from torch\'s by 1. precision="fast" runs it natively'
        )
    with reading_settings():
        if name in _CONTAINERS:
            ops = [_child(child, fast) for child in transform.transforms]
            return _CONTAINERS[name](transform, ops)
        return _TRANSLATORS[name](transform)
