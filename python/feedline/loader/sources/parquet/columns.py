"""From the names that a user asks for to the columns that the files store."""

import enum
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from feedline.errors import DecodeError
from feedline.loader.sources.parquet import shapes
from feedline.loader.sources.parquet.footer import Schema
from feedline.loader.sources.parquet.shapes import Shape

KEY = "__key__"


class Use(enum.Enum):
    MEDIA = shapes.MEDIA
    VALUE = shapes.VALUES
    KEY = shapes.KEYS


@dataclass(frozen=True)
class Decoded:
    name: str
    use: Use
    # Whether a duration is given in seconds, and not as a count of its unit.
    seconds: bool


@dataclass(frozen=True)
class Pick:
    """As the native `ParquetPick`: the number and name of each decoded column that may answer."""

    parts: list[tuple[int, str]]
    all: bool


def common_shapes(schemas: Mapping[Schema, str]) -> dict[str, Shape]:
    """`schemas` has a file for each. They may differ in order, and where a column is all null."""
    first = next(iter(schemas.values()))
    common: dict[str, Shape] = {}
    seen_in: dict[str, str] = {}
    remedy = "Open such files as separate sources, or narrow the pattern."
    for schema, path in schemas.items():
        names = [name for name, _ in schema]
        if twice := {name for name in names if names.count(name) > 1}:
            raise DecodeError(f"{path} has two columns named {min(twice)!r}. Rename one.")
        if path != first and (odd := set(names) ^ set(common)):
            has, lacks = (path, first) if min(odd) in names else (first, path)
            raise DecodeError(f"{has} has a column {min(odd)!r}, and {lacks} does not. {remedy}")
        for name, shape in schema:
            if common.get(name, Shape.NULL) is Shape.NULL:
                common[name], seen_in[name] = shape, path
            elif shape not in (Shape.NULL, common[name]):
                raise DecodeError(
                    f"The column {name!r} holds {common[name].value} in {seen_in[name]}, "
                    f"but {shape.value} in {path}. {remedy}"
                )
    return common


def choose(
    wanted: Sequence[tuple[str, bool, bool]], stored: Mapping[str, Shape]
) -> tuple[list[Decoded], list[Pick]]:
    numbers: dict[Decoded, int] = {}
    picks = []
    for name, media, seconds in wanted:
        use = Use.MEDIA if media else Use.KEY if name == KEY else Use.VALUE
        is_list = "*" in name and name not in stored
        found = _matching(name, stored) if is_list else _named(name, stored)
        if not found and use is not Use.KEY:
            names = ", ".join(dict.fromkeys([*stored, KEY]))
            raise DecodeError(f"There is no column {name!r}. The columns are: {names}.")
        usable = [each for each in found if stored[each] in use.value]
        if len(usable) < len(found) and not (is_list and usable):
            unusable = next(each for each in found if each not in usable)
            raise DecodeError(_cannot_use(unusable, stored[unusable], use))
        parts = [
            (numbers.setdefault(Decoded(each, use, seconds), len(numbers)), each) for each in usable
        ]
        picks.append(Pick(parts, is_list))
    return list(numbers), picks


def _named(name: str, stored: Mapping[str, Shape]) -> list[str]:
    found = []
    for one in [name] if name in stored else name.split(";"):
        alike = [one] if one in stored else [c for c in stored if c.casefold() == one.casefold()]
        if len(alike) > 1:
            raise DecodeError(f"{one!r} could be {' or '.join(alike)}. Use the exact name.")
        found += alike
    return found


def _matching(name: str, stored: Mapping[str, Shape]) -> list[str]:
    pattern = "|".join(".*".join(map(re.escape, one.split("*"))) for one in name.split(";"))
    matches = re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch
    return [column for column in stored if column != KEY and matches(column)]


def _cannot_use(name: str, shape: Shape, use: Use) -> str:
    if use is Use.KEY:
        remedy = "A key is text or a number, so rename the column."
    elif shape is Shape.FILES:
        remedy = "Read it as media, with fl.Image."
    elif shape is Shape.OPAQUE:
        remedy = "Store the bytes in a column of their own."
    else:
        remedy = "Media is bytes or a path, so read it with fl.Value, or name another column."
    return f"The column {name!r} holds {shape.value}. {remedy}"
