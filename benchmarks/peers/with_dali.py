"""DALI's CPU operators. Its decoder reads only the crop, and it normalises by itself."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from nvidia.dali import Pipeline, fn, types
from torch.utils.dlpack import from_dlpack

from peers.task import FRAMES, MEAN, SIDE, STD, STRIDE, Task

CROPS = {"random_area": [0.08, 1.0], "random_aspect_ratio": [3 / 4, 4 / 3]}


def batches(task: Task, resized: Callable[[list[str]], Any], layout: str) -> Iterator[torch.Tensor]:
    pipeline = Pipeline(batch_size=task.batch_size, num_threads=task.workers, device_id=None)
    with pipeline:
        pipeline.set_outputs(
            fn.crop_mirror_normalize(
                resized(sorted(map(str, task.files.iterdir()))),
                mean=[255 * each for each in MEAN],
                std=[255 * each for each in STD],
                mirror=fn.random.coin_flip(),
                output_layout=layout,
                dtype=types.FLOAT,
            )
        )
    pipeline.build()
    while True:
        (batch,) = pipeline.run()
        yield from_dlpack(batch.as_tensor())


def photos(task: Task) -> Iterator[torch.Tensor]:
    def resized(paths: list[str]) -> Any:
        encoded, _ = fn.readers.file(files=paths, shuffle_after_epoch=True)
        crops = fn.decoders.image_random_crop(encoded, adjust_orientation=False, **CROPS)
        return fn.resize(crops, size=[SIDE, SIDE], antialias=task.way != "no antialiasing")

    return batches(task, resized, "CHW")


def videos(task: Task) -> Iterator[torch.Tensor]:
    def resized(paths: list[str]) -> Any:
        clips = fn.experimental.readers.video(
            filenames=paths,
            sequence_length=FRAMES,
            stride=STRIDE,
            step=1,
            random_shuffle=True,
            initial_fill=task.batch_size,
        )
        return fn.random_resized_crop(clips, size=[SIDE, SIDE], **CROPS)

    return batches(task, resized, "FCHW")
