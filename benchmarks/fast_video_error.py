"""How far `fast` clips are from `exact` ones, in 8-bit levels, and what they gain."""

import argparse
import functools
from pathlib import Path

import torch
from torchvision.transforms import v2

import feedline as fl
from fast_error import compare

SAMPLERS: dict[str, fl.Window | fl.Uniform] = {
    "window": fl.Window(16, 4),
    "spread": fl.Uniform(8, random=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each is one set of videos")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for folder in options.folders:
        for name, frames in SAMPLERS.items():
            crop = v2.RandomResizedCrop(224)
            load = functools.partial(fl.load_video, frames=frames, transform=crop)
            figures = compare(sorted(folder.iterdir()), load, options.rounds)
            print(f"{folder.name}, {name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
