"""What the kernels do, in plain torch. It serves the CPU device, where Triton does not run."""

from collections.abc import Sequence

import torch

from feedline.loader.devices.jobs import Job
from feedline.loader.devices.trip import Trip


def look_up(samples: torch.Tensor, table: torch.Tensor, out: torch.Tensor) -> None:
    for channel, values in enumerate(table):
        plane = samples.select(-3, channel)
        found = values.index_select(0, plane.to(torch.int32).flatten())
        out.select(-3, channel).copy_(found.view(plane.shape))


def _region(job: Job, buffer: torch.Tensor) -> torch.Tensor:
    """By column, row, frame and channel. torch has no negative strides."""
    sizes = job.in_columns, job.in_rows, job.frames, job.channels
    strides = job.column_stride, job.row_stride, job.frame_stride, job.channel_stride
    backwards = [axis for axis, stride in enumerate(strides) if stride < 0]
    first = job.pixels_offset + sum((sizes[axis] - 1) * strides[axis] for axis in backwards)
    region = buffer.as_strided(sizes, [*map(abs, strides)], buffer.storage_offset() + first)
    return region.flip(backwards) if backwards else region


def _summed(samples: torch.Tensor, weights: torch.Tensor, bits: int) -> torch.Tensor:
    """Along the first axis."""
    lines = samples.to(torch.int32, memory_format=torch.contiguous_format).flatten(1)
    total = lines.new_full((weights.shape[1], lines.shape[1]), 1 << (bits - 1))
    for tap, each in enumerate(weights[1:]):
        total.addcmul_(lines.index_select(0, weights[0] + tap), each[:, None])
    return total.bitwise_right_shift_(bits).clamp_(0, 255).view(-1, *samples.shape[1:])


def resample(
    jobs: torch.Tensor,
    buffers: Sequence[torch.Tensor],
    table: torch.Tensor,
    out: torch.Tensor,
    trip: Trip,
) -> None:
    for job in map(Job._make, jobs.tolist()):
        counts = [(job.column_taps + 1) * job.columns, (job.row_taps + 1) * job.rows]
        weights = buffers[job.weights_buffer].view(torch.uint8).view(-1)[job.weights_offset :]
        across, down = weights[: 4 * sum(counts)].view(torch.int32).split(counts)
        samples = _region(job, buffers[job.pixels_buffer])
        samples = _summed(samples, across.view(-1, job.columns), job.column_bits)
        samples = _summed(samples.transpose(0, 1), down.view(-1, job.rows), job.row_bits)
        area = job.rows * job.columns
        target = out.as_strided(
            (job.frames, job.channels, job.rows, job.columns),
            (job.channels * area, area, job.out_row_stride, job.out_column_stride),
            out.storage_offset() + job.out_offset,
        )
        look_up(samples.permute(2, 3, 0, 1), table, target)
