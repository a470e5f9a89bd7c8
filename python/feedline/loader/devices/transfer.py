"""Which device batches go to, and how."""

from dataclasses import dataclass

import torch

DeviceLike = torch.device | str | int | None


@dataclass(frozen=True)
class Transfer:
    """How batches reach a CUDA device. The defaults are meant to stay; the rest is for comparing.

    Args:
        pinned: Copy from page-locked memory, which the device reads by itself.
        overlap: Send the next batch on a stream and a thread of the loader's own, while the trainer
            works. Otherwise `next()` copies on the trainer's stream, and waits for it.
    """

    pinned: bool = True
    overlap: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, bool):
                raise TypeError(f"{name} must be True or False, not {value!r}")


def as_device(device: DeviceLike) -> torch.device:
    if isinstance(device, int):
        return torch.device("cuda", device)
    return torch.device("cpu" if device is None else device)


def resolved(device: torch.device) -> torch.device:
    """Each thread has its own current device, so a plain "cuda" has to be read on the trainer's."""
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return device
