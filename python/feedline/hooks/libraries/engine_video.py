"""Notes the files behind feedline.load_video. The engine records all else."""

import os
from typing import Any

from feedline.hooks import samples
from feedline.hooks.patch import Function, replace


def _noting(original: Function) -> Function:
    def open_video(path_or_bytes: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(path_or_bytes, str | os.PathLike):
            samples.saw_file(path_or_bytes)
        return original(path_or_bytes, *args, **kwargs)

    return open_video


def install(module: Any) -> None:
    replace(module, "open_video", _noting)
