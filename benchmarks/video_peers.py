"""One clip from each of the other libraries, in each of its fastest ways, on one thread.

All convert only the wanted frames, and resize while the pixels are still 8-bit.
"""

import bisect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import av
import decord
import numpy as np
import torch
from torchcodec import transforms as codec_transforms
from torchcodec.decoders import VideoDecoder
from torchvision.transforms import v2

from plain_video import TRANSFORM

CROP, AFTER_CROP = TRANSFORM.transforms[0], v2.Compose(TRANSFORM.transforms[1:])

Read = Callable[[Path, list[int], tuple[int, int]], Any]


def torchcodec_frames(path: Path, frames: list[int], transforms: Any = None) -> torch.Tensor:
    # The approximate mode saves a scan, but miscounts the frames of Matroska files.
    mode: Any = "approximate" if path.suffix == ".mp4" else "exact"
    decoder = VideoDecoder(path, seek_mode=mode, num_ffmpeg_threads=1, transforms=transforms)
    return decoder.get_frames_at(frames).data


def by_torchcodec(path: Path, frames: list[int], _size: tuple[int, int]) -> Any:
    return TRANSFORM(torchcodec_frames(path, frames))


def by_torchcodec_filters(path: Path, frames: list[int], size: tuple[int, int]) -> Any:
    """FFmpeg crops and resizes. The crop has the same size, and its pixels are not torch's."""
    drawn = CROP.make_params([torch.empty(0, size[1], size[0])])
    crop = codec_transforms.CenterCrop((drawn["height"], drawn["width"]))
    return AFTER_CROP(torchcodec_frames(path, frames, [crop, codec_transforms.Resize((224, 224))]))


def by_decord(path: Path, frames: list[int], _size: tuple[int, int]) -> Any:
    decord.bridge.set_bridge("torch")
    reader = decord.VideoReader(str(path), num_threads=1)
    return TRANSFORM(reader.get_batch(frames).permute(0, 3, 1, 2))


def by_pyav(path: Path, frames: list[int], size: tuple[int, int], skipping: bool = False) -> Any:
    """It lists the packets, and decodes from the keyframe before each wanted frame.

    With `skipping` it also does the engine's trick by hand, and tells the decoder of each packet
    whether it may be dropped.
    """
    clip = np.empty((len(frames), size[1], size[0], 3), np.uint8)
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        packets: list[Any] = [packet for packet in container.demux(stream) if packet.size]
        times = sorted(packet.pts for packet in packets if not packet.is_discard)
        wanted = {times[frame] for frame in frames}
        keys = [at for at, packet in enumerate(packets) if packet.is_keyframe]
        # For each keyframe, the last packet that is needed after it.
        ends = {
            keys[bisect.bisect(keys, at) - 1]: at
            for at, packet in enumerate(packets)
            if packet.pts in wanted
        }
        converter = av.video.reformatter.VideoReformatter()
        for key, end in ends.items():
            for packet in [*packets[key : end + 1], None]:
                if skipping and packet is not None:
                    stream.codec_context.skip_frame = "NONE" if packet.pts in wanted else "NONREF"
                for frame in stream.codec_context.decode(packet):
                    if frame.pts in wanted:
                        rgb = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                        clip[[times[each] == frame.pts for each in frames]] = rgb
            stream.codec_context.flush_buffers()
    return TRANSFORM(torch.from_numpy(clip).permute(0, 3, 1, 2))


PEERS: dict[str, Read] = {
    "torchcodec": by_torchcodec,
    "torchcodec, filters": by_torchcodec_filters,
    "decord": by_decord,
    "PyAV": by_pyav,
}
