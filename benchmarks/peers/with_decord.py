from collections.abc import Iterator

import decord
import torch

from peers.task import Task, random_window, through_data_loader
from peers.tensors import cropped


def load(path: str) -> torch.Tensor:
    decord.bridge.set_bridge("torch")
    video = decord.VideoReader(path, num_threads=1)
    return cropped(video.get_batch(random_window(len(video))).permute(0, 3, 1, 2))


def videos(task: Task) -> Iterator[torch.Tensor]:
    return through_data_loader(task, load)
