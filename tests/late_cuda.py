"""A stand-in for torch.cuda on the CPU, whose streams run on threads and whose copies are late.

A copy from a pinned block reads it only when its turn comes, and until then the result holds
rubbish. So a missing wait, or a block that is used again too soon, gives wrong pixels.
"""

import contextlib
import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import torch

from feedline.loader.devices import links, pixels, twin

COPY_S = 0.004


class Stream:
    def __init__(self, device=None):
        self.launch = ThreadPoolExecutor(1, "late stream").submit

    def wait_event(self, event):
        self.launch(event.synchronize)


class Event:
    def __init__(self, blocking):
        pass

    def record(self, stream):
        self.synchronize = stream.launch(lambda: None).result


class LateCuda:
    Stream, Event = Stream, Event

    def __init__(self, monkeypatch):
        self.default_stream = Stream()
        self._thread = threading.local()
        # By address: the bytes that are pinned now.
        self.pinned = {}
        self.pinnings = 0
        self.refuses_to_pin = False
        # For each copy: whether it is from a "block", "staged" or "pageable", its stream and bytes.
        self.copies = []
        # By address of a device tensor: the stream that it was recorded on.
        self.recorded = {}
        self.faults = []
        # No copy arrives while it is clear.
        self.copies_flow = threading.Event()
        self.copies_flow.set()

        def launcher(work):
            return lambda *arguments: self._launch(work, *arguments)

        kernels = SimpleNamespace(look_up=launcher(twin.look_up), resample=launcher(twin.resample))
        monkeypatch.setattr(pixels, "_implementation", lambda _: kernels)
        monkeypatch.setattr(links, "link_to", lambda device: _Link(device, self))
        monkeypatch.setattr(
            torch.Tensor, "record_stream", lambda it, on: self.recorded.update({it.data_ptr(): on})
        )

    def _launch(self, work, *arguments):
        self.current_stream().launch(work, *arguments)

    def current_stream(self, device=None):
        return getattr(self._thread, "stream", self.default_stream)

    @contextlib.contextmanager
    def stream(self, stream):
        before, self._thread.stream = self.current_stream(), stream
        try:
            yield
        finally:
            self._thread.stream = before

    def set_device(self, device):
        assert threading.current_thread() is not threading.main_thread()

    def device(self, device):
        return contextlib.nullcontext()

    def cudart(self):
        return self

    def cudaHostRegister(self, address, size_bytes, flags):
        if self.refuses_to_pin:
            return 2
        self.pinned[address] = size_bytes
        self.pinnings += 1
        return 0

    def cudaHostUnregister(self, address):
        del self.pinned[address]

    def cudaGetErrorString(self, status):
        return "out of memory"

    def is_pinned(self, address):
        return any(0 <= address - first < size for first, size in list(self.pinned.items()))

    def read(self, batch):
        """As a kernel on the current stream would see it."""

        def copied():
            return {k: v.clone() if isinstance(v, torch.Tensor) else v for k, v in batch.items()}

        return self.current_stream().launch(copied).result()


class _Link(links.CudaLink):
    def pinned_copy(self, tensor):
        staged = tensor.clone()
        staged.is_staged = True
        return staged

    def copy(self, tensor, wait):
        cuda, address = self._cuda, tensor.data_ptr()
        in_block = cuda.is_pinned(address)
        kind = "block" if in_block else "staged" if hasattr(tensor, "is_staged") else "pageable"
        cuda.copies.append((kind, cuda.current_stream(), tensor.nbytes))
        out = torch.full(tensor.shape, 77, dtype=tensor.dtype)
        # The driver takes what is not pinned before the call returns.
        taken = None if in_block else tensor.clone()

        def arrive():
            time.sleep(COPY_S)
            cuda.copies_flow.wait()
            if not in_block:
                out.copy_(taken)
            elif cuda.is_pinned(address):
                ctypes.memmove(out.data_ptr(), address, out.nbytes)
            else:
                cuda.faults.append("a block was unpinned before its copy")

        arrival = cuda.current_stream().launch(arrive)
        if wait:
            arrival.result()
        return out
