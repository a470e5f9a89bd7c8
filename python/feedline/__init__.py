"""Feedline finds why a PyTorch job waits for data, and delivers the same batches sooner."""

# This runs at the start of every Python process of a hooked job, so it imports nothing heavy.
import importlib
from typing import TYPE_CHECKING, Any

from feedline.errors import DecodeError, Error, StorageError
from feedline.watching import watch

if TYPE_CHECKING:
    from feedline.loader.batching import Group, Pack
    from feedline.loader.devices.transfer import Transfer
    from feedline.loader.fields import Field, Image, Text, Value, Video
    from feedline.loader.image import load_image
    from feedline.loader.loader import Loader
    from feedline.loader.recipes.shapes import PatchBudget, Tiles
    from feedline.loader.sampling import Rate, Uniform, VideoInfo, Window
    from feedline.loader.sources.folder import folder
    from feedline.loader.sources.manifest import manifest
    from feedline.loader.sources.mixture import mix
    from feedline.loader.sources.parquet import parquet
    from feedline.loader.sources.webdataset import webdataset
    from feedline.loader.video import load_video

__all__ = [
    "DecodeError",
    "Error",
    "Field",
    "Group",
    "Image",
    "Loader",
    "Pack",
    "PatchBudget",
    "Rate",
    "StorageError",
    "Text",
    "Tiles",
    "Transfer",
    "Uniform",
    "Value",
    "Video",
    "VideoInfo",
    "Window",
    "folder",
    "load_image",
    "load_video",
    "manifest",
    "mix",
    "parquet",
    "watch",
    "webdataset",
]

# By module of feedline.loader: the names that are imported at their first use.
_LAZY = {
    "batching": ("Group", "Pack"),
    "devices.transfer": ("Transfer",),
    "fields": ("Field", "Image", "Text", "Value", "Video"),
    "image": ("load_image",),
    "loader": ("Loader",),
    "recipes.shapes": ("PatchBudget", "Tiles"),
    "sampling": ("Rate", "Uniform", "VideoInfo", "Window"),
    "sources.folder": ("folder",),
    "sources.manifest": ("manifest",),
    "sources.mixture": ("mix",),
    "sources.parquet": ("parquet",),
    "sources.webdataset": ("webdataset",),
    "video": ("load_video",),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("feedline")
    for module, names in _LAZY.items():
        if name in names:
            value = getattr(importlib.import_module(f"feedline.loader.{module}"), name)
            globals()[name] = value
            return value
    raise AttributeError(f"module 'feedline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
