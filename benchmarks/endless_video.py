"""A job with no model that loads clips for ever, and writes one byte for each."""

import argparse
import itertools
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset

import feedline as fl
from plain_video import TRANSFORM, Torchcodec, make_clip

EPOCH = 100_000


class Clips(Dataset[torch.Tensor]):
    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return EPOCH

    def __getitem__(self, index: int) -> Any:
        return make_clip(Torchcodec(self._paths[index % len(self._paths)], 1), "window")


def batches(options: argparse.Namespace) -> Iterable[torch.Tensor]:
    if options.loader == "DataLoader":
        clips = Clips(sorted(options.videos.iterdir()))
        return DataLoader(clips, options.batch_size, num_workers=options.workers)
    field = fl.Video("file", fl.Window(16, 4), TRANSFORM)
    if options.loader == "openings":
        field = fl.Video("file", [0])
    suffixes = sorted({path.suffix for path in options.videos.iterdir()})
    source = fl.mix([fl.folder(options.videos, extensions=suffixes)], samples=EPOCH)
    loader = fl.Loader(source, {"clip": field}, options.batch_size, threads=options.workers)
    return (batch["clip"] for _ in itertools.count() for batch in loader)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loader", choices=["DataLoader", "feedline", "openings"])
    parser.add_argument("videos", type=Path)
    parser.add_argument("batch_size", type=int)
    parser.add_argument("workers", type=int)
    parser.add_argument("cores", type=int, nargs="*", help="to which it is held")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "This DataLoader will create")
    if options.cores:
        os.sched_setaffinity(0, options.cores)
    torch.set_num_threads(1)
    for batch in batches(options):
        os.write(1, bytes(len(batch)))


if __name__ == "__main__":
    main()
