"""Pins the blocks that native threads decode into.

A block is pinned where it lies, when its first batch is sent. Its pool then keeps it, so later
batches are decoded straight into pinned memory. torch's own pinned allocator would round each block
up to a power of two and never give it back, and native threads could not ask it for one.
"""

import os
import weakref

import torch

from feedline import _core
from feedline.loader.devices.links import Link


class Pins:
    """For one thread at a time."""

    def __init__(self, link: Link, stages: _core.Stages) -> None:
        self._link, self._stages = link, stages
        self._pid = os.getpid()
        # By address. A block is not unmapped while it is held here.
        self._blocks: dict[int, _core.Block] = {}
        self._refused = False
        self.size_bytes = 0
        _alive.add(self)

    def pinned(self, tensor: torch.Tensor) -> torch.Tensor:
        """The tensor itself if it lies in a block, and else a copy in torch's pinned memory."""
        if self._refused or not tensor.numel():
            return tensor
        block = _core.block_at(self._stages, tensor.data_ptr())
        if block is None or not tensor.is_contiguous():
            return self._link.pinned_copy(tensor)
        if block.address not in self._blocks:
            block.dedicate()
            self._refused = not self._link.pin(block.address, block.size_bytes)
            if not self._refused:
                self._blocks[block.address] = block
                self.size_bytes += block.size_bytes
        return tensor

    def release(self) -> None:
        """No copy may be under way. A forked child has neither the blocks nor CUDA."""
        while self._blocks and self._pid == os.getpid():
            address, block = self._blocks.popitem()
            self._link.unpin(address)
            self.size_bytes -= block.size_bytes


_alive: weakref.WeakSet[Pins] = weakref.WeakSet()


def pinned_bytes() -> int:
    """Of all loaders. torch's own statistics do not know of them."""
    return sum(pins.size_bytes for pins in list(_alive))
