"""Trains a classifier with Lightning. Stop it at any time, and the same command resumes.

python examples/with_lightning.py [FOLDER] [--validation FOLDER] [--devices 2]
"""

import argparse
import tempfile
from pathlib import Path

import lightning as L
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn
from torchmetrics import MeanMetric
from torchvision import transforms as T

import feedline as fl
from feedline.demo.photos import write_photos

GLOBAL_BATCH_SIZE = 8
TRAINING = T.Compose([T.RandomResizedCrop(64), T.TrivialAugmentWide(), T.ToTensor()])
EVALUATION = T.Compose([T.Resize(72), T.CenterCrop(64), T.ToTensor()])


class Classifier(L.LightningModule):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Conv2d(3, 16, 8, stride=8),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(16, classes),
        )
        self.accuracy = MeanMetric()

    def training_step(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return nn.functional.cross_entropy(self.network(batch["image"]), batch["label"])

    def validation_step(self, batch: dict[str, torch.Tensor]) -> None:
        right = self.network(batch["image"]).argmax(1) == batch["label"]
        # A rank for which the last batch has no sample left gets a flagged copy of another's.
        self.accuracy.update(right.float(), weight=(~batch["padding"]).float())
        self.log("accuracy", self.accuracy, prog_bar=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=0.01)


def train(
    data: Path,
    validation: Path,
    checkpoints: Path,
    epochs: int = 3,
    save_every: int = 5,
    devices: int = 1,
) -> nn.Module:
    saver = ModelCheckpoint(
        checkpoints, "latest", every_n_train_steps=save_every, enable_version_counter=False
    )
    trainer = L.Trainer(devices=devices, max_epochs=epochs, logger=False, callbacks=saver)
    # These need no process group yet: a loader looks for its rank when it is iterated.
    source, batch_size = fl.folder(data), GLOBAL_BATCH_SIZE // trainer.world_size
    loader = fl.Loader(
        source,
        {"image": fl.Image("file", TRAINING), "label": fl.Value("label")},
        batch_size,
        shuffle=True,
        drop_last=True,
    )
    held_out = fl.Loader(
        fl.folder(validation),
        {
            "image": fl.Image("file", EVALUATION),
            "label": fl.Value("label"),
            "padding": fl.Value("__padding__"),
        },
        batch_size,
    )

    torch.manual_seed(0)
    model = Classifier(len(source.classes))
    # Lightning keeps the loader's state in its checkpoints, and restores it.
    latest = checkpoints / "latest.ckpt"
    trainer.fit(model, loader, held_out, ckpt_path=latest if latest.exists() else None)
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="by default, synthetic photos")
    parser.add_argument("--validation", type=Path, help="by default, the training data")
    parser.add_argument("--checkpoints", type=Path, default="feedline-runs/with_lightning")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--devices", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.data is None:
            write_photos(Path(scratch), classes=5, each=13)
        data = args.data or Path(scratch)
        train(data, args.validation or data, args.checkpoints, args.epochs, devices=args.devices)
