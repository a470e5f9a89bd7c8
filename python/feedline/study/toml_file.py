"""Reads and writes the TOML files that users edit."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from feedline.errors import Error, StorageError
from feedline.whole_file import write_whole

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_MOST_BYTES = 1 << 20


def read_toml(path: Path, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > _MOST_BYTES:
        raise Error(f"{path} is larger than 1 MiB. Check that it is the right file.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"), parse_float=parse_float)
    except UnicodeDecodeError:
        raise Error(f"{path} is not in UTF-8. Save it with that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise Error(
            f"{path} is not valid TOML: {error}. "
            'Write one key = value on each line, with text in "quotes".'
        ) from None


def check_format(content: Mapping[str, Any], known: int) -> None:
    """A file that states no format passes."""
    if (found := content.get("format", known)) != known or type(found) is not int:
        remedy = "Upgrade it" if type(found) is int and found > known else f"Write format = {known}"
        raise Error(f"Its format is {found!r}, and this Feedline reads {known}. {remedy}.")


def _without_none(content: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, Mapping) else value
        for key, value in content.items()
        if value is not None
    }


def write_toml(path: Path, content: Mapping[str, Any], header_comment: str = "") -> None:
    """Replaces the file in one step. TOML has no null, so a key whose value is None is left out."""
    header = "".join(f"# {line}".rstrip() + "\n" for line in header_comment.splitlines())
    text = header + tomli_w.dumps(_without_none(content))
    try:
        write_whole(path, text.encode(errors="replace"))
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. Check the disk.") from None
