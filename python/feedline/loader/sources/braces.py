"""The shell's braces: `{000..127}`, `{0..8..2}`, `{a..c}` and `{train,val}`, nested too."""

import itertools
import math
import re
from collections.abc import Iterator

from feedline.errors import StorageError
from feedline.storage.locations import shown

MOST_NAMES = 1_000_000
_MOST_BRACES = 64

_NUMBERS = re.compile(r"(\d{1,99})\.\.(\d{1,99})(?:\.\.-?(\d{1,99}))?", re.ASCII)
_LETTERS = re.compile(r"([a-z])\.\.([a-z])|([A-Z])\.\.([A-Z])")


class _TooManyError(Exception):
    pass


def expand_braces(pattern: str) -> Iterator[str]:
    """Braces that hold neither a range nor a comma stand for themselves."""
    if pattern.count("{") > _MOST_BRACES:
        raise StorageError(f"A pattern may hold at most {_MOST_BRACES} braces. Give a list.")
    try:
        return _expanded(pattern)
    except _TooManyError:
        raise StorageError(
            f"{shown(pattern)} stands for more than {MOST_NAMES:,} files. Check its ranges."
        ) from None


def _expanded(pattern: str) -> Iterator[str]:
    factors: list[list[str]] = []
    done = 0
    while (start := pattern.find("{", done)) >= 0:
        parts, end = _group(pattern, start)
        choices = _choices(parts)
        if choices is None:
            factors.append([pattern[done : start + 1]])
            done = start + 1
        else:
            factors += [[pattern[done:start]], choices]
            done = end
        if math.prod(map(len, factors)) > MOST_NAMES:
            raise _TooManyError
    return map("".join, itertools.product(*factors, [pattern[done:]]))


def _group(pattern: str, start: int) -> tuple[list[str], int]:
    """The parts between the commas of the brace at `start`, and its end. No part if it is open."""
    parts, depth, part_start = [], 0, start + 1
    for place in range(start, len(pattern)):
        depth += {"{": 1, "}": -1}.get(pattern[place], 0)
        if depth == 0 or (depth == 1 and pattern[place] == ","):
            parts.append(pattern[part_start:place])
            part_start = place + 1
        if depth == 0:
            return parts, place + 1
    return [], start


def _choices(parts: list[str]) -> list[str] | None:
    if len(parts) != 1:
        names = itertools.chain.from_iterable(map(_expanded, parts))
        return list(itertools.islice(names, MOST_NAMES + 1)) or None
    if numbers := _NUMBERS.fullmatch(parts[0]):
        ends = numbers.group(1, 2)
        padded = any(len(end) > 1 and end.startswith("0") for end in ends)
        width = max(map(len, ends)) if padded else 0
        steps = _inclusive(int(ends[0]), int(ends[1]), int(numbers[3] or 1) or 1)
        return [str(number).zfill(width) for number in steps]
    if _LETTERS.fullmatch(parts[0]):
        return [chr(code) for code in _inclusive(ord(parts[0][0]), ord(parts[0][-1]), 1)]
    return None


def _inclusive(first: int, last: int, step: int) -> range:
    if abs(last - first) // step >= MOST_NAMES:
        raise _TooManyError
    return range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
