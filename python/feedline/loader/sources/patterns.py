"""From the ways in which people name a data set's files to a list of paths and URLs."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence, Set
from urllib.parse import unquote

from feedline.errors import StorageError
from feedline.loader.sources.braces import expand_braces
from feedline.storage.locations import StrPath, has_query, is_remote, shown
from feedline.storage.objects import Stored, objects_named
from feedline.storage.storage import Storage, given_or_default

Urls = StrPath | Iterable[StrPath]

_SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*)://")
_READABLE = "Feedline reads only files, s3:// and http(s)://. Copy or mount the data."
# But not within the brackets of an IPv6 address.
_BETWEEN_PATTERNS = re.compile(r"::(?![0-9A-Fa-f:.]*\])")


def place_of(url: StrPath) -> str:
    """A remote URL, or else as `local_path`."""
    text = os.fsdecode(url).strip()
    if not is_remote(text):
        return local_path(url)
    if "\0" in text:
        raise StorageError(f"Cannot read {shown(text)}: an address cannot hold a null byte.")
    scheme, _, rest = text.partition("://")
    return f"{scheme.lower()}://{rest}"


def remote_or_local_folder(url: StrPath) -> str:
    place = place_of(url)
    if has_query(place):
        raise StorageError(
            f"Cannot read below {shown(place)}: a folder's address cannot have a query. "
            "Name each file's whole URL in a manifest."
        )
    return place


def local_path(url: StrPath) -> str:
    """One path, with `~` and `file://` resolved. Refuses what names no local file."""
    text = os.fsdecode(url)
    if text.lstrip().startswith("pipe:") and not os.path.exists(text):
        # The command is not shown, since it may hold a token.
        raise StorageError(f"Cannot read from a `pipe:` command: {_READABLE}")
    if scheme := _SCHEME.match(text):
        rest = text[scheme.end() :]
        if scheme[1].lower() != "file":
            # A password may hold any character, so nothing near an `@` is safe to show.
            place = "..." if "@" in rest else re.split(r"[?#]|::", rest)[0]
            remedy = "This needs a local path." if is_remote(scheme[0].strip()) else _READABLE
            raise StorageError(f"Cannot read {scheme[0]}{place}: {remedy}")
        rest = rest.removeprefix("localhost") if rest.startswith("localhost/") else rest
        text = rest if os.path.exists(rest) else unquote(rest, errors="surrogateescape")
    if not text or "\0" in text:
        raise StorageError(f"Cannot read {text!r}: it is not a path.")
    return text if os.path.exists(text) else os.path.expanduser(text)


def expand(urls: Urls, suffixes: Sequence[str] = (), storage: Storage | None = None) -> list[str]:
    """As `find_files`, for their paths and URLs alone."""
    return [file.location for file in find_files(urls, suffixes, given_or_default(storage))]


def find_files(urls: Urls, suffixes: Sequence[str], storage: Storage) -> list[Stored]:
    """The files that `urls` names, in its order. Never empty.

    It takes braces, `::` between patterns, and globs, whose matches are sorted. With `suffixes`,
    such as `(".tar",)`, a folder stands for the files below it whose names end so.
    """
    given = [urls] if isinstance(urls, str | bytes | os.PathLike) else list(urls)
    texts = [os.fsdecode(url) for url in given]
    if not texts:
        raise StorageError("The list of files is empty. Check the code that made it.")
    if isinstance(urls, Set):
        # A set's order differs between processes, and the ranks must agree.
        texts.sort()
    endings = tuple(suffix.lower() for suffix in suffixes)
    parts = [place_of(part) for text in texts for part in _parts(text)]
    return [file for part in parts for file in _expand_part(part, endings, storage)]


def name_of(files: Sequence[Stored]) -> str:
    """For people."""
    first = shown(files[0].location)
    return first if len(files) == 1 else f"{first} and {len(files) - 1} more"


def _parts(text: str) -> list[str]:
    is_whole = not is_remote(text.strip()) and os.path.exists(local_path(text))
    return [text] if is_whole else _BETWEEN_PATTERNS.split(text)


def _expand_part(pattern: str, endings: tuple[str, ...], storage: Storage) -> Iterator[Stored]:
    for name in map(place_of, [pattern] if os.path.exists(pattern) else expand_braces(pattern)):
        if is_remote(name):
            yield from objects_named(name, endings, storage)
        else:
            yield from map(Stored, _files(name, endings, pattern))


def _files(name: str, endings: tuple[str, ...], pattern: str) -> list[str]:
    try:
        is_folder = stat.S_ISDIR(os.stat(name).st_mode)
    except OSError as error:
        if re.search(r"[*?]|\[.+\]", name):
            return _matches(name, endings)
        source = "" if name == pattern else f", which {pattern} names"
        raise StorageError(
            f"Cannot read {name}{source}: {error.strerror}. Check the path."
        ) from None
    return _inside(name, endings) if is_folder else [name]


def _matches(pattern: str, endings: tuple[str, ...]) -> list[str]:
    found = sorted(set(glob.glob(pattern, recursive=True)))
    if not found:
        raise StorageError(f"No file matches {pattern}. Check the pattern and the working folder.")
    files = [path for path in found if not os.path.isdir(path)]
    return files or [path for folder in found for path in _inside(folder, endings)]


def _inside(folder: str, endings: tuple[str, ...]) -> list[str]:
    if not endings:
        raise StorageError(f"{folder} is a folder. Name the files in it, for example with `*`.")
    found = sorted(_below(folder, endings, ()))
    if not found:
        raise StorageError(
            f"The folder {folder} holds no {' or '.join(endings)} file. Check the path, "
            "or name the files with a pattern."
        )
    return found


def _below(folder: str, endings: tuple[str, ...], above: tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise StorageError(f"Cannot list {folder}: {error.strerror}.") from None
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry):
            yield from _below(entry.path, endings, (*above, real))
        elif entry.name.lower().endswith(endings):
            yield entry.path
