"""Notes the files and sizes behind feedline.load_image. The engine records its own spans."""

from typing import Any

from feedline import _core
from feedline.hooks import samples
from feedline.hooks.patch import time_calls


def _opened(source: _core.Source | None, encoded: Any, _: Any) -> int:
    # Pillow opens it next, or else feedline.Loader records its size.
    if source is None or type(encoded).__name__ == "SampleImage":
        return 0
    if isinstance(encoded._content, str):
        samples.saw_file(encoded._content)
    return _core.pack_size(*source.plan().size)


def install(module: Any) -> None:
    time_calls(module.Encoded, "open_natively", _core.Kind.DECODE, measure=_opened)
