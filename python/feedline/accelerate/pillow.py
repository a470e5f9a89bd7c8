"""Changes Pillow's methods so that they make and accept stand-ins."""

import functools
import types
from typing import Any

from PIL import Image

from feedline import _core
from feedline.accelerate import deferral, operations, stand_in
from feedline.accelerate.ledger import call_site
from feedline.accelerate.operations import Operation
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
# Adding a step copies the plan, so a loop must not grow one for ever.
_MOST_STEPS = 64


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
        self.record_calls(Image.Image, operations.METHODS)
        replace(Image.Image, "point", self._make_point)
        replace(Image.Image, "tobytes", self._make_tobytes)
        replace(Image.Image, "load", self._make_load)
        replace(image_file.ImageFile, "load", self._make_load)
        when_imported(
            "PIL.TiffImagePlugin",
            "counting TIFF files",
            lambda module: replace(module.TiffImageFile, "_load_libtiff", self._make_load),
        )

    def record_calls(self, owner: Any, table: dict[str, Operation]) -> None:
        for name, operation in table.items():
            replace(owner, name, functools.partial(self._make_operation, operation=operation))

    def pending(self, image: Image.Image) -> Pending | None:
        """Makes a stand-in of a file that is opened and not yet loaded, if it can be one."""
        state = image.__dict__
        if state.get("tile") and _LEFT_TO_PILLOW not in state:
            self._defer(image)
        return pending_of(image)

    def _may_adopt(self, image: Image.Image) -> bool:
        width, height = image.size
        return (
            width * height >= _LEAST_ADOPTED_PIXELS
            and image.mode in pillow_bridge.CHANNELS
            and type(image).__module__.startswith("PIL.")
            and self._renderer.on
        )

    def adopt(self, image: Image.Image) -> Pending | None:
        """Copies an ordinary image's pixels into the engine, if that is likely to pay."""
        if not self._may_adopt(image):
            return None
        # Whatever this raises, the caller's operation would have raised.
        image.load()
        if image.mode not in pillow_bridge.CHANNELS:
            return None
        return self._whole(pillow_bridge.snapshot(image))

    def derive(
        self, image: Image.Image, operation: Operation, /, *args: Any, **kwargs: Any
    ) -> Image.Image | None:
        """The result of an operation as a stand-in, or None if Pillow has to make it."""

        def recorded(plan: _core.Plan) -> _core.Plan | None:
            try:
                return operation.record(image, plan, *args, **kwargs)
            except Exception:
                return None

        pending = self.pending(image)
        if pending is None and operation.adopts and self._may_adopt(image):
            # The arguments are tried first, since Pillow refuses bad ones before it loads a file.
            trial = recorded(_core.Plan(*image.size, pillow_bridge.CHANNELS[image.mode]))
            if trial is not None and operations.repays_a_copy(trial):
                pending = self.adopt(image)
        plan = recorded(pending.plan) if pending else None
        if pending is None or plan is None:
            return None
        if (pending.costly and pending.used) or plan.step_count > _MOST_STEPS:
            self._start_afresh(pending)
            return self.derive(image, operation, *args, **kwargs)
        pending.used = True
        derived = stand_in.derive(
            image, Pending(pending.origin, plan, costly=pending.costly or operation.costly)
        )
        if not operation.keeps_info:
            derived.info = {}
        self._retention.note(pending.origin, derived)
        return derived

    def _start_afresh(self, pending: Pending) -> None:
        """Runs a stand-in's steps, so that what is made from it from now on need not."""
        plan = pending.plan
        samples = self._renderer.render(pending.origin, plan, BYTES)
        whole = self._whole(_core.DecodedSource.copy_of(samples, *plan.size, plan.channels))
        # The same object, because a PixelAccess knows its image by it.
        pending.origin, pending.plan, pending.costly = whole.origin, whole.plan, False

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

    def _make_operation(self, original: Function, operation: Operation) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            if args and isinstance(args[0], Image.Image):
                derived = self.derive(args[0], operation, *args[1:], **kwargs)
                if derived is not None:
                    return derived
            return original(*args, **kwargs)

        return call

    def _make_point(self, original: Function) -> Function:
        def point(image: Image.Image, *args: Any, **kwargs: Any) -> Any:
            # Called out here, a function runs once for each value, and its errors are the caller's.
            if args and isinstance(args[0], types.FunctionType) and self.pending(image):
                table = [args[0](value) for value in range(256)] * len(image.mode)
                return original(image, table, *args[1:], **kwargs)
            return original(image, *args, **kwargs)

        return point

    def _make_tobytes(self, original: Function) -> Function:
        def tobytes(image: Image.Image, *args: Any, **kwargs: Any) -> Any:
            pending = self.pending(image)
            if pending is None or kwargs or args not in ((), ("raw",), ("raw", image.mode)):
                return original(image, *args, **kwargs)
            if pending.read:
                self._pixels.settle(image)
                return original(image, *args)
            pending.read = pending.used = True
            return self._renderer.render(pending.origin, pending.plan, BYTES)

        return tobytes
