"""Stacks a worker's tensors into shared memory without a page fault for every 4 KiB.

A batch's shared memory is new each time. Copying into its mapping has the kernel fault, clear and
map every page, and unmap it again. Writing through its descriptor does none of that.
"""

import ctypes
import functools
import os
from collections.abc import Sequence
from typing import Any

import torch

from feedline.accelerate.renderer import Renderer

# Below this, a system call for each tensor costs more than its page faults.
_LEAST_BYTES = 1 << 15
_DTYPES = (torch.uint8, torch.float32, torch.float16, torch.bfloat16)


def _is_plain(tensor: Any, like: torch.Tensor) -> bool:
    return (
        type(tensor) is torch.Tensor
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.requires_grad or tensor.is_neg())
        and tensor.dtype == like.dtype
        and tensor.shape == like.shape
        and tensor.is_contiguous()
    )


def _stack_by_writing(batch: Sequence[torch.Tensor]) -> torch.Tensor | None:
    first = batch[0]
    if not _is_plain(first, first) or first.dtype not in _DTYPES or first.nbytes < _LEAST_BYTES:
        return None
    if not all(_is_plain(tensor, first) for tensor in batch):
        return None
    size = first.nbytes
    storage = torch.UntypedStorage._new_shared(size * len(batch))
    descriptor, memory = storage._get_shared_fd(), ctypes.c_char * size
    for index, tensor in enumerate(batch):
        if os.pwrite(descriptor, memory.from_address(tensor.data_ptr()), index * size) != size:
            return None
    return first.new().set_(storage).resize_(len(batch), *first.shape)


def install(collate: Any, renderer: Renderer) -> None:
    original = collate.default_collate_fn_map[torch.Tensor]

    @functools.wraps(original)
    def collate_tensors(batch: Sequence[torch.Tensor], **options: Any) -> Any:
        try:
            writes = (
                torch.utils.data.get_worker_info() is not None
                and torch.multiprocessing.get_sharing_strategy() == "file_descriptor"
                and renderer.on
            )
            stacked = _stack_by_writing(batch) if writes else None
        except Exception:  # If shared memory is full, torch says so in its own words.
            stacked = None
        return original(batch, **options) if stacked is None else stacked

    collate.default_collate_fn_map[torch.Tensor] = collate.collate_tensor_fn = collate_tensors
