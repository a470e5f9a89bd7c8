"""A DDP job over gloo, whose last rank has slow data. It can fail once, and resume in some way."""

import argparse
import itertools
import os
import signal
import time
from pathlib import Path

import torch
from torch.utils.data import DataLoader, DistributedSampler

SAMPLES, BATCH_SIZE, SLOW_SAMPLE_S = 80, 4, 0.025
# It fails after this step of the second epoch, and has saved its place after that one.
FAILS_AFTER, SAVED_AFTER = 6, 4


class Numbers:
    def __init__(self, slow, folder):
        self.slow, self.folder = slow, folder

    def __len__(self):
        return SAMPLES

    def __getitem__(self, index):
        time.sleep(SLOW_SAMPLE_S if self.slow else 0.001)
        if self.folder:
            with (self.folder / f"{os.environ['RANK']}.times").open("a") as file:
                print(time.time(), file=file)
        return torch.full((3,), index / SAMPLES)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--fail", action="store_true")
    parser.add_argument("--interface", default="lo")
    arguments = parser.parse_args()
    os.environ["GLOO_SOCKET_IFNAME"] = arguments.interface
    attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])
    rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    # torchrun's store still holds the addresses of an attempt that failed.
    meeting = f"file://{arguments.folder}/{attempt}.store" if arguments.fail else None
    torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=world_size)
    torch.set_num_threads(1)

    dataset = Numbers(rank == world_size - 1, arguments.folder)
    sampler = DistributedSampler(dataset)
    loader = DataLoader(dataset, BATCH_SIZE, sampler=sampler, num_workers=1)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for epoch in range(attempt, 2):
        sampler.set_epoch(epoch)
        for step, batch in itertools.islice(enumerate(loader, 1), SAVED_AFTER * attempt, None):
            loss = model(batch).sum()
            loss.backward()
            optimizer.step()
            torch.distributed.all_reduce(loss.detach())
            if arguments.fail and rank == 1:
                with (arguments.folder / f"{attempt}.steps").open("a") as file:
                    print(time.time(), file=file)
                if (attempt, epoch, step) == (0, 1, FAILS_AFTER):
                    os.kill(os.getpid(), signal.SIGKILL)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    import no_compiler  # noqa: F401

    main()
