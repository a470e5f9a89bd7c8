"""Trains on a loader whose device, the CPU, decodes and transforms. It exits in mid-epoch."""

import itertools
import sys

import torch
from torchvision import transforms as T

import feedline as fl

field = fl.Image("file", T.Compose([T.RandomResizedCrop(16), T.ToTensor()]))
loader = fl.Loader(fl.folder(sys.argv[1]), {"image": field}, 2, threads=1, placement="decode")
weight = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD([weight], lr=0.1)
for batch in itertools.islice(loader, 8):
    (weight * batch["image"].mean()).sum().backward()
    optimizer.step()
assert loader.placed == {"image": {"decode": 16}}
