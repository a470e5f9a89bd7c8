"""Times what qwen-vl-utils does around its decoders, which is mostly resizing."""

from typing import Any

from feedline import _core
from feedline.hooks.patch import time_calls


def install(module: Any) -> None:
    for name in ("fetch_image", "fetch_video"):
        time_calls(module, name, _core.Kind.TRANSFORM, name)
