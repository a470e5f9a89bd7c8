"""Times each of albumentations' transforms by its name."""

from typing import Any

from feedline.hooks.patch import time_by_class


def install(module: Any) -> None:
    time_by_class(module.BasicTransform)
