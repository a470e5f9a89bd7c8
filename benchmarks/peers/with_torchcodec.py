from collections.abc import Iterator
from typing import Any

import torch
from torchcodec import transforms
from torchcodec.decoders import VideoDecoder, decode_jpeg

from peers.task import SIDE, Task, random_crop, random_window, through_data_loader
from peers.tensors import cropped


def load_photo(path: str) -> torch.Tensor:
    pixels = decode_jpeg(path, mode="RGB")
    assert isinstance(pixels, torch.Tensor)
    return cropped(pixels)


def photos(task: Task) -> Iterator[torch.Tensor]:
    return through_data_loader(task, load_photo)


def open_video(path: str, filters: Any = None) -> VideoDecoder:
    # The approximate mode saves a scan, but miscounts the frames of Matroska files.
    mode: Any = "approximate" if path.endswith(".mp4") else "exact"
    return VideoDecoder(path, seek_mode=mode, num_ffmpeg_threads=1, transforms=filters)


def resized_by_torch(path: str) -> torch.Tensor:
    video = open_video(path)
    return cropped(video.get_frames_at(random_window(len(video))).data)


def videos(task: Task) -> Iterator[torch.Tensor]:
    # Filters are set at the opening, so the sizes are known beforehand, as from a manifest.
    sizes: dict[str, Any] = {}

    def resized_by_ffmpeg(path: str) -> torch.Tensor:
        if path not in sizes:
            sizes[path] = open_video(path).metadata
        crop = random_crop(sizes[path].width, sizes[path].height)
        cut = transforms.RandomCrop((crop.height, crop.width))
        video = open_video(path, [cut, transforms.Resize((SIDE, SIDE))])
        clip = video.get_frames_at(random_window(len(video))).data
        return clip.flip(-1) if crop.flip else clip

    return through_data_loader(
        task, resized_by_ffmpeg if task.way == "FFmpeg's filters" else resized_by_torch
    )
