"""The Triton kernels. They sum the engine's own integer weights, so their pixels equal the CPU's.

They call only Triton's builtins, which lets its interpreter run them beside its compiler.
"""

import threading
from collections.abc import Sequence

import torch
import triton
import triton.language as tl

from feedline.loader.devices.jobs import Job
from feedline.loader.devices.trip import Trip

# A program makes this tile: a thread for each lane, which shares the first pass among its rows.
LANES, ROWS = 128, 8
LOOKUP_SAMPLES = 2048

_JOB_NUMBERS = tl.constexpr(len(Job._fields))
# Several threads may be the first to launch a kernel, which compiles it.
_launching = threading.Lock()


@triton.jit(do_not_specialize=["area", "channels"])  # type: ignore[untyped-decorator]
def look_up_kernel(
    samples: tl.tensor,
    table: tl.tensor,
    out: tl.tensor,
    area: tl.tensor,
    channels: tl.tensor,
    SAMPLES: tl.constexpr,
) -> None:
    pieces = (area + SAMPLES - 1) // SAMPLES
    plane = tl.program_id(0) // pieces
    place = tl.program_id(0) % pieces * SAMPLES + tl.arange(0, SAMPLES)
    at = plane.to(tl.int64) * area + place
    sample = tl.load(samples + at, mask=place < area, other=0).to(tl.int32)
    tl.store(out + at, tl.load(table + plane % channels * 256 + sample), mask=place < area)


@triton.jit(do_not_specialize=["tiles"])  # type: ignore[untyped-decorator]
def resample_kernel(
    jobs: tl.tensor,
    addresses: tl.tensor,
    table: tl.tensor,
    out: tl.tensor,
    tiles: tl.tensor,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Each job has `tiles` programs, and leaves those idle that it does not need.

    A lane is one column of one channel of one frame. The offsets into `job` follow `Job`.
    """
    job = jobs + tl.program_id(0) // tiles * _JOB_NUMBERS
    channels = tl.load(job + 7).to(tl.int32)
    columns = tl.load(job + 11).to(tl.int32)
    rows = tl.load(job + 17).to(tl.int32)
    lanes = tl.load(job + 5).to(tl.int32) * channels * columns
    tiles_across = (lanes + LANES - 1) // LANES
    tile = tl.program_id(0) % tiles
    top = tile // tiles_across * ROWS
    if top < rows:
        pixels = (tl.load(addresses + tl.load(job)) + tl.load(job + 1)).to(
            tl.pointer_type(tl.uint8)
        )
        across = (tl.load(addresses + tl.load(job + 2)) + tl.load(job + 3)).to(
            tl.pointer_type(tl.int32)
        )
        column_stride = tl.load(job + 10)
        column_taps = tl.load(job + 13).to(tl.int32)
        column_bits = tl.load(job + 14).to(tl.int32)
        row_stride = tl.load(job + 16)
        row_taps = tl.load(job + 19).to(tl.int32)
        row_bits = tl.load(job + 20).to(tl.int32)
        down = across + (column_taps + 1) * columns

        # Past an edge, the last lane or row is made again, so that only the store needs a mask.
        own_lane = tile % tiles_across * LANES + tl.arange(0, LANES)
        own_row = top + tl.arange(0, ROWS)
        lane = tl.minimum(own_lane, lanes - 1)
        row = tl.minimum(own_row, rows - 1)
        plane = lane // columns
        column = lane % columns
        channel = plane % channels
        source = pixels + plane // channels * tl.load(job + 6) + channel * tl.load(job + 8)
        source += tl.load(across + column) * column_stride

        first_line = tl.load(down + row)
        top_line = tl.load(down + top)
        bottom_line = tl.load(down + tl.minimum(top + ROWS, rows) - 1)
        total = tl.full((ROWS, LANES), 1, tl.int32) << (row_bits - 1)
        for line in range(
            tl.minimum(top_line, bottom_line), tl.maximum(top_line, bottom_line) + row_taps
        ):
            partial = tl.full((LANES,), 1, tl.int32) << (column_bits - 1)
            for tap in range(column_taps):
                sample = tl.load(source + (row_stride * line + column_stride * tap))
                partial += tl.load(across + columns * (tap + 1) + column) * sample.to(tl.int32)
            # Pillow and torch both round to 8 bits between the passes.
            between = tl.minimum(tl.maximum(partial >> column_bits, 0), 255)
            row_tap = -first_line + line
            is_read = (row_tap >= 0) & (row_tap < row_taps)
            weight = tl.load(down + (row_tap + 1) * rows + row, mask=is_read, other=0)
            total += weight[:, None] * between[None, :]

        result = tl.minimum(tl.maximum(total >> row_bits, 0), 255)
        values = tl.load(table + channel[None, :] * 256 + result)
        target = out + tl.load(job + 4) + plane.to(tl.int64) * rows * columns
        target += column * tl.load(job + 12)
        tl.store(
            target[None, :] + (row * tl.load(job + 18))[:, None],
            values,
            mask=(own_row < rows)[:, None] & (own_lane < lanes)[None, :],
        )


def look_up(samples: torch.Tensor, table: torch.Tensor, out: torch.Tensor) -> None:
    channels, height, width = samples.shape[-3:]
    area = height * width
    programs = samples.numel() // area * -(-area // LOOKUP_SAMPLES)
    with _launching:
        look_up_kernel[(programs,)](samples, table, out, area, channels, LOOKUP_SAMPLES)


def resample(
    jobs: torch.Tensor,
    buffers: Sequence[torch.Tensor],
    table: torch.Tensor,
    out: torch.Tensor,
    trip: Trip,
) -> None:
    tiles = max(
        -(-job.frames * job.channels * job.columns // LANES) * -(-job.rows // ROWS)
        for job in map(Job._make, jobs.tolist())
    )
    addresses = torch.tensor([buffer.data_ptr() for buffer in buffers], device="cpu")
    arguments = trip.upload(jobs), trip.upload(addresses), table, out, tiles, LANES, ROWS
    with _launching:
        resample_kernel[(len(jobs) * tiles,)](*arguments)
