"""An epoch of timm's recipe for DeiT: RandAugment, a uint8 collate, and the prefetcher."""

import timm
import torch
from timm.data import create_dataset, create_loader
from timm.loss import LabelSmoothingCrossEntropy
from timm.optim import create_optimizer_v2
from timm.utils import random_seed

import witness


def main():
    options = witness.parser(__doc__).parse_args()
    random_seed(42)
    dataset = create_dataset("", root=options.data, is_training=True)
    loader = create_loader(
        dataset,
        input_size=(3, options.size, options.size),
        batch_size=options.batch_size,
        is_training=True,
        use_prefetcher=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="random",
        re_prob=0.25,
        re_mode="pixel",
        num_workers=options.workers,
        device=torch.device("cpu"),
    )
    model = timm.create_model(
        "vit_small_patch32_224",
        img_size=options.size,
        embed_dim=8,
        depth=1,
        num_heads=1,
        num_classes=len(dataset.reader.class_to_idx),
    )
    optimizer = create_optimizer_v2(model, "adamw", lr=1e-3)
    criterion = LabelSmoothingCrossEntropy()
    for images, targets in loader:
        witness.show(images, targets)
        optimizer.zero_grad()
        criterion(model(images), targets).backward()
        optimizer.step()
    witness.show_end(model)


if __name__ == "__main__":
    main()
