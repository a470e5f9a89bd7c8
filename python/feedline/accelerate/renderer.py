"""Turns a recorded plan into pixels, and checks the engine against Pillow as it goes."""

import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from PIL import Image

from feedline import _core
from feedline.accelerate.ledger import Ledger, call_site
from feedline.hooks.notice import say_once
from feedline.loader import pillow_bridge

Result = TypeVar("Result")

# Each process checks its first results of each kind, and then one in so many.
CHECKED_FIRST = 4
CHECKED_EVERY = 512


class Origin:
    """The pixels that one or more stand-ins are cut from."""

    __slots__ = ("__weakref__", "derived", "jpeg", "renders", "site", "source")

    def __init__(self, source: _core.Source, site: str = "") -> None:
        self.source = source
        self.jpeg = source if isinstance(source, _core.JpegSource) else None
        # Where the file was loaded.
        self.site = site
        self.renders = 0
        # Its stand-ins that have fewer pixels than it has, or are costly to make.
        self.derived: list[weakref.ref[Image.Image]] = []

    def in_pillow(self) -> Image.Image:
        if (jpeg := self.jpeg) is not None:
            return pillow_bridge.decode_jpeg(jpeg)
        source = self.source
        plan = source.plan()
        return pillow_bridge.image_of(_core.render_bytes(source, plan, False), plan)


@dataclass(frozen=True, slots=True)
class Output(Generic[Result]):
    """One kind of result, and the two ways to make it."""

    name: str
    natively: Callable[[_core.Source, _core.Plan, bool], Result]
    from_pillow: Callable[[Image.Image], Result]
    same: Callable[[Result, Result], bool]


BYTES: Output[bytes] = Output(
    "pixels", _core.render_bytes, lambda image: image.tobytes(), lambda a, b: a == b
)


class Renderer:
    def __init__(self, ledger: Ledger, fast: bool) -> None:
        self.ledger = ledger
        self._fast = fast
        self._off = False
        self._results: dict[str, int] = {}
        # By call site, whether its latest image fed several results.
        self._reused: dict[str, bool] = {}
        os.register_at_fork(after_in_child=self._results.clear)

    @property
    def on(self) -> bool:
        return not (self._off or self.ledger.switched_off())

    def switch_off(self, why: str) -> None:
        """For every process of the job."""
        self._off = True
        self.ledger.add_fallback("switched_off", call_site()[0], why)
        say_once(f"acceleration is off from here on, and Pillow does the work: {why}")

    def render(self, origin: Origin, plan: _core.Plan, output: Output[Result]) -> Result:
        origin.renders += 1
        uncounted = origin.renders == 1 and origin.jpeg is not None
        reason = "acceleration was switched off"
        if self.on:
            try:
                result = self._checked(origin, plan, output)
            except _core.Declined as declined:
                reason = str(declined)
                origin.source = pillow_bridge.snapshot(origin.in_pillow())
                origin.jpeg = None
            except Exception as error:
                self.switch_off(f"{type(error).__name__}: {error}")
            else:
                if uncounted:
                    self.ledger.add("native")
                return result
        if uncounted:
            self.ledger.add_fallback("decode", origin.site, reason)
        return output.from_pillow(pillow_bridge.replay(origin.in_pillow(), plan))

    def _checked(self, origin: Origin, plan: _core.Plan, output: Output[Result]) -> Result:
        source = self._source_of(origin)
        result = output.natively(source, plan, self._fast)
        count = self._results[output.name] = self._results.get(output.name, 0) + 1
        if count <= CHECKED_FIRST or count % CHECKED_EVERY == 0:
            self.ledger.add("self_check")
            exact = output.natively(source, plan, False) if self._fast else result
            expected = output.from_pillow(pillow_bridge.replay(origin.in_pillow(), plan))
            if not output.same(exact, expected):
                raise ArithmeticError(f"in a self-check the engine's {output.name} differed")
        return result

    def _source_of(self, origin: Origin) -> _core.Source:
        """Decodes in whole, once, an image that feeds several crops.

        That shows only at the second crop, so an image is expected to fare as the one before it
        did. Under `fast` that would make pixels depend on history, so there is no guessing.
        """
        if isinstance(origin.source, _core.JpegSource):
            again = origin.renders > 1
            if again or (not self._fast and self._reused.get(origin.site)):
                origin.source = origin.source.decoded()
        if origin.jpeg is not None:
            self._reused[origin.site] = origin.renders > 1
        return origin.source
