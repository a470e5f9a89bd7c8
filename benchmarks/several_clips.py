"""Several windows from one opening, beside torchcodec's one call and beside an opening for each."""

import argparse
import collections
import functools
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import feedline as fl
from feedline import _core
from plain_video import TRANSFORM, window
from spread import ratio
from video_peers import torchcodec_frames

Clips = list[list[int]]


def by_torchcodec(path: Path, clips: Clips) -> Any:
    frames = torchcodec_frames(path, [frame for clip in clips for frame in clip])
    return [TRANSFORM(clip) for clip in frames.chunk(len(clips))]


SIDES: dict[str, Callable[[Path, Clips], Any]] = {
    "together": functools.partial(fl.load_video, transform=TRANSFORM),
    "apart": lambda path, clips: [fl.load_video(path, clip, TRANSFORM) for clip in clips],
    "torchcodec": by_torchcodec,
}


def time_round(paths: list[Path], count: int) -> dict[str, float]:
    """The CPU-seconds of each side for a clip."""
    cpu_s: dict[str, float] = collections.defaultdict(float)
    for path in paths:
        frames = _core.open_video_file(path).frames
        clips, seed, made = [window(frames) for _ in range(count)], random.getrandbits(32), []
        for side in random.sample(list(SIDES), len(SIDES)):
            torch.manual_seed(seed)
            start_s = time.process_time()
            made.append(SIDES[side](path, clips))
            cpu_s[side] += (time.process_time() - start_s) / count / len(paths)
        if not all(all(map(torch.equal, made[0], other)) for other in made[1:]):
            raise SystemExit(f"The sides did different work on {path}.")
    return cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each is one set of videos")
    parser.add_argument("--clips", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    torch.set_num_threads(1)
    random.seed(0)
    for folder in options.folders:
        paths = sorted(folder.iterdir())
        time_round(paths, 1)
        rounds = [time_round(paths, options.clips) for _ in range(options.rounds)]
        times = {side: [each[side] for each in rounds] for side in SIDES}
        rates = (f"{side} {1 / statistics.fmean(each):.2f}" for side, each in times.items())
        print(f"{folder.name}, clips a CPU-second: {'; '.join(rates)}")
        for side in ("apart", "torchcodec"):
            print(f"  together over {side}: {ratio(times[side], times['together'])}")


if __name__ == "__main__":
    main()
