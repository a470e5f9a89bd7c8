"""fl.load_video on one thread, beside torchcodec, decord, PyAV and the bare codec.

Every side gets the same frames and the same crop, and opens the file afresh for each clip. They
take turns on each clip, in a random order, so that a change in the machine's speed falls on all.
"""

import argparse
import collections
import ctypes
import functools
import os
import random
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

import feedline as fl
import yardstick
from feedline import _core
from plain_video import RECIPES, TRANSFORM, Choose
from spread import ratio
from video_peers import PEERS, by_pyav

# For each side, the CPU-seconds for a clip in each round.
Times = dict[str, list[float]]


class Video:
    def __init__(self, path: Path, bare: ctypes.CDLL) -> None:
        opened = _core.open_video_file(path)
        self.path, self.frames, self.size = path, opened.frames, opened.description.size
        bare.open_video.restype = ctypes.c_void_p
        self._bare, self._handle = bare, ctypes.c_void_p(bare.open_video(os.fsencode(path)))

    def decode_bare(self, frames: list[int]) -> None:
        numbers = (ctypes.c_int64 * len(frames))(*frames)
        if self._bare.decode_frames(self._handle, numbers, ctypes.c_size_t(len(frames))) < 0:
            raise SystemExit(f"The bare codec needs closed groups of pictures: {self.path}")


def time_clip(video: Video, frames: list[int], peers: Sequence[str]) -> dict[str, float]:
    sides: dict[str, Callable[..., Any]] = {
        **{name: PEERS[name] for name in peers},
        "PyAV, skipping": functools.partial(by_pyav, skipping=True),
        "exact": lambda *_: fl.load_video(video.path, frames, TRANSFORM),
        "fast": lambda *_: fl.load_video(video.path, frames, TRANSFORM, "fast"),
        "bare": lambda *_: video.decode_bare(frames),
    }
    seed = random.getrandbits(32)
    cpu_s, clips = {}, {}
    for side in random.sample(list(sides), len(sides)):
        torch.manual_seed(seed)
        start_s = time.process_time()
        clips[side] = sides[side](video.path, frames, video.size)
        cpu_s[side] = time.process_time() - start_s
    if "torchcodec" in clips and not torch.equal(clips["torchcodec"], clips["exact"]):
        raise SystemExit(f"The sides did different work on {video.path}.")
    return cpu_s


def time_rounds(videos: list[Video], choose: Choose, peers: Sequence[str], rounds: int) -> Times:
    times: Times = collections.defaultdict(list)
    for _ in range(rounds):
        clips = [time_clip(video, choose(video.frames), peers) for video in videos]
        for side in clips[0]:
            times[side].append(statistics.fmean(clip[side] for clip in clips))
    return times


def report(times: Times) -> None:
    print(f"  exact, rate over the best peer's:   {ratio(times['best'], times['exact'])}")
    print(f"  fast, rate over the best peer's:    {ratio(times['best'], times['fast'])}")
    print(f"  bare, rate over the best peer's:    {ratio(times['best'], times['bare'])}")
    print(f"  exact, rate over skipping PyAV's:   {ratio(times['PyAV, skipping'], times['exact'])}")
    print(f"  exact, time over the bare codec's:  {ratio(times['exact'], times['bare'])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each is one set of videos")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    bare = yardstick.build("bare_codec", "libavformat", "libavcodec", "libavutil")
    torch.set_num_threads(1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    random.seed(0)

    cases = []
    for folder in options.folders:
        videos = [Video(path, bare) for path in sorted(folder.iterdir())]
        time_rounds(videos, lambda _: [0], options.peers, 1)
        for recipe, choose in RECIPES.items():
            times = time_rounds(videos, choose, options.peers, options.rounds)
            rates = {side: 1 / statistics.fmean(each) for side, each in sorted(times.items())}
            best = max(options.peers, key=rates.__getitem__)
            print(f"{folder.name}, {recipe}: clips a CPU-second. The best peer is {best}.")
            print("  " + "; ".join(f"{side} {rate:.2f}" for side, rate in rates.items()))
            cases.append({**times, "best": times[best]})
            report(cases[-1])
    print("The geometric mean of all:")
    report(
        {
            side: list(map(statistics.geometric_mean, zip(*(c[side] for c in cases), strict=True)))
            for side in cases[0]
        }
    )


if __name__ == "__main__":
    main()
