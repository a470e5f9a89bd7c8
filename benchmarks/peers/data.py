"""Lays out each row's files from the user's photos and videos."""

import io
import random
import tarfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

LARGE_SIZE = 4000, 3000
LARGE_PHOTOS = 48
SHARDS = 6


def link(paths: Sequence[Path], folder: Path, repeats: int = 1) -> None:
    folder.mkdir()
    for number, path in enumerate([*paths] * repeats):
        (folder / f"{number:06}{path.suffix.lower()}").symlink_to(path.resolve())


def mosaic(photos: Sequence[Path], seed: int) -> Image.Image:
    """A camera's size, filled with real detail. An enlarged photo would be too easy to decode."""
    draws, canvas = random.Random(seed), Image.new("RGB", LARGE_SIZE)
    top = 0
    while top < canvas.height:
        left, heights = 0, []
        while left < canvas.width:
            with Image.open(draws.choice(photos)) as photo:
                canvas.paste(photo.convert("RGB"), (left, top))
                left += photo.width
                heights.append(photo.height)
        top += min(heights)
    return canvas


def write_mosaics(photos: Sequence[Path], folder: Path) -> None:
    folder.mkdir()
    for number in range(LARGE_PHOTOS):
        mosaic(photos, number).save(folder / f"{number:06}.jpg", quality=90, subsampling="4:2:0")


def write_tars(files: Path, folder: Path) -> None:
    folder.mkdir()
    paths = sorted(files.iterdir())
    for shard in range(SHARDS):
        with tarfile.open(folder / f"{shard}.tar", "w") as tar:
            for path in paths[shard::SHARDS]:
                member = tarfile.TarInfo(f"{path.stem}.jpg")
                member.size = path.stat().st_size
                tar.addfile(member, io.BytesIO(path.read_bytes()))
