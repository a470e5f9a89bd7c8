"""The crop of those libraries that decode to a tensor."""

import torch
from torchvision.transforms.v2 import functional as F

from peers.task import SIDE, random_crop


def cropped(pixels: torch.Tensor) -> torch.Tensor:
    """While they are still bytes with the channels innermost, which torch resizes fastest."""
    crop = random_crop(pixels.shape[-1], pixels.shape[-2])
    small: torch.Tensor = F.resized_crop(
        pixels, crop.top, crop.left, crop.height, crop.width, [SIDE, SIDE]
    )
    return small.flip(-1) if crop.flip else small
