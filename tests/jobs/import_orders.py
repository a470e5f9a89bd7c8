"""Imports libraries in several orders and decodes with each: import_orders.py FOLDER ORDER...

An order is like `torch,av,feedline`. After each import, all that has been imported decodes again.
Orders that begin alike share that beginning, and then go on in forks. Each decoding prints a line
of JSON, with the imports so far, the decoder, and a digest for each file.
"""

import hashlib
import json
import os
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(sys.argv[1])
IMAGES = [str(FOLDER / f"photo.{suffix}") for suffix in ("jpg", "png", "webp")]
VIDEOS = [str(FOLDER / f"clip.{suffix}") for suffix in ("mp4", "webm")]
FRAMES = list(range(6))


class Exported:
    """NumPy takes no bare capsule."""

    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule


def core():
    """The native modules alone, which need neither torch nor Pillow, nor turn to Pillow."""
    from feedline import _core

    for path in IMAGES:
        source = _core.open_file(path, 10**6)
        yield _core.render_bytes(source, source.plan().convert(3), False)
    for path in VIDEOS:
        yield np.from_dlpack(Exported(_core.open_video_file(path).read(FRAMES, True)))


def feedline():
    import feedline as fl

    yield from (fl.load_image(path).permute(1, 2, 0).numpy() for path in IMAGES)
    yield from (fl.load_video(path, FRAMES).permute(0, 2, 3, 1).numpy() for path in VIDEOS)


def pillow():
    from PIL import Image

    return [Image.open(path).convert("RGB").tobytes() for path in IMAGES]


def torch():
    from torchvision import io

    return [io.decode_image(io.read_file(path)).numpy() for path in IMAGES]


def av():
    import av

    for path in IMAGES + VIDEOS:
        with av.open(path) as container:
            yield np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode()])


def cv2():
    import cv2

    yield from (cv2.imread(path) for path in IMAGES)
    for capture in map(cv2.VideoCapture, VIDEOS):
        yield np.stack([capture.read()[1] for _ in FRAMES])


def decord():
    import decord

    return [decord.VideoReader(path, num_threads=1).get_batch(FRAMES).asnumpy() for path in VIDEOS]


def torchcodec():
    from torchcodec.decoders import VideoDecoder

    return [VideoDecoder(path).get_frames_at(FRAMES).data.numpy() for path in VIDEOS]


def decode_with(imported):
    for name in reversed(imported):
        pixels = (each if isinstance(each, bytes) else each.tobytes() for each in globals()[name]())
        digests = [hashlib.sha256(each).hexdigest() for each in pixels]
        print(json.dumps([imported, name, digests]), flush=True)


def follow(imported, orders):
    """Forks only where orders part, since some of these libraries hang in a fork once used."""
    names = list(dict.fromkeys(order[0] for order in orders if order))
    for name in names:
        if name == names[-1] or (child := os.fork()) == 0:
            decode_with([*imported, name])
            follow([*imported, name], [order[1:] for order in orders if order[:1] == [name]])
            sys.exit()  # The libraries' destructors can clash too.
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            sys.exit(f"{', '.join([*imported, name])} ended with {status}")


follow([], [order.split(",") for order in sys.argv[2:]])
