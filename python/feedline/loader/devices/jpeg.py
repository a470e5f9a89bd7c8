"""Decodes JPEG files on a device: with nvJPEG on CUDA, and with libjpeg on the CPU."""

import functools
import io
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from PIL import Image

from feedline import _core
from feedline.errors import DecodeError, Error
from feedline.loader import pillow_bridge
from feedline.loader.devices.jobs import tensor_in
from feedline.loader.devices.trip import Trip
from feedline.loader.recipes.sample import SampleImage
from feedline.loader.recipes.shapes import to_bytes

_log = logging.getLogger("feedline")


def _torchcodec(encoded: list[torch.Tensor], device: torch.device) -> Any:
    from torchcodec.decoders import decode_jpeg

    return decode_jpeg(encoded, mode="RGB", device=device)


def _torchvision(encoded: list[torch.Tensor], device: torch.device) -> Any:
    from torchvision.io import ImageReadMode, decode_jpeg

    return decode_jpeg(encoded, mode=ImageReadMode.RGB, device=device)


@functools.cache
def _decoder(device: torch.device) -> Callable[[list[torch.Tensor], torch.device], Any]:
    """torchvision has deprecated its own in favour of torchcodec's, which older releases lack.

    Either may be built without nvJPEG. Only a trial tells that from a file that is refused.
    """
    file = io.BytesIO()
    Image.new("RGB", (64, 64)).save(file, "JPEG")
    trial = [torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)]
    causes = []
    for name, decoder in ("torchcodec", _torchcodec), ("torchvision", _torchvision):
        try:
            decoder(trial, device)
        except torch.cuda.OutOfMemoryError:
            raise
        except (ImportError, OSError, RuntimeError) as error:
            causes.append(f"{name}: {str(error).strip().partition(chr(10))[0]:.200}")
        else:
            return decoder
    raise Error(
        f'Cannot decode JPEG on "{device}" ({"; ".join(causes)}). '
        'Install a build of either for CUDA, or use placement="transform".'
    )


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
        return list(_decoder(trip.link.device)(encoded, trip.link.device))
    except torch.cuda.OutOfMemoryError:
        raise
    except RuntimeError:
        if len(encoded) == 1:
            return [None]
    # One file fails the whole call.
    half = len(encoded) // 2
    return _on_device(encoded[:half], trip) + _on_device(encoded[half:], trip)


def _on_cpu(encoded: torch.Tensor, origin: str) -> torch.Tensor:
    whole = SampleImage(encoded.numpy().tobytes(), origin, pillow_bridge.NO_LIMIT)
    try:
        return to_bytes(whole.decode_with_pillow().convert("RGB"))
    except DecodeError as error:
        raise DecodeError(
            f'{error} Under placement="decode" this shows too late for on_error="skip". '
            'With placement="transform" the file can be skipped.'
        ) from error.__cause__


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
            image = trip.upload(_on_cpu(encoded[number], file.origin))
        images.append(image.contiguous())
    return images, refused
