"""The transforms and photos that every benchmark shares."""

from pathlib import Path
from typing import Any

from torchvision import transforms as T

RECIPES: dict[str, Any] = {
    "ImageNet": T.Compose(
        [
            T.RandomResizedCrop(224),
            T.RandomHorizontalFlip(),
            T.ToTensor(),
            T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    ),
    "CLIP": T.Compose(
        [
            T.RandomResizedCrop(224, scale=(0.9, 1.0), interpolation=T.InterpolationMode.BICUBIC),
            T.ToTensor(),
            T.Normalize((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
        ]
    ),
}


def rand_augment() -> Any:
    """timm's recipe for DeiT, Swin and ConvNeXt."""
    import timm.data

    return timm.data.create_transform(  # type: ignore[attr-defined]
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )


def find_photos(folder: Path) -> list[str]:
    paths = sorted(str(p) for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise SystemExit(f"{folder} holds no JPEG. Name a folder of photos.")
    return paths
