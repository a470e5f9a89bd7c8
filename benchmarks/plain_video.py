"""An ordinary script that makes normalised clips with decord or torchcodec.

For each folder named on its input it makes a clip of every video there. It then prints the
CPU-seconds of all its threads, the seconds that went by, and a digest of the clips.
"""

import argparse
import random
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import decord
import torch
from torchcodec.decoders import VideoDecoder
from torchvision.transforms import v2

TRANSFORM = v2.Compose(
    [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], inplace=True),
    ]
)


class Decord:
    def __init__(self, path: Path, threads: int) -> None:
        self.video: Any = decord.VideoReader(str(path), num_threads=threads)

    def batch(self, indices: list[int]) -> torch.Tensor:
        return torch.from_numpy(self.video.get_batch(indices).asnumpy()).permute(0, 3, 1, 2)

    def frame(self, index: int) -> torch.Tensor:
        return torch.from_numpy(self.video[index].asnumpy()).permute(2, 0, 1)


class Torchcodec:
    def __init__(self, path: Path, threads: int) -> None:
        self.video = VideoDecoder(path, num_ffmpeg_threads=threads)

    def batch(self, indices: list[int]) -> torch.Tensor:
        return self.video.get_frames_at(indices).data

    def frame(self, index: int) -> torch.Tensor:
        return self.video.get_frame_at(index).data


Reader = Decord | Torchcodec
Choose = Callable[[int], list[int]]


def window(frames: int) -> list[int]:
    start = random.randrange(max(frames - 60, 1))
    return [min(start + 4 * place, frames - 1) for place in range(16)]


def spread(frames: int) -> list[int]:
    return [(2 * place + 1) * frames // 16 for place in range(8)]


def make_clip(reader: Reader, recipe: str) -> Any:
    frames = len(reader.video)
    if recipe == "loop":
        return torch.stack([TRANSFORM(reader.frame(index)) for index in range(min(frames, 48))])
    return TRANSFORM(reader.batch(RECIPES[recipe](frames)))


RECIPES: dict[str, Choose] = {"window": window, "spread": spread}
LIBRARIES: dict[str, Callable[[Path, int], Reader]] = {"decord": Decord, "torchcodec": Torchcodec}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("recipe", choices=[*RECIPES, "loop"], help="loop: 48 frames, one by one")
    parser.add_argument("threads", type=int)
    options = parser.parse_args()
    open_video = LIBRARIES[options.library]

    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(0)
    print("ready", flush=True)
    for line in sys.stdin:
        paths = sorted(Path(line.rstrip("\n")).iterdir())
        start_cpu_s, start_s = time.process_time(), time.perf_counter()
        clips = [make_clip(open_video(path, options.threads), options.recipe) for path in paths]
        cpu_s, wall_s = time.process_time() - start_cpu_s, time.perf_counter() - start_s
        print(cpu_s, wall_s, zlib.crc32(torch.cat(clips).contiguous().numpy().data), flush=True)


if __name__ == "__main__":
    main()
