"""FFmpeg decodes, crops and resizes, on threads that do not hold the GIL."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import spdl.io
import torch
from PIL import Image
from spdl.pipeline import PipelineBuilder

from peers.task import FRAMES, SIDE, STRIDE, Crop, Task, normalised, random_crop, random_window


def filters(crop: Crop) -> str:
    return (
        f"crop={crop.width}:{crop.height}:{crop.left}:{crop.top},"
        f"scale={SIDE}:{SIDE}:flags=bilinear,format=rgb24{',hflip' if crop.flip else ''}"
    )


def pipeline(task: Task, load: Callable[[str], Any]) -> Iterator[torch.Tensor]:
    built = (
        PipelineBuilder()
        .add_source(task.paths())
        .pipe(load, concurrency=task.workers)
        .aggregate(task.batch_size)
        .pipe(lambda samples: spdl.io.to_torch(spdl.io.convert_frames(samples)).movedim(-1, -3))
        .add_sink(2)
        .build(num_threads=task.workers, max_failures=0)
    )
    with built.auto_stop():
        yield from built.get_iterator()


def photos(task: Task) -> Iterator[torch.Tensor]:
    def load(path: str) -> Any:
        with Image.open(path) as header:
            crop = random_crop(*header.size)
        by = crop.reduction() if task.may_reduce else 1
        return spdl.io.decode_packets(
            spdl.io.demux_image(path),
            filter_desc=filters(crop.reduced(by)),
            decode_config=spdl.io.decode_config(None, {"lowres": str(by.bit_length() - 1)}),
        )

    return normalised(pipeline(task, load))


@functools.cache
def frame_times(path: str) -> list[float]:
    """As from a manifest, since a window is asked for by time."""
    times: list[float] = spdl.io.demux_video(path).get_timestamps()
    return times


def videos(task: Task) -> Iterator[torch.Tensor]:
    def load(path: str) -> Any:
        times = frame_times(path)
        frames = random_window(len(times))
        start_s = max(times[frames[0]] - 0.001, 0)
        packets = spdl.io.demux_video(path, timestamp=(start_s, times[frames[-1]] + 0.001))
        crop = filters(random_crop(packets.width, packets.height))
        return spdl.io.decode_packets(
            packets, f"trim=start={start_s},framestep={STRIDE},{crop}", num_frames=FRAMES
        )

    return normalised(pipeline(task, load))
