"""The table that tells the kernel what to do for each image or clip."""

from typing import NamedTuple

import torch


class Job(NamedTuple):
    """A row of it. `recipe::Job` says what these mean."""

    pixels_buffer: int
    pixels_offset: int
    weights_buffer: int
    weights_offset: int
    out_offset: int
    frames: int
    frame_stride: int
    channels: int
    channel_stride: int
    # The first pass makes "columns" and the second "rows", whichever way the image lies.
    in_columns: int
    column_stride: int
    columns: int
    out_column_stride: int
    column_taps: int
    column_bits: int
    in_rows: int
    row_stride: int
    rows: int
    out_row_stride: int
    row_taps: int
    row_bits: int


PIXELS_BUFFER = Job._fields.index("pixels_buffer")


def tensor_in(capsule: object) -> torch.Tensor:
    return torch.from_dlpack(capsule)  # type: ignore[attr-defined]
