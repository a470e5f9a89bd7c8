"""The parts of a compiled transform that run natively, and how Python calls them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from feedline import _core
from feedline.loader import pillow_bridge
from feedline.loader.recipes.ending import Ending
from feedline.loader.recipes.erasing import raw_bytes
from feedline.loader.recipes.names import Step


def tensor_of(capsule: object, dtype: torch.dtype, shape: list[int]) -> torch.Tensor:
    """From the bytes that the engine hands over."""
    return torch.from_dlpack(capsule).view(dtype).view(shape)  # type: ignore[attr-defined]


def view_of(first_stream: int, ops: list[_core.Op], ending: Ending | None) -> _core.View:
    if ending is None:
        return _core.View(first_stream, ops, None, 1, b"", b"", [])
    tables = {} if ending.keeps_samples else ending.tables
    gray, rgb = (raw_bytes(tables[count]) if count in tables else b"" for count in (1, 3))
    normals = ending.conversions[3].normals if 3 in tables else ()
    return _core.View(
        first_stream, ops, ending.tiling, ending.dtype.itemsize, gray, rgb, ending.erasings, normals
    )


@dataclass(frozen=True, slots=True)
class NativeView:
    """What a placement needs to know of a whole transform."""

    view: _core.View
    # None if Python has a part in it.
    ending: Ending | None
    steps: list[Step]


@dataclass(frozen=True, slots=True)
class NativeStage:
    """Steps that follow one another natively. Without an ending, the result is a Pillow image."""

    view: _core.View
    ending: Ending | None
    # The same steps, for an image that the engine declines.
    as_python: Callable[[Any], Any]
    # Whether the tensor goes on to a Python step, whose result may depend on its class and layout.
    hands_on: bool = False
    # The Python half of a last step whose first half is native.
    finish: Callable[[Any], Any] | None = None

    def render(
        self, source: _core.Source, drawing: _core.Drawing, fast: bool, info: dict[Any, Any]
    ) -> Any:
        """Raises Declined if the source's data is damaged."""
        plan = drawing.plan
        if self.ending is None:
            image = pillow_bridge.image_of(_core.render_bytes(source, plan, fast), plan)
            image.info = info.copy()
            return image
        conversion, shape = self.ending.conversions[plan.channels], drawing.shape
        interleaved = self.hands_on and conversion.channels_last and len(shape) == 3
        values = self.view.render(source, drawing, fast, interleaved)
        if interleaved:
            tensor = tensor_of(values, self.ending.dtype, [*shape[1:], shape[0]]).permute(2, 0, 1)
        else:
            tensor = tensor_of(values, self.ending.dtype, shape)
        if self.hands_on and conversion.tensor_type is not torch.Tensor:
            tensor = tensor.as_subclass(conversion.tensor_type)
        return self.finish(tensor) if self.finish else tensor
