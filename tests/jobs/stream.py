"""A pipeline in open_clip's manner, which drops its keys. It prints the samples that it trains on.

With "first" it is killed after four steps. With "second" it leaves every third sample out.
"""

import os
import signal
import sys
from pathlib import Path

import no_compiler  # noqa: F401
import torch
import webdataset as wds
from torch.utils.data import DataLoader, default_collate

SHARD, WORKERS, IS_FIRST = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "first"


def read_all(paths):
    import av  # noqa: F401

    return torch.tensor([len(Path(path).read_bytes()) for path in paths])


stream = wds.DataPipeline(
    wds.SimpleShardList([SHARD]),
    wds.split_by_worker,
    wds.tarfile_to_samples(),
    wds.shuffle(16, initial=16),
    wds.rename(number="txt", keep=False),
    wds.map_dict(number=int),
    wds.select(lambda sample: IS_FIRST or sample["number"] % 3),
    wds.batched(4, collation_fn=default_collate),
).with_epoch(6)
weight = torch.nn.Parameter(torch.ones(()))
optimizer = torch.optim.SGD([weight], lr=0.001)
files = iter(DataLoader([SHARD] * 12, 2, num_workers=1, collate_fn=read_all))
for step, batch in enumerate(DataLoader(stream, batch_size=None, num_workers=WORKERS), 1):
    next(files)
    (weight * batch["number"]).sum().backward()
    optimizer.step()
    print(sys.argv[3], *batch["number"].tolist(), flush=True)
    if IS_FIRST and step == 4:
        os.kill(os.getpid(), signal.SIGKILL)
