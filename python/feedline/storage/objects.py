"""From the ways in which people name remote files to objects whose size and state are known."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from feedline import _core
from feedline.errors import StorageError
from feedline.storage.locations import has_query, is_s3, shown, split_name
from feedline.storage.storage import Storage, storage_errors

# From so many names in one folder on, a listing is quicker than a request for each.
_FEWEST_LISTED = 64
_WILD = re.compile(r"\*|\[.+\]")


@dataclass(frozen=True)
class Stored:
    """A file or an object, in one state."""

    # A path or a URL, which may hold a secret.
    location: str
    # None where it has not been asked for.
    size_bytes: int | None = None
    tag: int = 0

    @classmethod
    def of(cls, native: _core.Stamped) -> "Stored":
        return cls(native.location, native.size, native.tag)

    def native(self) -> _core.Stamped:
        return _core.Stamped(os.fsencode(self.location), self.size_bytes, self.tag)


def objects_named(url: str, endings: tuple[str, ...], storage: Storage) -> list[Stored]:
    """One name, the matches of a pattern with `*`, or a folder's files that end in `endings`."""
    if has_query(url):
        return [Stored(url)]
    start = url.index("://") + 3
    path = url[start:].partition("/")[2]
    if wild := _WILD.search(path):
        top = url[: len(url) - len(path) + path.rfind("/", 0, wild.start()) + 1]
        if matches := _matches(top, url[len(top) :], storage):
            return matches
        if "*" in path:
            raise StorageError(f"No object matches {shown(url)}. Check the pattern.")
    if not endings or url.lower().endswith(endings):
        return [Stored(url)]
    is_folder = not path or path.endswith("/")
    try:
        inside = _listed(url.rstrip("/") + "/", "", True, storage)
    except _core.Refused as error:
        if is_folder:
            raise StorageError(f"Cannot list {error}.") from None
        return [Stored(url)]
    found = [each for name, each in inside if name.lower().endswith(endings) and _is_shown(name)]
    if not found and (is_folder or (inside and is_s3(url))):
        raise StorageError(
            f"The folder {shown(url)} holds no {' or '.join(endings)} file. Check the address, "
            "or name the files with a pattern."
        )
    return found or [Stored(url)]


def _is_shown(relative: str) -> bool:
    return not any(part.startswith(".") for part in relative.split("/"))


def _listed(folder: str, start: str, deep: bool, storage: Storage) -> list[tuple[str, Stored]]:
    """Sorted by name. A refusal stays `_core.Refused`."""
    with storage_errors("list", but_refusals=True):
        found = storage.native.list_folder(os.fsencode(folder), os.fsencode(start), deep)
    return sorted(
        ((os.fsdecode(name), Stored.of(each)) for name, each in found), key=lambda x: x[0]
    )


def _matches(top: str, pattern: str, storage: Storage) -> list[Stored]:
    parts = (pattern if is_s3(top) else unquote(pattern)).split("/")
    start = re.split(r"[*?\[]", parts[0])[0]
    try:
        found = _listed(top, start, len(parts) > 1 or parts[0] == "**", storage)
    except _core.Refused as error:
        raise StorageError(
            f"Cannot list {error}. Braces, as in {{000..127}}, need no listing."
        ) from None
    files = ((name, each) for name, each in found if not name.endswith("/") and _is_shown(name))
    return [each for name, each in files if _fits(name.split("/"), parts)]


def _fits(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not parts or not names:
        return not parts and not names
    if parts[0] == "**":
        return len(parts) == 1 or any(_fits(names[at:], parts[1:]) for at in range(len(names)))
    return fnmatch.fnmatchcase(names[0], parts[0]) and _fits(names[1:], parts[1:])


def stamped(objects: Sequence[Stored], storage: Storage) -> list[Stored]:
    """The same, each with its size. One that is missing is an error."""
    known: dict[str, Stored] = {
        each.location: each for each in objects if each.size_bytes is not None
    }
    by_folder = defaultdict(list)
    for each in objects:
        if each.location not in known and is_s3(each.location):
            folder, name = split_name(each.location)
            by_folder[folder].append(name)
    for folder, names in by_folder.items():
        if len(names) >= _FEWEST_LISTED:
            start = os.path.commonprefix(names)  # noqa: RUF071
            try:
                listed = _listed(folder, start, False, storage)
            except _core.Refused:
                continue
            known |= {each.location: each for _, each in listed if each.size_bytes is not None}
    rest = list(dict.fromkeys(each.location for each in objects if each.location not in known))
    with storage_errors():
        found = storage.native.stamp_each(list(map(os.fsencode, rest)))
    known |= zip(rest, map(Stored.of, found), strict=True)
    return [known[each.location] for each in objects]
