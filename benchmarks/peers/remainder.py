"""Where Feedline's own time goes, and how it compares with the codec's alone."""

import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

import feedline as fl
import load_image
import load_video
import yardstick
from peers.entrant import Entrant
from peers.task import Crop, Task, random_window
from peers.with_feedline import PHOTO_TRANSFORM, VIDEO_TRANSFORM, precision
from spread import ratio

ROUNDS = 8
ROUND_S = 1.5
PROFILED_STEPS = 60

# Feedline's whole work on one sample, and the bare codec's on the same crop or frames.
Pair = tuple[Callable[[], object], Callable[[], object]]


def photo_pairs(task: Task) -> Iterator[Pair]:
    bare = load_image.build_bare_decoder()

    def pair(path: str) -> Pair:
        state = torch.get_rng_state()
        ((data, size, *box),) = load_image.regions_of([path], PHOTO_TRANSFORM)
        torch.set_rng_state(state)
        by = Crop(*box, flip=False).reduction() if task.may_reduce else 1  # type: ignore[misc]
        return (
            lambda: fl.load_image(path, PHOTO_TRANSFORM, precision(task)),
            lambda: bare(data, size, *(each // by for each in box), by),
        )

    return map(pair, task.paths())


def video_pairs(task: Task) -> Iterator[Pair]:
    bare = yardstick.build("bare_codec", "libavformat", "libavcodec", "libavutil")
    paths = sorted({path.resolve() for path in task.files.iterdir()})

    def pair(video: load_video.Video) -> Pair:
        frames = random_window(video.frames)
        return (
            lambda: fl.load_video(video.path, frames, VIDEO_TRANSFORM),
            lambda: video.decode_bare(frames),
        )

    return map(pair, itertools.cycle([load_video.Video(path, bare) for path in paths]))


def one_round(pairs: Iterator[Pair]) -> tuple[float, float]:
    """The CPU-seconds of each side for a sample."""
    cpu_s, samples = [0.0, 0.0], 0
    while sum(cpu_s) < ROUND_S:
        pair = next(pairs)
        for side in random.sample(range(2), 2):
            start_s = time.process_time()
            pair[side]()
            cpu_s[side] += time.process_time() - start_s
        samples += 1
    return cpu_s[0] / samples, cpu_s[1] / samples


def beside_the_bare_codec(ours: Entrant) -> str:
    torch.set_num_threads(1)
    pairs = (photo_pairs if ours.medium == "photos" else video_pairs)(ours.task)
    one_round(pairs)
    whole_s, bare_s = zip(*(one_round(pairs) for _ in range(ROUNDS)), strict=True)
    return (
        f"CPU ms a sample on one thread: Feedline {1e3 * statistics.fmean(whole_s):.2f}, "
        f"the bare codec {1e3 * statistics.fmean(bare_s):.2f}, ratio {ratio(whole_s, bare_s)}"
    )


def stages(ours: Entrant) -> str:
    """By `feedline profile`, of the very process that raced."""
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        profile = [sys.executable, "-m", "feedline", "profile", "-o", str(run)]
        command = [*profile, "--steps", str(PROFILED_STEPS), "--", *ours.command(Path(folder, "n"))]
        subprocess.run(command, check=True, capture_output=True)
        measured = json.loads((run / "summary.json").read_text())["metrics"]["stages"]
    times = (f"{each['name']} {1e3 * each['s_per_sample']:.3f}" for each in measured)
    return f"Stages, in ms a sample: {', '.join(times)}"
