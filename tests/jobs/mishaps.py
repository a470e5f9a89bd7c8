"""A job in which something goes wrong, or which leans on what a profiler might disturb."""

import os
import signal
import sys
import time

import torch
from torch.utils.data import DataLoader

START_S = 0.3


class Numbers:
    def __len__(self):
        return 12

    def __getitem__(self, index):
        if MISHAP == "worker-dies" and index == 9 and os.environ.get("LAST_EPOCH"):
            os.kill(os.getpid(), signal.SIGKILL)
        if MISHAP == "in-place":
            time.sleep(0.2)
        for _ in range(100 if MISHAP == "many-events" else 0):
            with open(__file__, "rb") as file:
                file.read(1)
        return {"values": torch.ones(3)}


def start_slowly(_):
    time.sleep(START_S)


class Hostile(torch.Tensor):
    @property
    def shape(self):
        raise RuntimeError("no shape")


class Preempted(Exception):
    pass


def preempt(*_):
    raise Preempted


class Alarming(torch.Tensor):
    @property
    def shape(self):
        signal.raise_signal(signal.SIGALRM)


def main():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)])
    loader, epochs = DataLoader(Numbers(), 2), 100
    if MISHAP == "worker-dies":
        loader, epochs = DataLoader(Numbers(), 2, num_workers=2, worker_init_fn=start_slowly), 3
    elif MISHAP in ("in-place", "hangs"):
        loader = DataLoader(Numbers(), 2, num_workers=2)
    elif MISHAP == "failing-hooks":
        signal.signal(signal.SIGALRM, preempt)
        odd = [torch.ones(2).as_subclass(kind) for kind in [Hostile] * 9 + [Alarming]]
        loader = DataLoader(odd, None, collate_fn=lambda batch: batch)
    steps = 0
    for epoch in range(epochs):
        if epoch == epochs - 1:
            os.environ["LAST_EPOCH"] = "1"
        try:
            for batch in loader:
                if MISHAP == "in-place":
                    assert batch.pop("values").add_(1).tolist() == [[2, 2, 2]] * 2
                    time.sleep(0.01)
                optimizer.step()
                steps += 1
                if MISHAP == "hangs" and steps == 9:
                    print(os.getpid(), flush=True)
                    sys.stdin.read()
                    return
        except Preempted:
            print("preempted")
            break
        if MISHAP == "in-place":
            print("epoch ends after", steps)
    print(steps, "steps")


if __name__ == "__main__":
    import no_compiler  # noqa: F401

    MISHAP = sys.argv[1]
    main()
