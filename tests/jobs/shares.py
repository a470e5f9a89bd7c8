"""Jobs that divide and order their samples in known ways: shares.py NAME FOLDER"""

import inspect
import os
import pickle
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset, DistributedSampler, IterableDataset

BUILDING_S, SLOW_S, INHERITED_BYTES = 0.2, 0.25, 64 << 20


class Files(IterableDataset):
    """No worker takes a share, and the second one stops early."""

    def __init__(self, folder):
        time.sleep(BUILDING_S)
        self.paths = [Path(folder, str(number)) for number in range(48)]
        for path in self.paths:
            path.write_text("")
        self.ballast = b"x" * INHERITED_BYTES

    def __iter__(self):
        for number, path in enumerate(
            self.paths[: 48 - 24 * torch.utils.data.get_worker_info().id]
        ):
            path.read_bytes()
            time.sleep(SLOW_S if number in (0, 40) else 0)
            yield torch.rand(3)


class MoreFiles(Files):
    def __init__(self, folder):
        super().__init__(folder)


def stream():
    core = min(os.sched_getaffinity(0))
    loader = DataLoader(
        MoreFiles(sys.argv[2]),
        4,
        num_workers=2,
        persistent_workers=True,
        worker_init_fn=lambda _: os.sched_setaffinity(0, {core}),
    )
    next(iter(loader))
    for _ in range(2):
        list(loader)
    assert list(inspect.signature(Files).parameters) == ["folder"]
    assert pickle.loads(pickle.dumps(vars(Files)["__init__"])) is Files.__init__


class Part(Dataset):
    """Each rank numbers its own samples from 0."""

    def __len__(self):
        return 32 + 16 * dist.get_rank()

    def __getitem__(self, index):
        return torch.tensor([index, dist.get_rank()], dtype=torch.float32)


def ranks():
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
    loader = DataLoader(Part(), 4, sampler=DistributedSampler(Part(), num_replicas=1, rank=0))
    for _ in range(2):
        with model.join():
            for batch in loader:
                model(batch).sum().backward()


if __name__ == "__main__":
    import no_compiler  # noqa: F401

    globals()[sys.argv[1]]()
