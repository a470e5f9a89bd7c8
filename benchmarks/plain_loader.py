"""An ordinary DataLoader script with no model. It prints its own samples a second."""

import argparse
import time

import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import ImageFolder

from recipes import RECIPES

WARMUP_SAMPLES = 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("--workers", type=int, required=True)
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument(
        "--samples", type=int, help="without it: write a dot for each batch, forever"
    )
    arguments = parser.parse_args()

    torch.manual_seed(0)
    dataset = ImageFolder(arguments.photos, RECIPES[arguments.recipe])
    # Endless in effect, so that no worker is idle at either end of the measurement.
    sampler = RandomSampler(dataset, num_samples=10**9)
    loader = DataLoader(
        dataset, arguments.batch_size, sampler=sampler, num_workers=arguments.workers
    )
    batches = iter(loader)

    def take(samples: int) -> float:
        # Workers deliver in rounds, so whole rounds are timed.
        round_size = arguments.batch_size * max(arguments.workers, 1)
        count = -(-samples // round_size) * round_size
        start = time.perf_counter()
        for _ in range(count // arguments.batch_size):
            next(batches)
        return float(count / (time.perf_counter() - start))

    take(WARMUP_SAMPLES)
    while arguments.samples is None:
        next(batches)
        print(end=".", flush=True)
    print(take(arguments.samples))


if __name__ == "__main__":
    main()
