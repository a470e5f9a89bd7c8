"""Unlike the others it has real epochs, a fixed order, and a new tensor for each batch."""

from collections.abc import Iterator
from typing import Any

import torch
from torchvision.transforms import v2

import feedline as fl
from peers.task import FRAMES, MEAN, SIDE, STD, STRIDE, Task
from recipes import RECIPES

PHOTO_TRANSFORM = RECIPES["ImageNet"]
VIDEO_TRANSFORM = v2.Compose(
    [
        v2.RandomResizedCrop(SIDE),
        v2.RandomHorizontalFlip(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN, STD),
    ]
)


def precision(task: Task) -> Any:
    return "fast" if task.may_reduce else "exact"


def batches(task: Task, field: Any) -> Iterator[torch.Tensor]:
    source = fl.folder(task.files, extensions={path.suffix for path in task.files.iterdir()})
    loader = fl.Loader(
        source, {"x": field}, task.batch_size, shuffle=True, drop_last=True, threads=task.workers
    )
    while True:
        for batch in loader:
            yield batch["x"]


def photos(task: Task) -> Iterator[torch.Tensor]:
    return batches(task, fl.Image("file", PHOTO_TRANSFORM, precision(task)))


def videos(task: Task) -> Iterator[torch.Tensor]:
    return batches(task, fl.Video("file", fl.Window(FRAMES, STRIDE), VIDEO_TRANSFORM))
