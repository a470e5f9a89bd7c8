"""The jobs of soak.py. Between epochs each prints its samples so far, and waits for a line."""

import argparse
import contextlib
import csv
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, Subset
from torchvision import transforms as T
from torchvision.transforms import v2

import feedline as fl

BATCH_SIZE = 64
IMAGES = "file;jpg;png;webp;bmp;gif"
TRANSFORM = T.Compose(
    [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(0.5, 0.25)]
)


def tokenize(text: str) -> torch.Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


def loader_of(data: str, fields: dict[str, fl.Field], **options: Any) -> fl.Loader:
    """Half of its samples are loose files, and half are in tars."""
    shards = fl.webdataset(f"{data}/*.tar", **options)
    source = fl.mix([fl.manifest(f"{data}/rows.csv", **options), shards])
    return fl.Loader(source, fields, BATCH_SIZE, shuffle=True, on_error="skip", threads=2)


def epochs_of(loader: fl.Loader) -> Iterator[int]:
    """Saves the state after every batch, and loads it in the middle of each epoch."""
    while True:
        samples = 0
        for number, batch in enumerate(loader):
            samples += len(batch["text"])
            state = json.dumps(loader.state_dict())
            if number == len(loader) // 2:
                loader.load_state_dict(json.loads(state))
        if not loader.failures:
            raise SystemExit("No damaged sample was skipped.")
        yield samples


def images(data: str, **options: Any) -> Iterator[int]:
    image = fl.Image(IMAGES, TRANSFORM)
    return epochs_of(loader_of(data, {"image": image, "text": fl.Text("txt")}, **options))


def cached(data: str) -> Iterator[int]:
    """The cache is too small for the data, so every epoch reads from both."""
    return images(data, storage=fl.Storage(cache="data-cache", cache_bytes="1MiB"))


def videos(data: str) -> Iterator[int]:
    transform = v2.Compose([v2.RandomResizedCrop(32), v2.ToDtype(torch.float32, scale=True)])
    clip = fl.Video("file;mp4;mkv;ts;webm", fl.Window(4, 2), transform)
    return epochs_of(loader_of(data, {"clip": clip, "text": fl.Text("txt")}))


def with_python(data: str) -> fl.Loader:
    """Its batches have no fixed size, and Python makes part of each sample."""
    return loader_of(data, {"image": fl.Image(IMAGES), "text": fl.Text("txt", tokenize, pad=0)})


def reopened(data: str) -> Iterator[int]:
    """Each loader resumes the last one, gives a batch, and is dropped without being closed."""
    state = with_python(data).state_dict()
    while True:
        loader = with_python(data)
        loader.load_state_dict(state)
        samples = sum(len(batch["text"]) for batch in itertools.islice(loader, 1))
        state = loader.state_dict()
        yield samples


class Captioned(Dataset[tuple[torch.Tensor, str]]):
    def __init__(self, data: Path) -> None:
        with (data / "rows.csv").open(encoding="utf-8") as file:
            self.rows = [(data / row["file"], row["txt"]) for row in csv.DictReader(file)]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, str]:
        path, text = self.rows[index]
        with contextlib.suppress(OSError), Image.open(path) as image:
            return TRANSFORM(image.convert("RGB")), text
        return self[(index + 1) % len(self)]


def data_loader(data: str) -> Iterator[int]:
    """Training's workers last, and validation's is forked for each epoch."""
    dataset = Captioned(Path(data))
    training = DataLoader(dataset, BATCH_SIZE, True, num_workers=2, persistent_workers=True)
    validation = DataLoader(Subset(dataset, range(BATCH_SIZE)), BATCH_SIZE, num_workers=1)
    model = torch.nn.Linear(32, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    while True:
        for pixels, _ in training:
            optimizer.zero_grad()
            model(pixels).square().mean().backward()
            optimizer.step()
        with torch.no_grad():
            for pixels, _ in validation:
                model(pixels)
        yield len(dataset) + BATCH_SIZE


JOBS: dict[str, Callable[[str], Iterator[int]]] = {
    "images": images,
    "python": lambda data: epochs_of(with_python(data)),
    "reopened": reopened,
    "videos": videos,
    "cached": cached,
    "DataLoader": data_loader,
}


def wait_for_prefetch() -> None:
    """Once it is full, it holds as much at every pause."""
    before_s = -1.0
    while (now_s := time.process_time()) - before_s > 0.001:
        before_s = now_s
        time.sleep(0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("data")
    parser.add_argument("samples", type=int)
    parser.add_argument("pauses", type=int)
    parser.add_argument("leak_bytes", type=int)
    options = parser.parse_args()
    torch.set_num_threads(1)
    epochs, samples, leaked = JOBS[options.job](options.data), 0, []
    for pause in range(1, options.pauses + 1):
        before = samples
        while samples == before or samples < options.samples * pause / options.pauses:
            samples += next(epochs)
        leaked.append(b"x" * (options.leak_bytes * (samples - before)))
        wait_for_prefetch()
        print(samples, flush=True)
        sys.stdin.readline()


if __name__ == "__main__":
    main()
