"""Synthetic JPEGs that cost about as much to decode as photos do."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

_SIZES = ((500, 375), (500, 333), (375, 500), (640, 480), (400, 300))


def _texture(random: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Noise whose detail fades with frequency, as a photo's does."""
    total = np.zeros((size[1], size[0], 3), np.float32)
    for cell, strength, channels in ((128, 0.5, 3), (24, 0.25, 3), (6, 0.15, 1), (2, 0.1, 1)):
        shape = (size[1] // cell + 2, size[0] // cell + 2, channels)
        noise = Image.fromarray(random.integers(0, 256, shape, np.uint8).squeeze())
        layer = np.atleast_3d(np.asarray(noise.resize(size, Image.Resampling.BICUBIC)))
        total += (layer.astype(np.float32) - 128) * strength
    return total


def make_photo(random: np.random.Generator, colour: tuple[int, ...]) -> Image.Image:
    """Textured shapes on a ground of the class's colour."""
    width, height = size = _SIZES[random.integers(len(_SIZES))]
    scene = Image.new("RGB", size, colour)
    draw = ImageDraw.Draw(scene)
    for _ in range(8):
        x, y, radius = random.uniform(0, width), random.uniform(0, height), random.uniform(15, 70)
        fill = tuple(random.integers(0, 256, 3).tolist())
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill)
    return Image.fromarray(
        (np.asarray(scene) + _texture(random, size)).clip(0, 255).astype(np.uint8)
    )


def write_photos(folder: Path, classes: int = 10, each: int = 20) -> None:
    """Writes class folders, the same every time."""
    random = np.random.default_rng(0)
    for label in range(classes):
        (folder / f"class{label}").mkdir(parents=True)
        colour = tuple(random.integers(60, 196, 3).tolist())
        for number in range(each):
            path = folder / f"class{label}" / f"{number}.jpg"
            make_photo(random, colour).save(path, quality=94, subsampling=0 if number % 4 else 2)
