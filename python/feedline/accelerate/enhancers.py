"""Lets ImageEnhance's classes work on stand-ins.

An enhancer makes its `degenerate` image when it is constructed, which needs pixels. On a stand-in
that waits until something reads the attribute, and enhance() records one step if nothing has.
"""

import functools
from dataclasses import dataclass
from typing import Any

from PIL import Image

from feedline._core import Enhancement, Plan
from feedline.accelerate import stand_in
from feedline.accelerate.operations import Operation, real
from feedline.accelerate.pillow import PillowHooks
from feedline.accelerate.stand_in import Pending, pending_of
from feedline.hooks.patch import Function, replace
from feedline.loader import pillow_bridge, pillow_match

_WAITING = "_feedline_waiting"


@dataclass(frozen=True, slots=True)
class _Waiting:
    kind: Enhancement
    # The image's record, which it loses if it is changed in place.
    pending: Pending
    # The image as it was at construction.
    twin: Image.Image


class _DegenerateOnDemand:
    """Has no __set__, so an enhancer's own attribute hides it."""

    def __init__(self, construct: Function) -> None:
        self._construct = construct

    def __get__(self, enhancer: Any, owner: type) -> Any:
        waiting = None if enhancer is None else enhancer.__dict__.get(_WAITING)
        if waiting is None:
            raise AttributeError(f"{owner.__name__!r} object has no attribute 'degenerate'")
        other: Any = object.__new__(owner)
        self._construct(other, waiting.twin)
        enhancer.degenerate = other.degenerate
        enhancer.__dict__.pop(_WAITING, None)
        return other.degenerate


def _make_init(original: Function, pillow: PillowHooks, cls: type, kind: Enhancement) -> Function:
    def init(self: Any, image: Any) -> None:
        plain = type(self) is cls and isinstance(image, Image.Image) and not self.__dict__
        pending = pillow.pending(image) if plain else None
        # Color keeps a gray image itself, and a transparent colour is converted with the pixels.
        if (
            pending is None
            or (kind is Enhancement.COLOUR and image.mode == "L")
            or "transparency" in image.info
            or not pillow_match.matches("enhance")
        ):
            original(self, image)
            return
        self.image = image
        if kind is Enhancement.COLOUR:
            self.intermediate_mode = "L"
        twin = stand_in.derive(image, Pending(pending.origin, pending.plan))
        self.__dict__[_WAITING] = _Waiting(kind, pending, twin)

    return init


def _record(image: Image.Image, plan: Plan, kind: Enhancement, factor: Any) -> Plan:
    return plan.enhance(kind, real(factor))


def _make_enhance(original: Function, pillow: PillowHooks) -> Function:
    operation = Operation(_record, keeps_info=False)

    def enhance(self: Any, factor: Any) -> Any:
        waiting = None if "degenerate" in self.__dict__ else self.__dict__.get(_WAITING)
        if waiting is not None and pending_of(self.image) is waiting.pending:
            derived = pillow.derive(self.image, operation, waiting.kind, factor)
            if derived is not None:
                # A blend has the degenerate's info, and only these two make it from the image.
                if waiting.kind in (Enhancement.COLOUR, Enhancement.SHARPNESS):
                    derived.info = waiting.twin.info.copy()
                return derived
        return original(self, factor)

    return enhance


def _getstate(enhancer: Any) -> dict[str, Any]:
    """A copy or a pickle holds what Pillow's would."""
    if _WAITING in enhancer.__dict__:
        enhancer.degenerate = enhancer.degenerate
    return {key: value for key, value in enhancer.__dict__.items() if key != _WAITING}


def install(module: Any, pillow: PillowHooks) -> None:
    for kind, name in pillow_bridge.ENHANCERS.items():
        cls = getattr(module, name)
        cls.degenerate = _DegenerateOnDemand(cls.__init__)
        cls.__getstate__ = _getstate
        replace(cls, "__init__", functools.partial(_make_init, pillow=pillow, cls=cls, kind=kind))
    replace(module._Enhance, "enhance", functools.partial(_make_enhance, pillow=pillow))
