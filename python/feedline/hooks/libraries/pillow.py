"""Times Pillow's parsing of headers and its decoding."""

from typing import Any

from feedline import _core
from feedline.hooks.imports import when_imported
from feedline.hooks.patch import Function, replace, time_calls, timed

_FEATURE = "timing Pillow"
_DECODE = _core.Kind.DECODE


def _make_load(original: Function) -> Function:
    # Pillow calls load() before every operation. Only the first call has tiles to decode.
    return timed(_DECODE, original, only_if="tile")


def install(module: Any) -> None:
    time_calls(module, "open", _DECODE, measure=lambda image, *_: _core.pack_size(*image.size))


def await_decoders() -> None:
    """Before Pillow is imported, since it may be one of these modules that imports PIL.Image."""
    when_imported("PIL.ImageFile", _FEATURE, lambda m: replace(m.ImageFile, "load", _make_load))
    # These formats decode outside ImageFile.load.
    for plugin in ("WebP", "Avif", "Tiff"):

        def hook(module: Any, plugin: str = plugin) -> None:
            time_calls(getattr(module, f"{plugin}ImageFile"), "load", _DECODE)

        when_imported(f"PIL.{plugin}ImagePlugin", _FEATURE, hook)
