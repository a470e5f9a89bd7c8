"""Small images and videos for the soak, as loose files with a manifest, and as tars."""

import csv
import io
import random
import subprocess
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

SHARD_SAMPLES = 100
DAMAGED_ONE_IN = 100
_WORDS = "a the small red dog sofa asleep window über café 写真 by two old boats at dawn"
# The suffix, the mode and the options. The engine leaves BMP and GIF to Pillow.
_FORMATS: list[tuple[str, str, dict[str, Any]]] = [
    *[("jpg", "RGB", {"subsampling": number % 3}) for number in range(12)],
    ("jpg", "RGB", {"progressive": True}),
    ("jpg", "L", {}),
    ("jpg", "CMYK", {}),
    ("png", "RGB", {}),
    ("png", "RGBA", {}),
    ("png", "P", {}),
    ("webp", "RGB", {}),
    ("webp", "RGB", {"lossless": True, "method": 0}),
    ("bmp", "RGB", {}),
    ("gif", "L", {}),
]
_CODECS = [("mp4", "libx264"), ("mkv", "libx264"), ("ts", "libx264"), ("webm", "libvpx-vp9")]


@dataclass(frozen=True)
class Sample:
    suffix: str
    content: bytes


def _image(chance: random.Random) -> Sample:
    suffix, mode, options = chance.choice(_FORMATS)
    size = chance.randint(16, 80), chance.randint(16, 80)
    image = Image.frombytes("RGB", (4, 4), chance.randbytes(48)).resize(size).convert(mode)
    stream = io.BytesIO()
    image.save(stream, Image.registered_extensions()[f".{suffix}"], **options)
    return Sample(suffix, stream.getvalue())


def _video(folder: Path, number: int) -> Sample:
    suffix, codec = _CODECS[number % len(_CODECS)]
    path = folder / f"made.{suffix}"
    source = f"testsrc2=s={48 + 8 * number}x48:r=24:d=1"
    command = ["ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", source]
    subprocess.run([*command, "-c:v", codec, "-g", "8", path], check=True)
    content = path.read_bytes()
    path.unlink()
    return Sample(suffix, content)


def _write(folder: Path, samples: Iterable[Sample], chance: random.Random, damaged: bool) -> None:
    """A damaged sample is cut short, or is noise."""
    (folder / "files").mkdir(parents=True)
    rows, shards = [("file", "txt")], dict[int, dict[str, bytes]]()
    for number, sample in enumerate(samples):
        name, content = f"{number:06}.{sample.suffix}", sample.content
        if damaged and number % DAMAGED_ONE_IN == 0:
            content = chance.choice([content[: len(content) // 2], chance.randbytes(300)])
        caption = " ".join(chance.choices(_WORDS.split(), k=chance.randint(1, 30)))
        (folder / "files" / name).write_bytes(content)
        rows.append((f"files/{name}", caption))
        members = shards.setdefault(number // SHARD_SAMPLES, {})
        members |= {name: content, f"{number:06}.txt": caption.encode()}
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    for number, members in shards.items():
        with tarfile.open(folder / f"{number:03}.tar", "w") as tar:
            for name, content in members.items():
                (member := tarfile.TarInfo(name)).size = len(content)
                tar.addfile(member, io.BytesIO(content))


def write_images(folder: Path, count: int, damaged: bool = True) -> None:
    chance = random.Random(0)
    _write(folder, (_image(chance) for _ in range(count)), chance, damaged)


def write_videos(folder: Path, count: int) -> None:
    chance = random.Random(0)
    folder.mkdir()
    videos = [_video(folder, number) for number in range(8)]
    _write(folder, chance.choices(videos, k=count), chance, damaged=True)
