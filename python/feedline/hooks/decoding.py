"""Times Pillow's parsing of headers and its decoding."""

import functools
from typing import Any

from feedline import _core
from feedline.hooks.imports import when_imported
from feedline.hooks.patch import Function, replace, timed

_FEATURE = "timing Pillow"
_as_decode = functools.partial(timed, _core.Kind.DECODE)


def _make_load(original: Function) -> Function:
    decode = _as_decode(original)

    # Pillow calls load() before every operation. Only the first call has tiles to decode.
    def load(image: Any) -> Any:
        return decode(image) if getattr(image, "tile", None) else original(image)

    return load


def install() -> None:
    when_imported("PIL.Image", _FEATURE, lambda module: replace(module, "open", _as_decode))
    when_imported("PIL.ImageFile", _FEATURE, lambda m: replace(m.ImageFile, "load", _make_load))
    # These formats decode outside ImageFile.load.
    for plugin in ("WebP", "Avif", "Tiff"):

        def hook(module: Any, plugin: str = plugin) -> None:
            replace(getattr(module, f"{plugin}ImageFile"), "load", _as_decode)

        when_imported(f"PIL.{plugin}ImagePlugin", _FEATURE, hook)
