"""How well shards are shuffled, and how sequentially they are read, beside WebDataset.

The shards are the hardest case: sorted by class, as when a folder is packed in order.
"""

import argparse
import io
import itertools
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import webdataset as wds
from numpy.typing import NDArray
from torch.utils.data import DataLoader

import feedline as fl

SHARDS, SHARD_SAMPLES, CLASS_SAMPLES, BATCH_SIZE = 100, 2000, 200, 256
SAMPLES = SHARDS * SHARD_SAMPLES

Order = NDArray[np.int64]


def write_shards(folder: Path) -> list[str]:
    paths = [str(folder / f"{shard:03}.tar") for shard in range(SHARDS)]
    for shard, path in enumerate(paths):
        with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
            for number in range(shard * SHARD_SAMPLES, (shard + 1) * SHARD_SAMPLES):
                member = tarfile.TarInfo(f"{number}.cls")
                member.size = len(content := b"%d" % number)
                tar.addfile(member, io.BytesIO(content))
    return paths


def number_of(sample: dict[str, Any]) -> int:
    return int(sample["cls"])


def with_webdataset(paths: list[str], workers: int, buffer: int) -> Iterator[Order]:
    stream = wds.WebDataset(paths, shardshuffle=SHARDS).shuffle(buffer, initial=buffer)
    loader = DataLoader(stream.map(number_of), BATCH_SIZE, num_workers=workers)
    while True:
        yield np.concatenate([batch.numpy() for batch in loader])


def with_feedline(paths: list[str]) -> Iterator[Order]:
    loader = fl.Loader(fl.webdataset(paths), {"n": fl.Value("cls")}, BATCH_SIZE, shuffle=True)
    while True:
        yield np.concatenate([batch["n"].numpy() for batch in loader])


def uniformly() -> Iterator[Order]:
    return (np.random.default_rng(seed).permutation(SAMPLES) for seed in itertools.count())


def classes_in(order: Order, samples: int) -> float:
    windows = order[: SAMPLES // samples * samples].reshape(-1, samples) // CLASS_SAMPLES
    return float(np.mean([len(np.unique(window)) for window in windows]))


def batch_of_each(order: Order) -> Order:
    return np.argsort(order) // BATCH_SIZE


def describe(first: Order, second: Order) -> str:
    assert np.array_equal(np.sort(first), np.arange(SAMPLES))
    batch = batch_of_each(first)
    again = batch_of_each(second)[first]
    figures = [
        f"{classes_in(first, BATCH_SIZE):.0f}",
        f"{classes_in(first, 16 * BATCH_SIZE):.0f}",
        f"{np.mean(batch[1:] == batch[:-1]):.2%}",
        f"{np.mean(again[1:] == again[:-1]):.2%}",
    ]
    return " | ".join(figures)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FEEDLINE_CACHE"] = os.path.join(folder, "cache")
        paths = write_shards(Path(folder))
        sides = {
            "A uniform shuffle": uniformly(),
            "Feedline": with_feedline(paths),
            "WebDataset, 8 workers, buffers of 1,000": with_webdataset(paths, 8, 1000),
            "WebDataset, 8 workers, buffers of 5,000": with_webdataset(paths, 8, 5000),
        }
        print(
            "| | Classes in a batch | In 16 batches | Stored neighbours in one batch "
            "| Batch mates again next epoch |"
        )
        for name, epochs in sides.items():
            print(f"| {name} | {describe(next(epochs), next(epochs))} |", flush=True)
        gaps = np.diff(np.argsort(next(sides["Feedline"])))
        following = np.mean((gaps > 0) & (gaps <= 1024))
        print(f"{following:.1%} of Feedline's reads go on from one of the 1,024 before them")


if __name__ == "__main__":
    main()
