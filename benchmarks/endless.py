"""The same job with no model, written plainly for each loader. It writes a dot for each batch."""

import argparse
import itertools
import os
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import webdataset as wds
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import ImageFolder

import feedline as fl
from recipes import RECIPES, rand_augment

WARMUP_SAMPLES = 256


def with_feedline(data: Path, transform: Any, batch_size: int, threads: int) -> Iterator[Any]:
    source = fl.webdataset(data) if any(data.glob("*.tar")) else fl.folder(data)
    fields: dict[str, Any] = {
        "image": fl.Image("jpg;file", transform),
        "label": fl.Value("cls;label"),
    }
    loader = fl.Loader(source, fields, batch_size, shuffle=True, drop_last=True, threads=threads)
    return itertools.chain.from_iterable(itertools.repeat(loader))


def with_data_loader(data: Path, transform: Any, batch_size: int, workers: int) -> Iterator[Any]:
    """Its one epoch never ends, so that no worker idles or restarts."""
    if shards := sorted(map(str, data.glob("*.tar"))):
        stream = wds.WebDataset(shards, resampled=True, shardshuffle=False).shuffle(100)
        stream = stream.decode("pilrgb").to_tuple("jpg", "cls").map_tuple(transform, None)
        return iter(DataLoader(stream, batch_size, num_workers=workers))
    dataset = ImageFolder(data, transform)
    sampler = RandomSampler(dataset, num_samples=10**9)
    return iter(DataLoader(dataset, batch_size, sampler=sampler, num_workers=workers))


LOADERS = {"feedline": with_feedline, "DataLoader": with_data_loader}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loader", choices=LOADERS)
    parser.add_argument("data", type=Path, help="class folders of JPEGs, or a folder of tars")
    parser.add_argument("recipe", choices=[*RECIPES, "RandAugment"])
    parser.add_argument("batch_size", type=int)
    parser.add_argument("workers", type=int, help="or threads")
    parser.add_argument("--cores", type=int, nargs="+", help="run only on these")
    parser.add_argument("--step", type=float, default=0, help="seconds of sleep after each batch")
    parser.add_argument(
        "--baseline", action="store_true", help="first print the PSS before loading"
    )
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "This DataLoader will create")
    if options.cores:
        os.sched_setaffinity(0, options.cores)
    transform = RECIPES.get(options.recipe) or rand_augment()
    if options.baseline:
        print(psutil.Process().memory_full_info().pss, flush=True)

    batches = LOADERS[options.loader](options.data, transform, options.batch_size, options.workers)
    for number, _batch in enumerate(batches):
        if number * options.batch_size >= WARMUP_SAMPLES:
            print(end=".", flush=True)
        if options.step:
            time.sleep(options.step)


if __name__ == "__main__":
    main()
