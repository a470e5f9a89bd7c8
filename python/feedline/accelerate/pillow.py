"""Changes Pillow's methods so that they make and accept stand-ins."""

import functools
from collections.abc import Callable
from typing import Any

from PIL import Image

from feedline import _core
from feedline.accelerate import deferral, operations, stand_in
from feedline.accelerate.ledger import call_site
from feedline.accelerate.renderer import BYTES, Origin, Renderer
from feedline.accelerate.retention import Retention
from feedline.accelerate.stand_in import Pending, pending_of
from feedline.hooks.imports import when_imported
from feedline.hooks.notice import say_once
from feedline.hooks.patch import Function, replace
from feedline.loader import pillow_bridge, pillow_match

_LEFT_TO_PILLOW = "_feedline_left_to_pillow"
# Below this, copying pixels into the engine costs more than it saves.
_LEAST_ADOPTED_PIXELS = 64 * 64


class PillowHooks:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._pixels = stand_in.PixelsOnDemand(renderer)
        self._retention = Retention(self._pixels.settle)

    def install(self, image_file: Any) -> None:
        if not hasattr(Image.Image(), "_mode"):
            raise RuntimeError("it needs Pillow 10.1 or later")
        # Asked before anything is replaced, and before a fork, so that workers need not ask.
        pillow_match.decodes_jpeg_alike()
        if pillow_match.pass_order() is None:
            say_once("this Pillow resizes differently from the engine, so resizing is left to it")

        self._pixels.install(on_copy=self._retention.note)
        for name, record in operations.RECORDERS.items():
            make = functools.partial(self._make_operation, record=record, adopts=name == "resize")
            replace(Image.Image, name, make)
        replace(Image.Image, "tobytes", self._make_tobytes)
        replace(Image.Image, "load", self._make_load)
        replace(image_file.ImageFile, "load", self._make_load)
        when_imported(
            "PIL.TiffImagePlugin",
            "counting TIFF files",
            lambda module: replace(module.TiffImageFile, "_load_libtiff", self._make_load),
        )

    def pending(self, image: Image.Image) -> Pending | None:
        """Makes a stand-in of a file that is opened and not yet loaded, if it can be one."""
        state = image.__dict__
        if state.get("tile") and _LEFT_TO_PILLOW not in state:
            self._defer(image)
        return pending_of(image)

    def adopt(self, image: Image.Image) -> Pending | None:
        """Copies an ordinary image's pixels into the engine, if that is likely to pay."""
        width, height = image.size
        if (
            image.mode not in pillow_bridge.CHANNELS
            or width * height < _LEAST_ADOPTED_PIXELS
            or not type(image).__module__.startswith("PIL.")
            or not self._renderer.on
        ):
            return None
        # Whatever this raises, the caller's operation would have raised.
        image.load()
        if image.mode not in pillow_bridge.CHANNELS:
            return None
        return self._whole(pillow_bridge.snapshot(image))

    def _whole(self, source: _core.Source, site: str = "") -> Pending:
        origin = Origin(source, site)
        self._retention.add(origin)
        return Pending(origin, source.plan())

    def _defer(self, image: Image.Image) -> None:
        site, _ = call_site()
        start_ns = _core.now_ns()
        taken = deferral.take_over(image) if self._renderer.on else "acceleration was switched off"
        _core.emit(_core.Kind.DECODE, 0, start_ns)
        if isinstance(taken, str):
            image.__dict__[_LEFT_TO_PILLOW] = True
            self._renderer.ledger.add_fallback("decode", site, taken)
        else:
            stand_in.make_pending(image, self._whole(taken, site))

    def _make_load(self, original: Function) -> Function:
        def load(image: Image.Image) -> Any:
            pending = self.pending(image)
            if pending is None:
                return original(image)
            return stand_in.PixelAccess(image, pending, self._pixels)

        return load

    def _make_operation(
        self, original: Function, record: Callable[..., _core.Plan | None], adopts: bool
    ) -> Function:
        def operation(image: Image.Image, *args: Any, **kwargs: Any) -> Any:
            def recorded(plan: _core.Plan) -> _core.Plan | None:
                try:
                    return record(image, plan, *args, **kwargs)
                except Exception:
                    return None

            pending = self.pending(image)
            # The arguments are tried first, since Pillow refuses bad ones before it loads a file.
            if pending is None and adopts and recorded(_core.Plan(*image.size, 1)):
                pending = self.adopt(image)
            plan = recorded(pending.plan) if pending else None
            if pending is None or plan is None:
                return original(image, *args, **kwargs)
            derived = stand_in.derive(image, Pending(pending.origin, plan))
            self._retention.note(pending.origin, derived)
            return derived

        return operation

    def _make_tobytes(self, original: Function) -> Function:
        def tobytes(image: Image.Image, *args: Any, **kwargs: Any) -> Any:
            pending = self.pending(image)
            if pending is None or kwargs or args not in ((), ("raw",), ("raw", image.mode)):
                return original(image, *args, **kwargs)
            if pending.read:
                self._pixels.settle(image)
                return original(image, *args)
            pending.read = True
            return self._renderer.render(pending.origin, pending.plan, BYTES)

        return tobytes
