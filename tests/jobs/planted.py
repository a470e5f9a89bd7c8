"""A job whose stages sleep for known times. Its options are the habits that trouble profilers."""

import argparse
import contextlib
import os
import queue
import random
import signal
import threading
import time

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, default_collate

if __name__ == "__main__":
    import no_compiler  # noqa: F401

from torchvision import transforms as T

SLOW_TRANSFORM_S, USER_CODE_S, COLLATE_S = 0.006, 0.002, 0.004


def slow_transform(image):
    time.sleep(SLOW_TRANSFORM_S)
    return image


def slow_collate(samples):
    time.sleep(COLLATE_S)
    return default_collate(samples)


class Planted:
    def __init__(self, path, length=24):
        self.path, self.length = path, length
        self.resize = T.Resize((8, 8))
        self.transform = T.Compose([slow_transform, T.ToTensor()])

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        time.sleep(USER_CODE_S)
        image = self.transform(self.resize(Image.open(self.path).convert("RGB")))
        return image, random.random() + np.random.rand() + torch.rand(1).item()


class Endless(IterableDataset):
    def __init__(self, path):
        self.planted = Planted(path)

    def __iter__(self):
        while True:
            yield self.planted[0]


def in_background(batches, ready):
    threading.Thread(target=lambda: [ready.put(b) for b in batches], daemon=True).start()
    while True:
        yield ready.get()


def epochs(loader, count):
    for _ in range(count):
        yield from loader


def stubborn(loader):
    batches = iter(loader)
    while True:
        with contextlib.suppress(BaseException):
            yield next(batches)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("path")
    parser.add_argument("habits", nargs="*")
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--samples", type=int, default=24)
    parser.add_argument("--epochs", type=int, default=1000)
    parser.add_argument("--model-s", type=float, default=0)
    parser.add_argument("--accumulate", type=int, default=1)
    arguments = parser.parse_args()
    habits = arguments.habits

    dataset = Planted(arguments.path, arguments.samples)
    if "endless" in habits:
        dataset = Endless(arguments.path)
    loader = DataLoader(dataset, 4, num_workers=arguments.workers, collate_fn=slow_collate)
    batches = stubborn(loader) if "stubborn" in habits else epochs(loader, arguments.epochs)
    if "zipped" in habits:
        batches = zip(batches, DataLoader(range(10**6), 7), strict=False)
    if "unused-optimizer" in habits:
        batches = epochs(DataLoader(range(10), 4, collate_fn=tuple), 10**9)
    if "background" in habits:
        ready = queue.SimpleQueue() if "simple-queue" in habits else queue.Queue(1)
        batches = in_background(batches, ready)
    count = 0 if "no-optimizer" in habits else 2
    optimizers = [torch.optim.SGD([torch.zeros(1, requires_grad=True)]) for _ in range(count)]
    evaluation = DataLoader(Planted(arguments.path, 3), batch_size=1)

    def evaluate():
        if "evaluates" in habits:
            with torch.no_grad():
                list(evaluation)

    evaluate()
    for number, _ in enumerate(batches, start=1):
        print("batch", number, flush=True)
        time.sleep(arguments.model_s)
        if number % arguments.accumulate == 0:
            for optimizer in optimizers:
                with contextlib.suppress(BaseException if "stubborn" in habits else ()):
                    optimizer.step()
        evaluate()
        if "killed" in habits and number == 9:
            os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
