"""Writes texts and single figures into the event log."""

import os

from feedline import _core
from feedline.hooks.patch import intern

_MOST_KNOWN = 4096
# A text has a number only in the log that it was written to.
_known: dict[str, int] = {}
os.register_at_fork(after_in_child=_known.clear)


def store(text: str) -> int:
    """The number by which events refer to `text`. It must be redacted already."""
    if (number := _known.get(text)) is None:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        number = _known[text] = _core.emit_text(text.encode(errors="backslashreplace"))
    return number


def note(topic: str, text: str, lasting: bool = False) -> None:
    """Unless it is `lasting`, it counts only within the measured steps."""
    flags = _core.LASTING if lasting else 0
    _core.emit(_core.Kind.NOTE, intern(topic), _core.now_ns(), store(text), flags)


def fact(quantity: str, value: int) -> None:
    _core.mark(_core.Kind.FACT, intern(quantity), value)
