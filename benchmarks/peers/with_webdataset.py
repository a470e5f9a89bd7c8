"""WebDataset reads the tars, and OpenCV, the fastest of the plain decoders, does the rest."""

from collections.abc import Iterator

import cv2
import torch
import webdataset as wds

from peers.task import Task, from_workers
from peers.with_opencv import load


def photos(task: Task) -> Iterator[torch.Tensor]:
    cv2.setNumThreads(0)
    shards = sorted(map(str, task.tars.iterdir()))
    stream = wds.WebDataset(shards, resampled=True, shardshuffle=False).shuffle(task.batch_size)
    return from_workers(task, stream.map(lambda sample: load(sample["jpg"], task.may_reduce)))
