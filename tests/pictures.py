"""Inputs for the tests, and Pillow's answers for them."""

import io
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image

SHARED = Path(__file__).parents[2] / "shared" / "data"
SHARED_IMAGES = sorted(p for p in SHARED.glob("formats/images/*/*") if p.suffix != ".txt")


def noise(width, height, mode="RGB", seed=0):
    """Half of its samples are black or white, so that filters overshoot."""
    count = width * height * Image.getmodebands(mode)
    samples = np.random.default_rng(seed).integers(-128, 384, count).clip(0, 255)
    return Image.frombytes(mode, (width, height), samples.astype(np.uint8).tobytes())


def textured(width, height, mode="RGB", seed=0):
    """Smooth shapes under fine grain, with sparse and dense blocks as in a photo."""
    smooth = noise(width // 9 + 2, height // 9 + 2, mode, seed).resize((width, height))
    return Image.blend(smooth, noise(width, height, mode, seed), 0.1)


def encode(image, format="JPEG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def cjpeg(image, *flags):
    """libjpeg-turbo's own encoder, which offers layouts that Pillow's does not."""
    command = ["cjpeg", *flags]
    return subprocess.run(
        command, input=encode(image, "PPM"), capture_output=True, check=True
    ).stdout


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(width, height, bits, colour_type, rows, extra=b"", interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = png_chunk(b"IHDR", header) + extra + png_chunk(b"IDAT", pixels)
    return b"\x89PNG\r\n\x1a\n" + chunks + png_chunk(b"IEND", b"")


def damage(data, random):
    """A few bytes changed, dropped or added, often among the headers."""
    data = bytearray(data)
    for _ in range(random.choice((1, 1, 2, 4))):
        at = random.randrange(min(len(data), random.choice((200, 700, len(data)))))
        kind = random.randrange(8)
        if kind < 3:
            data[at] ^= 1 << random.randrange(8)
        elif kind < 5:
            data[at] = random.choice((0, 1, 255, random.randrange(256)))
        elif kind == 5:
            del data[at + 1 : at + random.choice((2, 3, 50, len(data)))]
        else:
            data[at:at] = bytes((255, random.choice((0, 255, random.randrange(0xC0, 0x100)))))
    return bytes(data)


def pillow_rgb(data):
    with Image.open(io.BytesIO(data)) as image:
        return image.convert("RGB")


def as_tensor(image):
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)


def assert_identical(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, Image.Image):
        assert (ours.mode, ours.size) == (theirs.mode, theirs.size)
        # torchvision's padding happens to drop all metadata.
        assert theirs.info in (ours.info, {})
        assert ours.tobytes() == theirs.tobytes()
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert torch.equal(ours, theirs)
