"""Rebuilds frozen dataclasses from JSON, and checks each value against its annotation."""

import dataclasses
import functools
import types
import typing
from typing import Any

_hints = functools.cache(typing.get_type_hints)


def _expect(value: Any, kinds: tuple[type, ...], place: str) -> None:
    if type(value) not in kinds:
        raise TypeError(f"{place} is {type(value).__name__}, not {kinds[0].__name__}")


def rebuild(kind: Any, value: Any, place: str) -> Any:
    """Other releases have other keys: an unknown one is passed over, a missing one defaults."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else rebuild(inner[0], value, place)
    if origin in (tuple, list):
        _expect(value, (list, tuple), place)
        return origin(rebuild(inner[0], each, f"{place}[{i}]") for i, each in enumerate(value))
    if origin is dict:
        _expect(value, (dict,), place)
        return {key: rebuild(inner[1], each, f"{place}.{key}") for key, each in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        _expect(value, (dict,), place)
        known = ((name, hint) for name, hint in _hints(kind).items() if name in value)
        return kind(**{name: rebuild(hint, value[name], f"{place}.{name}") for name, hint in known})
    _expect(value, (float, int) if kind is float else (kind,), place)
    if kind in (int, float) and not 0 <= value < 2**64:
        raise ValueError(f"{place} is out of range")
    return float(value) if kind is float else value


def plain(value: Any) -> Any:
    """Dictionaries and lists, equal to what comes back from a JSON file."""
    if dataclasses.is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    return dict(value) if isinstance(value, dict) else value
