"""The locations that the user names: copies of DATA, and empty places that take trial files."""

import collections
import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feedline.errors import Error, StorageError
from feedline.redact import redact_text
from feedline.settings import cached_pages
from feedline.storage.storage import Storage
from feedline.study.comparison.original import Original, absolute

DATA, SCRATCH = "DATA", "scratch"
_OWN_FOLDER = "feedline-compare-"
_PROBED_BYTES = 4096
_UPLOADS_AT_ONCE = 32
# The last part of an address that names files, and not their folder.
_FILES = re.compile(r"/[^/]*([{*]|\.(tar|tgz|gz|parquet|csv|tsv|jsonl?)$)[^/]*$")


@dataclass(frozen=True)
class Place:
    name: str
    address: str
    # As in `Location`.
    use: str

    @property
    def is_remote(self) -> bool:
        return "://" in self.address


def is_within(path: str, folder: str) -> bool:
    if "://" not in path + folder:
        path, folder = os.path.realpath(path), os.path.realpath(folder)
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def why_never_cold(file: str) -> str | None:
    if cached_pages.stays_resident(file):
        return "its files cannot be put out of memory, being in use or on a tmpfs"
    return None


def _start_of(address: str, storage: Storage) -> bytes:
    if "://" in address:
        return storage.read(address, 0, _PROBED_BYTES)
    try:
        with open(address, "rb") as file:
            return file.read(_PROBED_BYTES)
    except OSError as error:
        raise StorageError(f"Cannot read {address}: {error.strerror}.") from None


def why_unreadable(file: str, storage: Storage) -> str | None:
    """As when DATA lists signed URLs, whose signatures the names of its samples leave out."""
    try:
        _start_of(file, storage)
    except StorageError as error:
        return f"its files cannot be read by their names ({redact_text(str(error)).rstrip('.')})"
    return None


def _holds_anything(address: str, storage: Storage) -> bool:
    """What an interrupted comparison has left does not count."""
    if address.startswith("s3://"):
        names = [each.url[len(address) + 1 :] for each in storage.list(f"{address}/")]
    else:
        try:
            names = os.listdir(address) if os.path.lexists(address) else []
        except OSError as error:
            raise StorageError(f"Cannot use --location {address}: {error.strerror}.") from None
    return any(
        name not in ("", "lost+found") and not name.startswith(_OWN_FOLDER) for name in names
    )


def _use_of(address: str, original: Original, storage: Storage) -> str:
    name, shown = original.files[0], redact_text(address)
    try:
        theirs = _start_of(original.first_at(address), storage)
    except StorageError as error:
        why = redact_text(str(error)).rstrip(".")
    else:
        if theirs == _start_of(original.first_at(original.base), storage):
            return "copy"
        why = f"Its {redact_text(name)} differs from DATA's"
    if address.startswith("http"):
        raise Error(
            f"--location {shown} holds no copy of DATA, and a web server takes no trial shards. "
            f"{why}. Name the address under which DATA's files lie."
        )
    if _holds_anything(address, storage):
        raise Error(
            f"--location {shown} is neither empty nor a copy of DATA. {why}. Name a copy, or a "
            "new folder or prefix for trial shards."
        )
    return "trial"


def checked(location: str) -> str:
    address = absolute(location)
    address = address if os.path.isdir(address) else _FILES.sub("", address)
    scheme, is_url, _ = address.partition("://")
    if not location.strip() or (is_url and scheme not in ("s3", "http", "https")):
        raise Error(
            f"--location {redact_text(location)!r} is no folder, and no address with s3://, "
            "http:// or https://."
        )
    if is_url and "?" in address:
        raise Error(
            f"--location {redact_text(address)} has a query, which names one object. Name the "
            "folder that holds the files."
        )
    return address


def find(locations: Sequence[str], original: Original, storage: Storage) -> list[Place]:
    """DATA's own place comes first. Nothing is written."""
    addresses = list(dict.fromkeys(map(checked, locations)))
    kinds = [each.partition("://")[0] if "://" in each else "folder" for each in addresses]
    places, seen = [Place(DATA, original.base, "data")], collections.Counter[str]()
    for address, kind in zip(addresses, kinds, strict=True):
        if is_within(address, original.base) and is_within(original.base, address):
            continue
        seen[kind] += 1
        name = f"{kind}-{seen[kind]}" if kinds.count(kind) > 1 else kind
        places.append(Place(name, address, _use_of(address, original, storage)))
    return places


class Shelf:
    """A folder of this comparison's own, at a place that was empty."""

    def __init__(self, place: Place, token: str, storage: Storage) -> None:
        self.place, self.address = place, f"{place.address}/{_OWN_FOLDER}{token}"
        self._storage = storage
        self._uploaded: list[str] = []
        above = () if place.is_remote else Path(self.address).parents
        self._new_folders = [folder for folder in above if not folder.exists()]

    def _upload(self, path: Path, url: str) -> None:
        # First, since an upload may arrive and still fail.
        self._uploaded.append(url)
        self._storage.upload(str(path), url)

    def put(self, folder: Path) -> str:
        """Gives the address of the copy."""
        address = f"{self.address}/{folder.name}"
        if self.place.is_remote:
            paths = sorted(path for path in folder.rglob("*") if path.is_file())
            _in_threads(lambda p: self._upload(p, f"{address}/{p.relative_to(folder)}"), paths)
            return address
        try:
            shutil.copytree(folder, address, dirs_exist_ok=True, copy_function=shutil.copyfile)
        except OSError as error:
            cause = error.strerror or error.args[0][0][2]
            raise StorageError(f"Cannot write to {address}: {cause}. Check the disk.") from None
        return address

    def clear(self) -> None:
        if self.place.is_remote:
            _in_threads(self._storage.delete, self._uploaded)
        elif os.path.lexists(self.address):
            shutil.rmtree(self.address)
        for folder in self._new_folders:
            with contextlib.suppress(OSError):  # Somebody has put something there meanwhile.
                folder.rmdir()


def _in_threads(action: Callable[[Any], object], items: Sequence[Any]) -> None:
    """What has not begun at the first error or interrupt is left undone."""
    pool = ThreadPoolExecutor(_UPLOADS_AT_ONCE)
    try:
        list(pool.map(action, items))
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def shelf(
    place: Place, token: str, storage: Storage, tell: Callable[[str], object]
) -> Iterator[Shelf]:
    own = Shelf(place, token, storage)
    shown = redact_text(own.address)
    tell(f"Trial files go to {shown}, and are removed at the end.")
    try:
        yield own
    finally:
        try:
            own.clear()
        except (StorageError, OSError, KeyboardInterrupt) as error:
            tell(redact_text(f"Cannot remove the trial files. Remove {shown} by hand. {error}"))
            if isinstance(error, KeyboardInterrupt):
                raise
        else:
            tell(f"Removed {shown}.")
