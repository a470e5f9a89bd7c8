"""Every call of CUDA's runtime: streams, events, copies and pinning."""

import contextlib
import functools
import logging
from collections.abc import Iterable, Iterator
from typing import Any

import torch

_REGISTER_FOR_ALL_DEVICES = 1  # cudaHostRegisterPortable

_log = logging.getLogger("feedline")


class Link:
    """The way to a device without streams, where work is done when its call returns."""

    has_streams = False

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def own_stream(self, lane: int) -> contextlib.AbstractContextManager[Any]:
        """Only for the loader's own threads. Work in the block goes to the stream of that lane."""
        return contextlib.nullcontext()

    def selected(self) -> contextlib.AbstractContextManager[Any]:
        """Makes the device the current one."""
        return contextlib.nullcontext()

    def copy(self, tensor: torch.Tensor, wait: bool) -> torch.Tensor:
        """Unless it waits, `tensor` must live and stay as it is until a later mark has passed."""
        return tensor.to(self.device, non_blocking=not wait and self.has_streams)

    def mark(self) -> Any:
        """Stands for all that has been given to the current stream so far."""
        return None

    def wait_for(self, mark: Any) -> None:
        """Holds this thread up, without the GIL."""

    def follow(self, mark: Any) -> None:
        """Holds the current stream up, and not the thread."""

    def use_here(self, tensors: Iterable[torch.Tensor]) -> None:
        """Keeps the memory of another stream's tensors until the current one is done with them."""

    def pinned_copy(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor

    def pin(self, address: int, size_bytes: int) -> bool:
        return False

    def unpin(self, address: int) -> None:
        pass


@functools.cache
def _stream(cuda: Any, device: torch.device, lane: int) -> Any:
    """torch keeps memory apart by stream, so a new stream for each pass would strand it."""
    return cuda.Stream(device)


class CudaLink(Link):
    has_streams = True

    def __init__(self, device: torch.device, cuda: Any = torch.cuda) -> None:
        super().__init__(device)
        self._cuda = cuda

    @contextlib.contextmanager
    def own_stream(self, lane: int) -> Iterator[None]:
        # For good: going back to a new thread's device, which is 0, would start a context there.
        self._cuda.set_device(self.device)
        with self._cuda.stream(_stream(self._cuda, self.device, lane)):
            yield

    def selected(self) -> Any:
        return self._cuda.device(self.device)

    def mark(self) -> Any:
        # Without `blocking`, a thread that waits for it spins on a core.
        event = self._cuda.Event(blocking=True)
        event.record(self._cuda.current_stream(self.device))
        return event

    def wait_for(self, mark: Any) -> None:
        mark.synchronize()

    def follow(self, mark: Any) -> None:
        self._cuda.current_stream(self.device).wait_event(mark)

    def use_here(self, tensors: Iterable[torch.Tensor]) -> None:
        stream = self._cuda.current_stream(self.device)
        for tensor in tensors:
            tensor.record_stream(stream)

    def pinned_copy(self, tensor: torch.Tensor) -> torch.Tensor:
        # pin_memory() refuses a tensor whose elements overlap, as an expanded one's do.
        return torch.empty_like(tensor, pin_memory=True).copy_(tensor)

    def pin(self, address: int, size_bytes: int) -> bool:
        runtime = self._cuda.cudart()
        status = runtime.cudaHostRegister(address, size_bytes, _REGISTER_FOR_ALL_DEVICES)
        if int(status) == 0:
            return True
        _log.warning(
            "Cannot pin %d bytes: %s. Further batches are copied from pageable memory.",
            size_bytes,
            runtime.cudaGetErrorString(status),
        )
        # The runtime keeps the error for this thread's next launch, so let that be a harmless one.
        with contextlib.suppress(RuntimeError):
            torch.ones(1, device=self.device)
        return False

    def unpin(self, address: int) -> None:
        with self.selected():
            self._cuda.cudart().cudaHostUnregister(address)


def link_to(device: torch.device) -> Link:
    """A CUDA device must have its index."""
    return CudaLink(device) if device.type == "cuda" else Link(device)
