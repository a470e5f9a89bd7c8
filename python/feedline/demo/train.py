"""Trains a small image classifier with plain PyTorch and torchvision: python train.py PHOTOS"""

import argparse
import os
from pathlib import Path

import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision import transforms

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def list_photos(root: Path) -> list[Path]:
    # macOS leaves files such as ._cat.jpg beside the photos.
    found = (path for path in root.rglob("*") if not path.name.startswith("."))
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES and path.is_file())


class Photos(Dataset[tuple[torch.Tensor, int]]):
    """A photo's class is its folder."""

    def __init__(self, root: Path) -> None:
        self.paths = list_photos(root)
        self.classes = {f: i for i, f in enumerate(sorted({path.parent for path in self.paths}))}
        self.transform = transforms.Compose(
            [
                transforms.RandomResizedCrop(224),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
            ]
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path = self.paths[index]
        try:
            with Image.open(path) as file:
                image = file.convert("RGB")
        except OSError as error:
            raise OSError(f"{path} cannot be read, so remove or replace it: {error}") from None
        return self.transform(image), self.classes[path.parent]


def make_model(classes: int) -> nn.Module:
    """Small enough that a CPU outruns the loader, as a GPU does with a large model."""
    return nn.Sequential(
        nn.Conv2d(3, 16, kernel_size=4, stride=8),
        nn.ReLU(),
        nn.Conv2d(16, 32, kernel_size=3, stride=3),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, max(classes, 2)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--batch-size", type=int, default=32)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    dataset = Photos(arguments.photos)
    loader = DataLoader(
        dataset,
        batch_size=arguments.batch_size,
        sampler=RandomSampler(dataset, num_samples=arguments.steps * arguments.batch_size),
        num_workers=min(len(os.sched_getaffinity(0)), 2),
    )
    model = make_model(len(dataset.classes))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for step, (images, labels) in enumerate(loader):
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)


if __name__ == "__main__":
    main()
