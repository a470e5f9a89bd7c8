from collections.abc import Iterator
from typing import IO

import numpy as np
import torch
from PIL import Image

from peers.task import SIDE, Task, random_crop, through_data_loader


def load(file: str | IO[bytes], may_reduce: bool) -> torch.Tensor:
    image: Image.Image = Image.open(file)
    crop = random_crop(*image.size)
    if may_reduce and (by := crop.reduction()) > 1:
        image.draft("RGB", (image.width // by, image.height // by))
        crop = crop.reduced(by)
    box = crop.left, crop.top, crop.left + crop.width, crop.top + crop.height
    image = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box).convert("RGB")
    if crop.flip:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


def photos(task: Task) -> Iterator[torch.Tensor]:
    return through_data_loader(task, lambda path: load(path, task.may_reduce))
