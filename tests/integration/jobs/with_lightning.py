"""An epoch of Lightning, with a data module, torchvision's v2 transforms and validation."""

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader, Subset
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import witness


class Photos(lightning.LightningDataModule):
    def __init__(self, options):
        super().__init__()
        self.options = options

    def _folder(self, *geometry):
        ending = [
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
        return ImageFolder(self.options.data, v2.Compose([*geometry, *ending]))

    def train_dataloader(self):
        options = self.options
        dataset = self._folder(v2.RandomResizedCrop(options.size), v2.RandomHorizontalFlip())
        return DataLoader(dataset, options.batch_size, shuffle=True, num_workers=options.workers)

    def val_dataloader(self):
        size = self.options.size
        dataset = self._folder(v2.Resize(size * 8 // 7), v2.CenterCrop(size))
        return DataLoader(Subset(dataset, range(8)), 4)


class Classifier(lightning.LightningModule):
    def __init__(self, classes=1000):
        super().__init__()
        pooling = [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        self.layers = nn.Sequential(nn.Conv2d(3, 8, 32, 32), *pooling, nn.Linear(8, classes))

    def training_step(self, batch):
        witness.show(*batch)
        images, labels = batch
        return nn.functional.cross_entropy(self.layers(images), labels)

    def validation_step(self, batch):
        images, labels = batch
        self.log("loss", nn.functional.cross_entropy(self.layers(images), labels))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3)


def main():
    options = witness.parser(__doc__).parse_args()
    lightning.seed_everything(42, workers=True, verbose=False)
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=1,
        accumulate_grad_batches=2,
        val_check_interval=0.5,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    model = Classifier()
    trainer.fit(model, Photos(options))
    witness.show_end(model)


if __name__ == "__main__":
    main()
