"""What every run does to a sample: the usual training recipe, for images or for clips."""

import torch
from torchvision.transforms import v2

import feedline as fl

_FRAMES, _STRIDE = 8, 4
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def field(media: str, column: str, side: int) -> "fl.Field":
    steps = [
        v2.RandomResizedCrop(side),
        v2.RandomHorizontalFlip(),
        *([v2.ToImage()] if media == "image" else []),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(_MEAN, _STD),
    ]
    if media == "image":
        return fl.Image(column, transform=v2.Compose(steps))
    return fl.Video(column, fl.Window(_FRAMES, _STRIDE), transform=v2.Compose(steps))


def describe(media: str, side: int) -> str:
    frames = f"{_FRAMES} frames at a stride of {_STRIDE}, " if media == "video" else ""
    return f"{frames}a random resized crop to {side} pixels, a flip, and normalising to float32"
