"""One video's clips, for use inside an existing Dataset."""

import math
from collections.abc import Callable
from typing import Any, Literal, SupportsFloat

import torch

from feedline import _core, arguments
from feedline.loader import collation, draws, recognise, sampling
from feedline.loader.clip_transform import DrawnClip
from feedline.loader.encoded import PathOrBytes
from feedline.loader.pillow_bridge import NO_LIMIT
from feedline.loader.videos import MAX_VIDEO_PIXELS, STILLS_FPS, open_video, video_errors


def _part(values: torch.Tensor, start: int, dtype: torch.dtype, shape: list[int]) -> torch.Tensor:
    return values[start : start + math.prod(shape) * dtype.itemsize].view(dtype).view(shape)


def _seconds(name: str, bound: Any) -> float | None:
    """The engine judges the value, which is often data."""
    if bound is None:
        return None
    if isinstance(bound, bool) or not isinstance(bound, SupportsFloat):
        raise TypeError(f"{name} must be a number of seconds or None, not {bound!r:.60}")
    return float(bound)


def _finish(
    values: torch.Tensor, starts: list[int], clips: list[DrawnClip], choice: sampling.Choice
) -> Any:
    """`values` has the bytes of all clips."""
    shapes = [[len(choice.clips[0]), *clip.drawing.shape] for clip in clips]
    if choice.several and all(
        clip.wholly_native and (clip.dtype, shape) == (clips[0].dtype, shapes[0])
        for clip, shape in zip(clips, shapes, strict=True)
    ):
        return _part(values, 0, clips[0].dtype, [len(clips), *shapes[0]])
    made = [
        clip.finish(_part(values, start, clip.dtype, shape))
        for clip, start, shape in zip(clips, starts, shapes, strict=True)
    ]
    return collation.stack_if_alike(made) if choice.several else made[0]


def load_video(
    path_or_bytes: PathOrBytes,
    frames: sampling.Frames | torch.Tensor,
    transform: Callable[[Any], Any] | None = None,
    precision: Literal["exact", "fast"] = "exact",
    *,
    timestamps: bool = False,
    start: float | None = None,
    end: float | None = None,
    stills_fps: float = STILLS_FPS,
    max_pixels: int = MAX_VIDEO_PIXELS,
) -> Any:
    """Gives `transform(clip)`, where the clip is the frames as a uint8 TCHW tensor of RGB.

    Args:
        path_or_bytes: A file's path or its content, or the path of a folder of frames.
        frames: Indices in any order, or a sampler such as `fl.Uniform(8)`. Several clips are
            transformed each by itself, and then stacked if their shapes agree.
        transform: A torchvision transform, v1 or v2, or any callable. Random draws come from
            torch's generator in torchvision's order. One that needs Pillow images, as `ToTensor`
            does, gets each frame as one, and draws the same for all.
        precision: "exact" equals ffmpeg and torchvision bit for bit. "fast" skips the codec's
            deblocking, and may shrink a frame before it is converted to RGB. Both change pixels.
        timestamps: Give `(clip, seconds)`, with each frame's time from the video's first frame.
        start, end: In seconds. Frames are chosen from this part of the video.
        stills_fps: The frame rate of a folder of frames.
        max_pixels: A video with larger frames is refused from its header.

    Raises:
        feedline.DecodeError: The content is no video, is damaged, or lacks one of the frames.
        feedline.StorageError: The file cannot be read.
    """
    arguments.one_of("precision", precision, "exact", "fast")
    arguments.callable_or_none("transform", transform)
    if max_pixels < 1:
        raise ValueError(f"max_pixels must be 1 or more, not {max_pixels}")
    stills_fps = sampling.frame_rate("stills_fps", stills_fps)
    start, end = _seconds("start", start), _seconds("end", end)
    fast = precision == "fast"
    wanted = frames.tolist() if isinstance(frames, torch.Tensor) else frames
    steps = [] if transform is None else recognise.flatten(transform)
    video = open_video(path_or_bytes, int(min(max_pixels, NO_LIMIT)), stills_fps)
    key = draws.below(2**63 - 1) if sampling.draws(wanted) else 0
    undrawn = torch.get_rng_state()
    with video_errors(path_or_bytes):
        while True:
            choice = sampling.choose(wanted, video, key, start, end)
            size = video.description.size
            clips = [DrawnClip(steps, size, fast) for _ in choice.clips]
            drawn = [
                (indices, clip.view, clip.drawing)
                for indices, clip in zip(choice.clips, clips, strict=True)
            ]
            try:
                values, starts = _core.render_clips(video, drawn, fast)
                break
            except _core.Revised:
                # The size or the frames may be others now, so the transform draws afresh.
                torch.set_rng_state(undrawn)
    # The decoder's memory is not needed for the Python steps.
    del video
    made = _finish(torch.from_dlpack(values), starts, clips, choice)  # type: ignore[attr-defined]
    if not timestamps:
        return made
    times_s = choice.times_s if choice.several else choice.times_s[0]
    return made, torch.tensor(times_s, dtype=torch.float64, device="cpu")
