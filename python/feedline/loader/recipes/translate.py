"""Turns any one step of a Pillow image into a native op, or says why it cannot."""

import contextlib
import functools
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


def _child(transform: Any, translate: Callable[[Step], Op]) -> Op:
    ops = []
    for step in names.flatten(transform):
        try:
            ops.append(translate(step))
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
}


def is_known(step: Step) -> bool:
    return step.name in _TRANSLATORS or step.name in _CONTAINERS


def translate_container(step: Step, translate: Callable[[Step], Op]) -> Op | None:
    """None if the step is no random container."""
    if step.name not in _CONTAINERS:
        return None
    ops = [_child(child, translate) for child in step.transform.transforms]
    return _CONTAINERS[step.name](step.transform, ops)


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
        container = translate_container(step, functools.partial(translate, fast=fast))
        return container or _TRANSLATORS[name](transform)
