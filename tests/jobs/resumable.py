"""Two epochs under DDP. With `kill`, it saves after three steps, and dies after five."""

import os
import signal
import sys
from pathlib import Path

import no_compiler  # noqa: F401
import torch
import torch.distributed as dist

import corpus
import feedline as fl

data, checkpoints, output = map(Path, sys.argv[1:4])
kill = sys.argv[4:] == ["kill"]

dist.init_process_group("gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 16))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
loader = corpus.loader(fl.webdataset(str(data / "*.tar")), 8 // ranks, seed=5, threads=None)

step = 0
if not kill:
    saved = torch.load(checkpoints / "last.pt")
    step = saved["step"]
    loader.load_state_dict(saved["loader"])

for epoch in range(loader.epoch, 2):
    loader.set_epoch(epoch)
    for batch in loader:
        torch.save(batch, output / f"{step}-{rank}.pt")
        model(batch["image"]).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if kill and step == 3 and rank == 0:
            torch.save({"step": step, "loader": loader.state_dict()}, checkpoints / "last.pt")
        if kill and step == 5:
            os.kill(os.getpid(), signal.SIGKILL)
dist.destroy_process_group()
