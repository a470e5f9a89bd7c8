"""Reads frames from the video engine, and holds them against the ffmpeg program's."""

import random

import numpy as np
import torch

from feedline import _core
from videos import displayed


def read(video, frames, **options):
    """As uint8 THWC."""
    while True:
        try:
            return torch.from_dlpack(video.read(list(frames), True, **options)).numpy()
        except _core.Revised:
            continue


def assert_frames(video, frames, expected, **options):
    got = read(video, frames, **options)
    wrong = [
        i for i, frame in zip(frames, got, strict=True) if not np.array_equal(frame, expected[i])
    ]
    assert not wrong, f"of the frames {list(frames)}"


def assert_random_access(path, *, singles=None):
    """Frames by themselves, in handfuls and all at once. Gives the opened video."""
    expected = displayed(path)
    count = len(expected)
    draw = random.Random(count)
    video = _core.open_video_file(path)
    for frame in draw.sample(range(count), min(singles or count, count)):
        assert_frames(video, [frame], expected)
    for _ in range(1 if singles else 6):
        assert_frames(video, draw.choices(range(count), k=4), expected)
    for first in range(0, count, 16):
        assert_frames(video, range(first, min(first + 16, count)), expected, more_follow=True)
    assert video.frames == count
    return video
