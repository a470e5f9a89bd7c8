"""Which mounts and servers hold the data. Nothing here touches a file."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from feedline.machine.mount_table import nearest
from feedline.redact import redact_text
from feedline.study.manifest.mounts import Mount
from feedline.study.typed_json import plain

_URL = re.compile(r"""(?<![\w+.-])([A-Za-z][\w+.-]*://[^/\s"'?#]*)([^"'?#]*)""")


@dataclass(frozen=True)
class Storage:
    # A mount point, or a URL's scheme and host. None for paths that lead to neither.
    location: str | None
    # The mount's kind, "url", "pipe" for a command that names no URL, or "unknown".
    kind: str
    # How many of the given paths are files here. None if only folders were given.
    files: int | None
    folder: str | None
    mount: Mount | None


def _place_of(path: str, mounts: dict[str, Mount]) -> tuple[str | None, str, str | None]:
    """The location, its kind, and the folder within it."""
    path = path.removeprefix("file://")
    if path.startswith("/"):
        point = nearest(path, mounts)
        return point, mounts[point].kind if point else "unknown", posixpath.dirname(path)
    is_pipe = path.startswith("pipe:")
    if url := _URL.search(path) if is_pipe else _URL.match(path):
        within = url[2].partition(" ")[0] if is_pipe else url[2]
        return url[1], "url", posixpath.dirname(within) or "/"
    return None, "pipe" if is_pipe else "unknown", None


def storage_under(paths: Iterable[str], mounts: Iterable[Mount]) -> list[Storage]:
    """For absolute real paths and URLs, the fullest first. A path that ends in / is a folder."""
    by_point = {mount.mount_point: mount for mount in mounts}
    folders: dict[tuple[str | None, str], set[str]] = {}
    files: dict[tuple[str | None, str], int] = {}
    for path in set(paths):
        location, kind, folder = _place_of(redact_text(path), by_point)
        folders.setdefault((location, kind), set()).update([folder] if folder else [])
        files[location, kind] = files.get((location, kind), 0) + (not path.endswith("/"))
    found = []
    for (location, kind), names in folders.items():
        common = posixpath.commonpath(list(names)) if names else None
        found.append(
            Storage(
                location=location,
                kind=kind,
                files=files[location, kind] or None,
                folder=f"{location}{common}" if kind == "url" else common,
                mount=by_point.get(location or ""),
            )
        )
    return sorted(found, key=lambda each: (-(each.files or 0), each.location or "", each.kind))


def to_json(storage: Storage) -> dict[str, Any]:
    content: dict[str, Any] = plain(storage)
    return content
