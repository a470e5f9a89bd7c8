"""Times each of Hugging Face's image and video processors by its name."""

from typing import Any

from feedline.hooks.patch import time_by_class


def install(module: Any) -> None:
    """Takes the module of either kind. Video's base class has another name in older releases."""
    for name in ("BaseImageProcessor", "VideoProcessorMixin", "BaseVideoProcessor"):
        cls = vars(module).get(name)
        if cls is not None and cls.__module__ == module.__name__ and "__call__" in vars(cls):
            time_by_class(cls)
