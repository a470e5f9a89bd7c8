"""Feedline finds why a PyTorch job waits for data, and delivers the same batches sooner."""

# This runs at the start of every Python process of a hooked job, so it imports nothing heavy.
from typing import TYPE_CHECKING, Any

from feedline.errors import DecodeError, Error, StorageError
from feedline.watching import watch

if TYPE_CHECKING:
    from feedline.loader.image import load_image

__all__ = ["DecodeError", "Error", "StorageError", "load_image", "watch"]


def __getattr__(name: str) -> Any:
    if name == "load_image":
        from feedline.loader.image import load_image as value
    elif name == "__version__":
        from importlib.metadata import version

        return version("feedline")
    else:
        raise AttributeError(f"module 'feedline' has no attribute {name!r}")
    globals()[name] = value
    return value
