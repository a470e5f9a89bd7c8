"""From what a user names as DATA to its samples."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.folder import MEDIA_EXTENSIONS, folder
from feedline.loader.sources.manifest import manifest
from feedline.loader.sources.parquet import PARQUET_ENDINGS, parquet
from feedline.loader.sources.patterns import expand, place_of
from feedline.loader.sources.source import Source
from feedline.loader.sources.webdataset import SHARD_ENDINGS, webdataset
from feedline.scan import media
from feedline.scan.broken import Broken
from feedline.scan.samples import Samples, loose_files, of_folder, of_shards, of_table
from feedline.storage.locations import has_query, is_remote, shown
from feedline.storage.storage import Storage, given_or_default

_MEDIA = tuple(f".{extension}" for extension in MEDIA_EXTENSIONS)
_TABLES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".gz")


@dataclass(frozen=True)
class Data:
    # A folder or a manifest, or else any number of files and patterns.
    names: Sequence[str]
    # The columns that hold media. With none they are found.
    media: Sequence[str] = ()
    # Arguments of feedline.manifest.
    table: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Request:
    media: Sequence[str]
    table: dict[str, Any]
    storage: Storage


def _ending_in(endings: tuple[str, ...], paths: Sequence[str]) -> list[str]:
    plain = (path.partition("?")[0] if has_query(path) else path for path in paths)
    return [path for path, name in zip(paths, plain, strict=True) if name.lower().endswith(endings)]


def _numbered(paths: Sequence[str], request: _Request) -> Source:
    """Any sample of it can be read, which a stream of remote shards would not allow."""
    return webdataset(paths, storage=request.storage, split="sample")


def _shards(paths: Sequence[str], request: _Request) -> tuple[Samples, list[Broken]]:
    """A loader refuses all shards for one that is damaged. A scan goes on with the others."""
    try:
        return of_shards(_numbered(paths, request), paths, request.media), []
    except Error:
        whole, broken = [], []
        for path in paths if len(paths) > 1 else ():
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    _numbered([path], request)
                whole.append(path)
            except Error as error:
                broken.append(Broken.of(shown(path), str(error)))
        if not (whole and broken):
            raise
    return of_shards(_numbered(whole, request), whole, request.media), broken


def _manifest(path: str, request: _Request) -> Samples:
    try:
        source = manifest(path, **request.table, storage=request.storage)
        root = (
            place_of(request.table["root"]) if request.table.get("root") else os.path.dirname(path)
        )
        return of_table(source, [path], request.media, root)
    except ValueError as error:
        raise Error(f"Cannot read {shown(path)}: {error}.") from None


def _is_media(path: str) -> bool:
    """For a name that tells nothing. A damaged video is still one."""
    if is_remote(path) or path.lower().endswith(_TABLES):
        return False
    verdict = media.examine(_core.MediaFile.at(os.fsencode(path)), 0)
    if isinstance(verdict, Broken):
        return "truncated" in verdict.cause or "damaged" in verdict.cause
    return not isinstance(verdict, media.Unexamined)


def _files(paths: Sequence[str], request: _Request) -> tuple[Samples, list[Broken]]:
    shards, tables, loose = (
        _ending_in(each, paths) for each in (SHARD_ENDINGS, PARQUET_ENDINGS, _MEDIA)
    )
    if taken := shards or tables or loose:
        if left_out := sorted(set(paths) - set(taken)):
            warnings.warn(
                f"Files of another kind are left out: {len(left_out):,}, such as "
                f"{shown(left_out[0])}.",
                stacklevel=1,
            )
    elif len(paths) > 1:
        raise Error(
            f"Cannot read {shown(paths[0])} and {len(paths) - 1} more together, since they are "
            "not named as images, videos, shards or Parquet files are. Name one at a time."
        )
    elif not _is_media(paths[0]):
        return _manifest(paths[0], request), []
    if shards:
        return _shards(shards, request)
    if tables:
        return of_table(parquet(tables, storage=request.storage), tables, request.media), []
    return loose_files(loose or paths, request.storage), []


def _folder(root: str, request: _Request) -> tuple[Samples, list[Broken]]:
    try:
        source = folder(root, storage=request.storage)
    except Error as error:
        try:
            packed = expand(root, SHARD_ENDINGS + PARQUET_ENDINGS, request.storage)
            # A remote name that is no folder's comes back as it is, and may be a manifest's.
            if packed == [root]:
                return _files(packed, request)
        except Error:
            raise error from None
        return _files(packed, request)
    if packed := _ending_in(
        SHARD_ENDINGS + PARQUET_ENDINGS, [] if is_remote(root) else sorted(os.listdir(root))
    ):
        warnings.warn(
            f"The folder also holds shards or Parquet files, such as {packed[0]}, which are left "
            "out. To take those, name them.",
            stacklevel=1,
        )
    return of_folder(source, root), []


def _may_be_folder(place: str) -> bool:
    if not is_remote(place):
        return os.path.isdir(place)
    is_pattern = re.search(r"[*?{]|::", place.partition("://")[2].partition("/")[2])
    return not (
        is_pattern or _ending_in(SHARD_ENDINGS + PARQUET_ENDINGS + _MEDIA + _TABLES, [place])
    )


def open_data(data: Data, storage: Storage | None = None) -> tuple[Samples, list[Broken]]:
    """Also gives the shards that cannot be read at all. Warns of what it leaves out."""
    request = _Request(data.media, data.table, given_or_default(storage))
    try:
        if len(data.names) == 1 and _may_be_folder(root := place_of(data.names[0])):
            samples, broken = _folder(root, request)
        else:
            samples, broken = _files(
                expand(data.names, SHARD_ENDINGS + PARQUET_ENDINGS + _MEDIA, request.storage),
                request,
            )
    except Error as error:
        raise Error(_with_flags(str(error))) from None
    if data.table and samples.kind != "manifest":
        raise Error(f"--{min(data.table)} is for a manifest, and this is none. Leave it out.")
    if data.media and samples.kind in ("folder", "files"):
        raise Error("--media names a column, and loose files have none. Leave it out.")
    return samples, broken


def _with_flags(message: str) -> str:
    """The sources' errors name Python's arguments."""
    message = message.replace("name theirs in `extensions`", "name a manifest that lists the files")
    if re.search(r"\b(root|columns|delimiter|quotes|encoding)(=|`)", message):
        return f"{message} Here that argument is an option: see --help."
    return message
