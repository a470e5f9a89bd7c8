"""The transforms that torchvision lacks: a size that follows the image, within a budget."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image

from feedline import _core
from feedline.loader.recipes.settings import pillow_filter


def _check(step: Any, name: str, least: int, most: int) -> None:
    value = getattr(step, name)
    if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")


def _check_interpolation(step: Any) -> None:
    try:
        pillow_filter(step.interpolation)
    except ValueError:
        choices = ", ".join(each.name.lower() for each in Image.Resampling)
        raise ValueError(
            f"interpolation must be one of {choices}, not {step.interpolation!r}"
        ) from None


def _checked(step: Any, image: Any) -> Image.Image:
    name = type(step).__name__
    if not isinstance(image, Image.Image):
        raise TypeError(
            f"{name} takes a Pillow image, not {type(image).__name__}. "
            "Put it before the step that makes a tensor."
        )
    if min(image.size) < 1:
        raise ValueError(f"{name} cannot resize an empty image")
    return image


def to_bytes(image: Image.Image) -> torch.Tensor:
    """uint8 CHW."""
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1).contiguous()


@dataclass(frozen=True)
class PatchBudget:
    """Resizes an image so that its sides are multiples of a patch, keeping the aspect.

    Each side goes to the nearest multiple. An image that then has more than `max_patches` shrinks,
    and one with fewer than `min_patches` grows. No image ever gets more than `max_patches`, or a
    side of less than one patch. A TCHW clip is resized as torchvision's v2 does it, with antialias.

    Args:
        patch_size: In pixels. For a model that merges 2 x 2 patches of 14, this is 28.
        interpolation: A name, torchvision's InterpolationMode or Pillow's filter.
    """

    max_patches: int
    patch_size: int = 14
    min_patches: int = 1
    interpolation: Any = "bicubic"

    def __post_init__(self) -> None:
        _check(self, "max_patches", 1, 1 << 24)
        _check(self, "patch_size", 1, 1 << 12)
        _check(self, "min_patches", 1, self.max_patches)
        _check_interpolation(self)

    def rule(self) -> _core.PatchBudget:
        return _core.PatchBudget(self.max_patches, self.min_patches, self.patch_size)

    def tokens(self, size: _core.Size) -> int:
        """The number of patches."""
        grid = self.rule().grid(size)
        return grid.width * grid.height

    def tokens_in(self, shape: Sequence[int]) -> int:
        return shape[-2] * shape[-1] // self.patch_size**2

    def tensor_mode(self) -> str:
        """The name of torchvision's InterpolationMode for a clip."""
        name = pillow_filter(self.interpolation).name.lower()
        if name in ("box", "hamming"):
            raise ValueError(f'torch cannot resize a clip with "{name}". Use "bicubic"')
        return "nearest-exact" if name == "nearest" else name

    def _resize_clip(self, clip: torch.Tensor) -> Any:
        v2 = importlib.import_module("torchvision.transforms.v2")
        grid = self.rule().grid(_core.Size(clip.shape[-1], clip.shape[-2]))
        size = [grid.height * self.patch_size, grid.width * self.patch_size]
        return v2.functional.resize(
            clip, size, v2.InterpolationMode(self.tensor_mode()), None, True
        )

    def __call__(self, image: Image.Image | torch.Tensor) -> Any:
        if isinstance(image, torch.Tensor) and image.ndim == 4 and image.numel():
            return self._resize_clip(image)
        image = _checked(self, image)
        grid = self.rule().grid(_core.Size(*image.size))
        size = grid.width * self.patch_size, grid.height * self.patch_size
        return image.resize(size, pillow_filter(self.interpolation))


@dataclass(frozen=True)
class Tiles:
    """Resizes an image to the grid of square tiles that is nearest to its aspect, and cuts it up.

    The result is a uint8 tensor of [tiles, channels, size, size], row by row. In a Loader, a
    ToTensor right behind it applies to each tile. Elsewhere, follow it with a step that takes
    a tensor, such as ToDtype or ConvertImageDtype.

    Args:
        thumbnail: Add the whole image as a last tile, if there is more than one. It does not count
            towards `max_tiles`.
        tokens_per_tile: What a tile costs of a Loader's token budget.
        interpolation: A name, torchvision's InterpolationMode or Pillow's filter.
    """

    size: int
    max_tiles: int
    min_tiles: int = 1
    thumbnail: bool = False
    tokens_per_tile: int = 1
    interpolation: Any = "bicubic"

    def __post_init__(self) -> None:
        _check(self, "size", 1, 1 << 13)
        _check(self, "max_tiles", 1, 1 << 10)
        _check(self, "min_tiles", 1, self.max_tiles)
        _check(self, "tokens_per_tile", 1, 1 << 24)
        _check_interpolation(self)

    def grid(self, size: _core.Size) -> tuple[int, int]:
        """Columns and rows."""
        grid = _core.tile_grid(size, self.size, self.min_tiles, self.max_tiles)
        return grid.width, grid.height

    def tokens(self, size: _core.Size) -> int:
        columns, rows = self.grid(size)
        count = columns * rows
        return (count + bool(self.thumbnail and count > 1)) * self.tokens_per_tile

    def tokens_in(self, shape: Sequence[int]) -> int:
        return shape[0] * self.tokens_per_tile

    def cut(self, image: Image.Image) -> list[Image.Image]:
        columns, rows = self.grid(_core.Size(*_checked(self, image).size))
        side, resample = self.size, pillow_filter(self.interpolation)
        whole = image.resize((columns * side, rows * side), resample)
        tiles = [
            whole.crop((left, top, left + side, top + side))
            for top in range(0, whole.height, side)
            for left in range(0, whole.width, side)
        ]
        if self.thumbnail and len(tiles) > 1:
            tiles.append(image.resize((side, side), resample))
        return tiles

    def __call__(self, image: Image.Image) -> torch.Tensor:
        return torch.stack([to_bytes(tile) for tile in self.cut(image)])
