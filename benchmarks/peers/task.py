"""What every library has to deliver, and the few lines that most of them share.

A sample is a random crop of 8% to all of the picture, resized to 224 x 224, flipped half of the
time, and normalised to float32. A clip is 16 such frames at stride 4, from a random start.
"""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset

SIDE = 224
FRAMES, STRIDE = 16, 4
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Task:
    # Files of one kind, and tars of the same photos.
    files: Path
    tars: Path
    batch_size: int
    # Processes or threads, whichever the library uses.
    workers: int
    # Whether a JPEG may be decoded at a half, a quarter or an eighth of its size.
    may_reduce: bool
    # One of the library's ways, as `roster.py` names them.
    way: str

    def paths(self) -> Iterator[str]:
        """Each file once, in a new order, and so on for ever."""
        paths = sorted(map(str, self.files.iterdir()))
        while True:
            yield from random.sample(paths, len(paths))


@dataclass(frozen=True)
class Crop:
    left: int
    top: int
    width: int
    height: int
    flip: bool

    def reduction(self) -> int:
        """The most by which the picture can shrink before the crop is smaller than the result."""
        return next((n for n in (8, 4, 2) if min(self.width, self.height) >= n * SIDE), 1)

    def reduced(self, by: int) -> "Crop":
        return Crop(self.left // by, self.top // by, self.width // by, self.height // by, self.flip)


def random_crop(width: int, height: int) -> Crop:
    """As torchvision's RandomResizedCrop chooses, without the cost of its tensors."""
    flip = random.random() < 0.5
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        aspect = (4 / 3) ** random.uniform(-1, 1)
        across, down = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < across <= width and 0 < down <= height:
            left, top = random.randint(0, width - across), random.randint(0, height - down)
            return Crop(left, top, across, down, flip)
    across, down = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    return Crop((width - across) // 2, (height - down) // 2, across, down, flip)


def random_window(frames: int) -> list[int]:
    start = random.randrange(max(frames - (FRAMES - 1) * STRIDE, 1))
    return [min(start + STRIDE * place, frames - 1) for place in range(FRAMES)]


def normalised(batches: Iterator[torch.Tensor]) -> Iterator[torch.Tensor]:
    """From bytes with the channels third from last.

    A whole batch at a time, and into one buffer, since fresh pages would cost more than the sums.
    """
    scale = 1 / (255 * torch.tensor(STD).view(3, 1, 1))
    shift = -(torch.tensor(MEAN) / torch.tensor(STD)).view(3, 1, 1)
    out = torch.empty(0)
    for batch in batches:
        out.resize_(batch.shape).copy_(batch)
        yield torch.addcmul(shift, out, scale, out=out)


class _Samples(IterableDataset[Any]):
    def __init__(self, task: Task, load: Callable[[str], Any]) -> None:
        self._task, self._load = task, load

    def __iter__(self) -> Iterator[Any]:
        return map(self._load, self._task.paths())


def through_data_loader(task: Task, load: Callable[[str], Any]) -> Iterator[torch.Tensor]:
    return from_workers(task, _Samples(task, load))


def from_workers(task: Task, samples: IterableDataset[Any]) -> Iterator[torch.Tensor]:
    """Bytes cross between the processes, no epoch ends, and no worker waits for its turn."""
    loader = DataLoader(samples, task.batch_size, num_workers=task.workers, in_order=False)
    return normalised(iter(loader))
