"""fl.load_image on one thread, beside torchvision with Pillow and a bare libjpeg-turbo decode.

Every side gets the same photos and the same crops. The sides take turns on slices of 50 photos, in
a random order, so that a change in the machine's speed falls on all of them.
"""

import argparse
import ctypes
import os
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image

import feedline as fl
import yardstick
from recipes import RECIPES, find_photos
from spread import ratio

SLICE = 50


def build_bare_decoder() -> Any:
    decode = yardstick.build("bare_decode", "libjpeg").decode_region
    decode.argtypes = [ctypes.c_char_p, ctypes.c_size_t, *[ctypes.c_uint] * 5]
    decode.restype = None
    return decode


def with_pillow(path: str, transform: Any) -> Any:
    with open(path, "rb") as file:
        return transform(Image.open(file).convert("RGB"))


def regions_of(paths: list[str], transform: Any) -> list[tuple[Any, ...]]:
    """The bare decoder's arguments for the crops that `transform` is about to draw."""
    crop, *rest = transform.transforms
    regions = []
    for path in paths:
        with Image.open(path) as image:
            top, left, height, width = crop.get_params(image, crop.scale, crop.ratio)
        for step in rest:
            if hasattr(step, "p"):
                torch.rand(1)
        data = Path(path).read_bytes()
        regions.append((data, len(data), left, top, width, height))
    return regions


def time_slice(paths: list[str], transform: Any, bare: Any, seed: int) -> dict[str, float]:
    torch.manual_seed(seed)
    regions = regions_of(paths, transform)
    sides: dict[str, Callable[[int], Any]] = {
        "pillow": lambda i: with_pillow(paths[i], transform),
        "exact": lambda i: fl.load_image(paths[i], transform),
        "fast": lambda i: fl.load_image(paths[i], transform, "fast"),
        "bare": lambda i: bare(*regions[i], 1),
    }
    seconds, last = {}, {}
    for side in random.sample(list(sides), len(sides)):
        torch.manual_seed(seed)
        start = time.perf_counter()
        for i in range(len(paths)):
            last[side] = sides[side](i)
        seconds[side] = time.perf_counter() - start
    if not torch.equal(last["pillow"], last["exact"]):
        raise SystemExit(f"The sides did different work on {paths[-1]}.")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    paths = find_photos(arguments.photos)
    bare = build_bare_decoder()
    torch.set_num_threads(1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    for name, transform in RECIPES.items():
        time_slice(paths, transform, bare, seed=0)
        ms: dict[str, list[float]] = {}
        for number in range(arguments.rounds):
            slices = [
                time_slice(paths[i : i + SLICE], transform, bare, seed=number * len(paths) + i)
                for i in range(0, len(paths), SLICE)
            ]
            for side in slices[0]:
                ms.setdefault(side, []).append(1e3 * sum(s[side] for s in slices) / len(paths))
        medians = ", ".join(f"{side} {statistics.median(ms[side]):.3f}" for side in sorted(ms))
        print(f"{name}, ms a photo: {medians}")
        print(f"  exact, throughput over Pillow's:  {ratio(ms['pillow'], ms['exact'])}")
        print(f"  fast, throughput over Pillow's:   {ratio(ms['pillow'], ms['fast'])}")
        print(f"  exact, time over a bare decode's: {ratio(ms['exact'], ms['bare'])}")


if __name__ == "__main__":
    main()
