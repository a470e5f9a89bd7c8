"""OpenCV's bilinear resize has no antialiasing, so it does less work than the task's."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from peers.task import SIDE, Task, random_crop, through_data_loader

MODES = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


def load(encoded: bytes, may_reduce: bool) -> torch.Tensor:
    # OpenCV cannot read a header alone.
    crop = random_crop(*Image.open(BytesIO(encoded)).size) if may_reduce else None
    by = crop.reduction() if crop else 1
    mode = MODES[by] | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), mode)
    assert pixels is not None
    crop = crop.reduced(by) if crop else random_crop(pixels.shape[1], pixels.shape[0])
    region = pixels[crop.top : crop.top + crop.height, crop.left : crop.left + crop.width]
    small = cv2.resize(region, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
    blue, green, red = cv2.split(cv2.flip(small, 1) if crop.flip else small)
    return torch.from_numpy(np.stack([red, green, blue]))


def photos(task: Task) -> Iterator[torch.Tensor]:
    cv2.setNumThreads(0)
    return through_data_loader(task, lambda path: load(Path(path).read_bytes(), task.may_reduce))
