from collections.abc import Iterator

import torch
from torchvision.io import ImageReadMode, decode_jpeg, read_file

from peers.task import Task, through_data_loader
from peers.tensors import cropped


def load(path: str) -> torch.Tensor:
    return cropped(decode_jpeg(read_file(path), ImageReadMode.RGB))


def photos(task: Task) -> Iterator[torch.Tensor]:
    return through_data_loader(task, load)
