"""Decodes JPEG files on a device: with nvJPEG on CUDA, and with libjpeg on the CPU."""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch

from feedline import _core
from feedline.loader import pillow_bridge
from feedline.loader.devices.jobs import tensor_in
from feedline.loader.devices.trip import Trip
from feedline.loader.recipes.sample import SampleImage
from feedline.loader.recipes.shapes import to_bytes

_log = logging.getLogger("feedline")


@functools.cache
def _decoder() -> Callable[..., Any]:
    """torchvision has deprecated its own in favour of torchcodec's, which older releases lack."""
    try:
        from torchcodec.decoders import decode_jpeg
    except (ImportError, OSError, RuntimeError):
        from torchvision import io

        return functools.partial(io.decode_jpeg, mode=io.ImageReadMode.RGB)
    return functools.partial(decode_jpeg, mode="RGB")


@functools.cache
def _warn(device_type: str) -> None:
    _log.warning(
        "The JPEG decoder of the %s device has refused a file, which the CPU decodes in its place. "
        'loader.placed counts such files under "transform".',
        device_type,
    )


def _on_device(encoded: list[torch.Tensor], trip: Trip) -> list[torch.Tensor | None]:
    # nvJPEG does not wait for the stream, and could write to memory that was freed for it while
    # earlier kernels still read there.
    trip.drain()
    try:
        return list(_decoder()(encoded, device=trip.link.device))
    except torch.cuda.OutOfMemoryError:
        raise
    except RuntimeError:
        if len(encoded) == 1:
            return [None]
    # One file fails the whole call.
    half = len(encoded) // 2
    return _on_device(encoded[:half], trip) + _on_device(encoded[half:], trip)


def decode(files: Sequence[_core.EncodedJpeg], trip: Trip) -> tuple[list[torch.Tensor], list[int]]:
    """Dense RGB planes for each file, and the numbers of those that the CPU had to decode."""
    encoded = [tensor_in(file.capsule) for file in files]
    images, refused = [], []
    for number, image in enumerate(_on_device(encoded, trip) if files else []):
        file = files[number]
        # The kernel trusts this shape.
        if image is None or image.shape != (3, file.height, file.width):
            _warn(trip.link.device.type)
            refused.append(number)
            whole = SampleImage(
                encoded[number].numpy().tobytes(), file.origin, pillow_bridge.NO_LIMIT
            )
            image = trip.upload(to_bytes(whole.decode_with_pillow().convert("RGB")))
        images.append(image.contiguous())
    return images, refused
