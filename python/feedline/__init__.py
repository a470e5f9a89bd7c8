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
    from feedline.storage.storage import Storage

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
    "Storage",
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

# By module: the names that are imported at their first use.
_LAZY = {
    "loader.batching": ("Group", "Pack"),
    "loader.devices.transfer": ("Transfer",),
    "loader.fields": ("Field", "Image", "Text", "Value", "Video"),
    "loader.image": ("load_image",),
    "loader.loader": ("Loader",),
    "loader.recipes.shapes": ("PatchBudget", "Tiles"),
    "loader.sampling": ("Rate", "Uniform", "VideoInfo", "Window"),
    "loader.sources.folder": ("folder",),
    "loader.sources.manifest": ("manifest",),
    "loader.sources.mixture": ("mix",),
    "loader.sources.parquet": ("parquet",),
    "loader.sources.webdataset": ("webdataset",),
    "loader.video": ("load_video",),
    "storage.storage": ("Storage",),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("feedline")
    if name == "_core":
        from feedline.foreign_zlib import load_past_it

        load_past_it("feedline._core")
        return importlib.import_module("feedline._core")
    for module, names in _LAZY.items():
        if name in names:
            value = getattr(importlib.import_module(f"feedline.{module}"), name)
            globals()[name] = value
            return value
    raise AttributeError(f"module 'feedline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
