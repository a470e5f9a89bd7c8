"""A job on a simulated GPU: a stream that runs behind the host, and copies that take time.

Tensors go to the meta device. Any wait for the stream is an error.
"""

import sys
import time

import torch
from torch.utils.data import DataLoader

if __name__ == "__main__":
    import no_compiler  # noqa: F401

from torchvision import tv_tensors

PIN_S, COPY_S, POOL_BYTES = 0.02, 0.03, 5 << 20


class Stream:
    busy_until_s = 0.0

    def launch(self, time_s):
        self.busy_until_s = max(self.busy_until_s, time.monotonic()) + time_s


STREAM = Stream()


class Event:
    device = 0

    def __init__(self, enable_timing):
        assert enable_timing

    def record(self, stream):
        self.at_s = max(stream.busy_until_s, time.monotonic())

    def query(self):
        return time.monotonic() >= self.at_s

    def elapsed_time(self, later):
        assert self.query() and later.query()
        return (later.at_s - self.at_s) * 1e3


class SlowCopies(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.to and args[1:] == ("meta",):
            time.sleep(COPY_S)
        return function(*args, **(kwargs or {}))


class Pinnable:
    def pin_memory(self):
        time.sleep(PIN_S)
        return self


class Slow:
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        time.sleep(float(sys.argv[1]))
        return {"images": torch.zeros(250).numpy(), "extras": [Pinnable()]}


def keep(batch):
    return batch


def main():
    weight = torch.ones(1, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    accelerator = torch.accelerator
    real = dict(vars(accelerator))
    accelerator.is_available = lambda: True
    accelerator.current_device_index = lambda: 0
    accelerator.set_device_index = lambda index: None
    batches = iter(DataLoader(Slow(), None, num_workers=1, pin_memory=True, collate_fn=keep))
    next(batches)
    vars(accelerator).update(real)

    torch.cuda.is_initialized = lambda: True
    torch.cuda.is_current_stream_capturing = lambda: False
    torch.cuda.current_stream = lambda: STREAM
    torch.cuda.host_memory_stats = lambda: {"allocated_bytes.current": POOL_BYTES}
    torch.cuda.Event = Event
    for batch in batches:
        with SlowCopies():
            torch.from_numpy(batch["images"]).to("meta")
        STREAM.launch(float(sys.argv[2]))
        weight.sum().backward()
        optimizer.step()
        # These tell `to` by its identity.
        assert type(tv_tensors.Image(torch.zeros(1, 2, 2)).to(torch.uint8)) is tv_tensors.Image
        torch.nn.LazyLinear(2).to(torch.float64)


if __name__ == "__main__":
    main()
