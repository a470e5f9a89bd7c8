"""Gives a clip to a transform that needs Pillow images: frame by frame, with the same draws."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image

from feedline.loader.collation import stack_if_alike
from feedline.loader.pointwise import TO_TENSOR, Conversion
from feedline.loader.recipes.shapes import to_bytes

Named = TypeVar("Named", bound=tuple[str, Any])

_NEED_PILLOW = TO_TENSOR - {"v2.ToImage"} | {"fl.Tiles"}


def pillow_steps(steps: list[Named]) -> list[Named] | None:
    """What is done to each frame's Pillow image. None if the steps take the clip as a tensor."""
    if steps and steps[0][0][3:] == "ToPILImage" and steps[0][1].mode in (None, "RGB"):
        return steps[1:]
    needed = any(
        name in _NEED_PILLOW or (name.startswith("timm.") and name != "timm.RandomErasing")
        for name, _ in steps
    )
    return steps if needed else None


def frames_of(clip: torch.Tensor, conversion: Conversion | None) -> Iterator[Any]:
    """Each frame as the steps before it would give it: without a conversion, as a Pillow image."""
    for frame in clip:
        if conversion is None:
            yield Image.fromarray(frame.permute(1, 2, 0).squeeze(2).contiguous().numpy())
        elif conversion.channels_last and frame.ndim == 3:
            dense = frame.permute(1, 2, 0).contiguous()
            yield dense.permute(2, 0, 1).as_subclass(conversion.tensor_type)
        else:
            yield frame.as_subclass(conversion.tensor_type)


def joined(frames: Sequence[Any]) -> Any:
    """The frames' results as a clip."""
    tensors = [to_bytes(each) if isinstance(each, Image.Image) else each for each in frames]
    return stack_if_alike(
        [torch.tensor(each) if type(each) is np.ndarray else each for each in tensors]
    )
