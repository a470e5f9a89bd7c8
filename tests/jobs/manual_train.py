"""The `train.py` of the manual's examples. They start it often, so it needs no torch itself."""

import random
from pathlib import Path

import numpy as np
from PIL import Image

import feedline as fl


def sample(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB").crop((8, 8, 56, 56)).resize((32, 32)))


class Photos:
    def __iter__(self):
        paths = sorted(Path("photos").glob("*/*.jpg"))
        for _ in range(120):
            yield np.stack([sample(path) for path in random.sample(paths, 2)])


for _ in fl.watch(Photos(), batch_size=2):
    pass
