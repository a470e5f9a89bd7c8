"""Trains and evaluates under DDP, with torch.distributed.checkpoint.

torchrun --nproc-per-node 2 examples/ddp.py [FOLDER] [--validation FOLDER]

Stop it at any time, and resume on 1, 2, 4 or 8 ranks: the global batches stay the same.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import save
from torchvision import transforms as T

import feedline as fl
from feedline.demo.photos import write_photos

GLOBAL_BATCH_SIZE = 8
TO_TENSOR = [T.ToTensor(), T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
TRAINING = T.Compose([T.RandomResizedCrop(64), T.RandomHorizontalFlip(), *TO_TENSOR])
EVALUATION = T.Compose([T.Resize(72), T.CenterCrop(64), *TO_TENSOR])


class Learner:
    """The model and its optimizer, in a form that any number of ranks can load."""

    def __init__(self, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.model, self.optimizer, self.step = model, optimizer, 0

    def state_dict(self) -> dict[str, Any]:
        model, optimizer = get_state_dict(self.model, self.optimizer)
        return {"model": model, "optimizer": optimizer, "step": self.step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        set_state_dict(
            self.model,
            self.optimizer,
            model_state_dict=state["model"],
            optim_state_dict=state["optimizer"],
        )
        self.step = state["step"]


@torch.no_grad()
def evaluate(model: nn.Module, loader: fl.Loader, device: torch.device) -> tuple[int, int]:
    """The right answers and the samples, over all ranks."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        # A rank for which the last batch has no sample left gets a flagged copy of another's.
        real = ~batch["padding"]
        right = model(batch["image"]).argmax(1) == batch["label"]
        counts += torch.stack([(right & real).sum(), real.sum()])
    dist.all_reduce(counts)
    model.train()
    return int(counts[0]), int(counts[1])


def train(
    data: Path, validation: Path, checkpoints: Path, epochs: int = 3, save_every: int = 5
) -> nn.Module:
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{torch.cuda.current_device()}" if on_gpu else "cpu")
    batch_size = GLOBAL_BATCH_SIZE // dist.get_world_size()
    source = fl.folder(data)
    # There is no sampler: the loader takes its rank from torch.distributed.
    loader = fl.Loader(
        source,
        {"image": fl.Image("file", TRAINING), "label": fl.Value("label")},
        batch_size,
        shuffle=True,
        drop_last=True,
        device=device,
    )
    held_out = fl.Loader(
        fl.folder(validation),
        {
            "image": fl.Image("file", EVALUATION),
            "label": fl.Value("label"),
            "padding": fl.Value("__padding__"),
        },
        batch_size,
        device=device,
    )

    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(3, 16, 8, stride=8),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, len(source.classes)),
    ).to(device)
    model = nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    learner = Learner(model, optimizer)

    # The loader's state is the same on every rank, so one copy of it is stored.
    state = {"learner": learner, "loader": loader}
    # .metadata is written last: a folder without it is from a job that was killed as it saved.
    if complete := sorted(checkpoints.glob("step-*/.metadata")):
        load(state, checkpoint_id=complete[-1].parent)

    for epoch in range(loader.epoch, epochs):
        for batch in loader:
            loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            learner.step += 1
            if learner.step % save_every == 0:
                save(state, checkpoint_id=checkpoints / f"step-{learner.step:09}")
        right, samples = evaluate(network, held_out, device)
        if dist.get_rank() == 0:
            print(f"epoch {epoch}: {right} of {samples} right")
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="by default, synthetic photos")
    parser.add_argument("--validation", type=Path, help="by default, the training data")
    parser.add_argument("--checkpoints", type=Path, default="feedline-runs/ddp")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    with tempfile.TemporaryDirectory() as scratch:
        if args.data is None:
            write_photos(Path(scratch), classes=5, each=13)
        data = args.data or Path(scratch)
        train(data, args.validation or data, args.checkpoints, args.epochs)
    dist.destroy_process_group()
