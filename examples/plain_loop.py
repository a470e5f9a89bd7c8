"""Trains a classifier on class folders. Stop it at any time, and the same command resumes.

python examples/plain_loop.py [FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import nn
from torchvision.transforms import v2

import feedline as fl
from feedline.demo.photos import write_photos

RECIPE = v2.Compose(
    [
        v2.RandomResizedCrop(64),
        v2.RandomHorizontalFlip(),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


def train(data: Path, checkpoints: Path, epochs: int = 3, save_every: int = 5) -> nn.Module:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    source = fl.folder(data)
    loader = fl.Loader(
        source,
        fields={"image": fl.Image("file", RECIPE), "label": fl.Value("label")},
        batch_size=8,
        shuffle=True,
        seed=0,
        device=device,
    )
    print(loader.explain())

    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 8, stride=8),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, len(source.classes)),
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)

    step, latest = 0, checkpoints / "latest.pt"
    checkpoints.mkdir(parents=True, exist_ok=True)
    if latest.exists():
        saved = torch.load(latest, map_location="cpu", weights_only=True)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loader"])
        step = saved["step"]

    # Each pass is the next epoch. After load_state_dict(), the first is the rest of the saved one.
    for epoch in range(loader.epoch, epochs):
        for batch in loader:
            loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            if step % save_every == 0:
                state = {
                    "model": model.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "loader": loader.state_dict(),
                    "step": step,
                }
                # A job that is killed while it writes still has the checkpoint before.
                torch.save(state, partial := latest.with_suffix(".partial"))
                partial.replace(latest)
                print(f"epoch {epoch}, step {step}: loss {loss.item():.4f}")
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="by default, synthetic photos")
    parser.add_argument("--checkpoints", type=Path, default="feedline-runs/plain_loop")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.data is None:
            write_photos(Path(scratch), classes=4, each=16)
        train(args.data or Path(scratch), args.checkpoints, args.epochs)
