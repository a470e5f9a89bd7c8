"""Ordinary habits of training scripts that are easy for a profiler to get wrong."""

import itertools
import pickle
import sys

import torch
from torch.utils.data import DataLoader

import feedline as fl

WEIGHT = torch.ones(1, requires_grad=True)


class Optimizer(torch.optim.Optimizer):
    def step(self):
        pass


def train(batches, optimizers=1):
    own = [Optimizer([WEIGHT], {}) for _ in range(optimizers)]
    for _ in batches:
        WEIGHT.sum().backward()
        for optimizer in own:
            optimizer.step()


class Prefetcher:
    """Is its own iterator, and starts again when asked for one."""

    def __iter__(self):
        self.left = 10
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return torch.zeros(4, 2)

    def __len__(self):
        return 10

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print("closed")


def own_iterator():
    with fl.watch(Prefetcher()) as loader:
        print([sum(1 for _ in loader) for _ in range(3)], len(loader), len(iter(loader)))
        print(next(loader).shape, loader.left)


def cycles():
    train(itertools.islice(itertools.cycle(DataLoader(range(40), 4)), 50))


def joins_batches():
    train(zip(*[iter(DataLoader(range(400), 2))] * 4, strict=False), optimizers=40)


class Validation(list):
    pass


class Training(list):
    pass


def evaluate():
    list(DataLoader(Validation(range(1100))))


def looks_first():
    next(iter(DataLoader(Validation(range(8)))))
    Optimizer([WEIGHT], {})
    evaluate()
    train(DataLoader(Training([0, 1]), batch_sampler=itertools.repeat([0, 1])))


def boxes(indices):
    return [torch.zeros(4) for _ in range(40)]


def many_small_tensors():
    train(DataLoader(range(1000), 8, num_workers=2, collate_fn=boxes))


def traces():
    import cv2
    from torchvision import transforms as T

    from feedline.hooks import transfer

    class Leaves(torch.fx.Tracer):
        def is_leaf_module(self, module, name):
            return True

    print([node.op for node in Leaves().trace(torch.nn.Sequential(T.Normalize(0, 1))).nodes])
    print(pickle.loads(pickle.dumps(cv2.VideoCapture.read)) is cv2.VideoCapture.read)
    transfer.install()  # As when the job starts CUDA.
    mask = torch.ones(2)
    print(torch.compile(lambda x: x * mask.to(x.dtype), backend="eager", fullgraph=True)(mask))


if __name__ == "__main__":
    if sys.argv[1] != "traces":
        import no_compiler  # noqa: F401
    globals()[sys.argv[1]]()
