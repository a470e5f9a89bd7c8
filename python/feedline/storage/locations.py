"""What the text of a path or a URL tells. Nothing here reaches a disk or a server."""

import os
import re
from urllib.parse import unquote

from feedline import _core

StrPath = str | os.PathLike[str]


_REMOTE = re.compile(r"(s3|https?)://", re.IGNORECASE)


def is_remote(location: str) -> bool:
    return bool(_REMOTE.match(location))


def is_s3(location: str) -> bool:
    return location[:5].lower() == "s3://"


def shown(location: str) -> str:
    """Without a URL's password and query."""
    return _core.shown(os.fsencode(location))


def has_query(url: str) -> bool:
    return not is_s3(url) and url.lower().startswith("http") and "?" in url


def split_name(location: str) -> tuple[str, str]:
    """The folder with its slash, and the file's plain name. Requires a location with no query."""
    folder, slash, name = location.rpartition("/")
    return folder + slash, unquote(name) if location.lower().startswith("http") else name
