"""Writes and reads the small files of a run folder. Each JSON file states the folder's format."""

import errno
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from feedline.errors import Error, StorageError
from feedline.whole_file import write_whole

FORMAT = 1
# What reading a file and taking its values raises, if it is lost or damaged.
DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError)

_NUMBER_LIST = re.compile(r"\[\n(?: *(?:[-\d][-+\d.e]*|null),?\n)+ *\]")


class DiskFullError(StorageError):
    """The run folder has no room."""


def storage_error(error: OSError, message: str) -> StorageError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    return (DiskFullError if full else StorageError)(message)


def json_text(value: Any) -> str:
    """Indented, but with each list of numbers on one line."""
    text = json.dumps(value, indent=2)
    return _NUMBER_LIST.sub(lambda match: "".join(match[0].split()).replace(",", ", "), text)


def write_json(path: Path, value: Any) -> None:
    write_text(path, json_text(value) + "\n")


def write_text(path: Path, text: str) -> None:
    """Replaces the file in one step, so that a crash leaves the old one or the new one."""
    try:
        write_whole(path, text.encode())
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. Check the disk."
        raise storage_error(error, message) from None


def write_versioned(path: Path, content: Mapping[str, Any]) -> None:
    write_json(path, {"format": FORMAT, **content})


def refuse_other_format(path: Path, found: int) -> None:
    if found != FORMAT:
        raise Error(f"{path} has format {found!r}, and this Feedline reads {FORMAT}. Upgrade it.")


def read_versioned(path: Path) -> dict[str, Any]:
    """Raises Error for another format, and otherwise only what `DAMAGE` lists."""
    # From bytes, json tells the encoding by itself.
    content: dict[str, Any] = json.loads(path.read_bytes())
    if type(found := content.pop("format")) is not int:
        raise TypeError(f"its format is {found!r}, which is not a whole number")
    refuse_other_format(path, found)
    return content
