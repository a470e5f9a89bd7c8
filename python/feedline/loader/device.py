"""Moves a batch to the trainer's device."""

from collections.abc import Mapping
from typing import Any

import torch

from feedline.errors import Error


def checked(device: torch.device | str | int | None) -> torch.device | None:
    """None where there is nothing to move."""
    if device is None:
        return None
    found = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    # Counting devices, unlike using one, leaves CUDA free to start after a fork.
    if found.type == "cuda" and (found.index or 0) >= (count := torch.cuda.device_count()):
        raise Error(
            f'Cannot load onto "{found}": PyTorch sees {count} CUDA devices. '
            "Leave device out, or check the driver and CUDA_VISIBLE_DEVICES."
        )
    return None if found.type == "cpu" else found


def moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(device)
    if type(value) is dict:
        return {key: moved(each, device) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(moved(each, device) for each in value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*(moved(each, device) for each in value))
    if hasattr(value, "to"):  # Such as Hugging Face's BatchEncoding.
        return value.to(device)
    return moved(dict(value), device) if isinstance(value, Mapping) else value
