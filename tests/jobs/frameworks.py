"""Trains a tiny model through one framework's loader or loop. Prints its final weights."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import torch
from PIL import Image
from torch.utils.data import DataLoader, default_collate
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

import feedline as fl

STEPS = 12
TRANSFORM = T.Compose([T.RandomResizedCrop(16), T.ToTensor()])


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3, 2)

    def forward(self, images, labels):
        logits = self.linear(images.float().mean((2, 3)))
        return {"loss": torch.nn.functional.cross_entropy(logits, labels)}


def train(model, loader, after_step=lambda: None):
    optimizer, steps = torch.optim.SGD(model.parameters(), lr=0.1), 0
    while steps < STEPS:
        for images, labels in loader:
            optimizer.zero_grad()
            model(images, labels)["loss"].backward()
            optimizer.step()
            after_step()
            steps += 1


def stateful(model, data):
    from torchdata.stateful_dataloader import StatefulDataLoader

    first, loader = (StatefulDataLoader(data, 4, shuffle=True, num_workers=2) for _ in range(2))
    loader.load_state_dict(first.state_dict())
    del first
    train(model, loader, after_step=loader.state_dict)


def accelerate(model, data, dispatch=False):
    from accelerate import Accelerator, DataLoaderConfiguration

    accelerator = Accelerator(
        cpu=True,
        gradient_accumulation_steps=2,
        dataloader_config=DataLoaderConfiguration(dispatch_batches=dispatch),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    loader = DataLoader(data, 2, shuffle=True, num_workers=2)
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    for _ in range(2 * accelerator.num_processes):
        for images, labels in loader:
            with accelerator.accumulate(model):
                accelerator.backward(model(images, labels)["loss"])
                optimizer.step()
                optimizer.zero_grad()


def dispatched(model, data):
    accelerate(model, data, dispatch=True)


def threads(model, data):
    def decode(sample):
        return Image.open(sample[0]).convert("RGB"), sample[1]

    class Pool:
        def __iter__(self):
            with ThreadPoolExecutor(2) as pool:
                for start in range(0, len(data), 4):
                    images = pool.map(decode, data.samples[start : start + 4])
                    yield default_collate([(TRANSFORM(image), label) for image, label in images])

    train(model, fl.watch(Pool()))


def wrapped(model, data):
    loader = DataLoader(data, 4, shuffle=True, num_workers=2)
    train(model, fl.watch((batch for _ in range(2) for batch in loader), name="epochs"))


def unordered(model, data):
    options = {"in_order": False} if hasattr(DataLoader([0]), "in_order") else {}
    # The order decides the weights, so the model that is printed is not this one.
    train(Model(), DataLoader(data, 4, num_workers=2, **options))


def compiled(model, data):
    graphs = []

    def backend(graph, _):
        graphs.append(len(graph.graph.nodes))
        return graph.forward

    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    augment = torch.compile(T.Compose([T.Normalize([0.5] * 3, [0.2] * 3)]), backend=backend)

    @torch.compile(backend=backend)
    def step(images, labels):
        optimizer.zero_grad()
        model(images.to(torch.float64), labels)["loss"].backward()
        optimizer.step()

    for _ in range(2):
        for images, labels in DataLoader(data, 4, shuffle=True, num_workers=2):
            step(augment(images), labels)
    print(graphs)


def main():
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.manual_seed(0)
    model = Model()
    globals()[sys.argv[1]](model, ImageFolder(sys.argv[2], TRANSFORM))
    sys.stdout.write(f"{model.linear.weight.tolist()} {torch.rand(1).item()}\n")


if __name__ == "__main__":
    main()
