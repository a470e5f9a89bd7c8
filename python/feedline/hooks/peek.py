"""Looks into the user's objects without running their code.

`getattr` runs properties and `__getattr__`, and `isinstance` reads `__class__`, which wrappers
override. So values come from dictionaries and slots, and kinds from `type`.
"""

import functools
import inspect
import math
import types
from typing import Any

from feedline.redact import redact_text

_LONGEST_TEXT = 300
_LONGEST_REDACTED = 16_384


def peek(owner: Any, *names: str) -> Any:
    """The first of these attributes that is stored and is not None."""
    for name in names:
        value = inspect.getattr_static(owner, name, None)
        if type(value) is types.MemberDescriptorType:
            try:
                value = value.__get__(owner)
            except (AttributeError, TypeError):
                continue
        elif value is inspect.getattr_static(type(owner), name, None) and defines(value, "__get__"):
            continue
        if value is not None:
            return value
    return None


def defines(value: Any, method: str) -> bool:
    return any(vars(base).get(method) is not None for base in type(value).__mro__)


def is_a(value: Any, package: str, *names: str) -> bool:
    """By name, so that the package need not be imported."""
    return any(
        base.__name__ in names and base.__module__.partition(".")[0] == package
        for base in type(value).__mro__
    )


def size_of(value: Any) -> int | None:
    """Of a built-in container or a NumPy array, whatever a subclass overrides."""
    for kind in (list, tuple, dict, set, frozenset):
        if issubclass(type(value), kind):
            return int(kind.__len__(value))
    return len(value) if is_array(value) and value.ndim else None


def is_array(value: Any) -> bool:
    # Not a subclass: reading a memmap is I/O.
    return (type(value).__module__, type(value).__name__) == ("numpy", "ndarray")


def items_of(value: Any, most: int, spread: bool = False) -> list[Any]:
    """The first items of a list, tuple or array, or with `spread` evenly spaced ones."""
    kind: Any = next((each for each in (list, tuple) if issubclass(type(value), each)), None)
    if kind is None and not is_array(value):
        return []
    size = size_of(value) or 0
    count = min(size, most)
    places = (i * size // count if spread else i for i in range(count))
    return [(kind or type(value)).__getitem__(value, place) for place in places]


def number_of(value: Any) -> Any:
    """A bool, an int or a finite float. Anything else gives None."""
    if is_a(value, "numpy", "number", "bool", "bool_"):
        value = value.item()
    if type(value) is float:
        return value if math.isfinite(value) else None
    return value if type(value) in (bool, int) and abs(value) < 2**64 else None


def path_of(value: Any) -> str | None:
    """A string, bytes or a pathlib path as text, not yet redacted."""
    if issubclass(type(value), str):
        return str.__str__(value)
    if issubclass(type(value), bytes):
        return bytes.decode(value, errors="replace") if bytes.__len__(value) <= 4096 else None
    return str(value) if type(value).__module__.partition(".")[0] == "pathlib" else None


def shown(text: str) -> str:
    """Redacted before it is shortened, since half a secret may not look like one."""
    text = redact_text(text[:_LONGEST_REDACTED])
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."


def class_of(value: Any) -> str:
    return shown(type(value).__name__)


def name_of(function: Any) -> str:
    """Of a callable, with no address and no arguments."""
    if issubclass(type(function), functools.partial):
        inner = peek(function, "func")
        return f"partial({class_of(inner) if type(inner) is type(function) else name_of(inner)})"
    if type(function) is types.MethodType:
        function = function.__func__
    if issubclass(type(function), types.FunctionType | types.BuiltinFunctionType | type):
        return shown(function.__qualname__.rpartition("<locals>.")[2])
    return class_of(function)
