"""How far `fast` is from `exact`, in 8-bit levels, and what it gains."""

import argparse
import functools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import torch
from torchvision import transforms as T

import feedline as fl
from recipes import RECIPES, find_photos
from spread import ratio

Precision = Literal["exact", "fast"]
# From a path and the keyword `precision` to uint8 pixels.
Load = Callable[..., torch.Tensor]


def timed(load: Load, path: Any, precision: Precision, seed: int) -> tuple[torch.Tensor, float]:
    torch.default_generator.manual_seed(seed)
    start = time.perf_counter()
    image = load(path, precision=precision)
    return image, time.perf_counter() - start


def compare(paths: list[Any], load: Load, rounds: int = 5) -> str:
    """Errors are over the crops that changed, and the gain is over all."""
    histogram = torch.zeros(256, dtype=torch.int64)
    psnrs = []
    seconds: dict[Precision, list[float]] = {"exact": [0.0] * rounds, "fast": [0.0] * rounds}
    for seed, path in enumerate(paths * rounds):
        images = {}
        for precision in sorted(seconds, reverse=seed % 2 == 1):
            images[precision], took = timed(load, path, precision, seed)
            seconds[precision][seed // len(paths)] += took
        error = (images["exact"].int() - images["fast"].int()).abs().flatten()
        if error.any():
            histogram += error.bincount(minlength=256)
            psnrs.append(10 * math.log10(255**2 / error.float().square().mean().item()))
    if not psnrs:
        return "no crop changed"
    shares = histogram / histogram.sum()
    return (
        f"{len(psnrs) / len(paths) / rounds:.1%} of crops changed; "
        f"error mean {(shares * torch.arange(256)).sum():.2f}, "
        f"p99 {int((shares.cumsum(0) < 0.99).sum())}, max {int(histogram.nonzero().max())}; "
        f"PSNR median {sorted(psnrs)[len(psnrs) // 2]:.1f} dB, least {min(psnrs):.1f} dB; "
        f"throughput over exact's {ratio(seconds['exact'], seconds['fast'])}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    paths = find_photos(parser.parse_args().photos)
    torch.set_num_threads(1)
    for name, recipe in RECIPES.items():
        crop = recipe.transforms[0]
        # The small size shows what a large photo meets at 224.
        for size in (224, 64):
            resized = T.RandomResizedCrop(size, crop.scale, crop.ratio, crop.interpolation)
            load = functools.partial(fl.load_image, transform=T.Compose([resized, T.PILToTensor()]))
            print(f"{name} at {size}: {compare(paths, load)}")


if __name__ == "__main__":
    main()
