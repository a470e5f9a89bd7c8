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
from feedline.loader.sources.parquet import parquet
from feedline.loader.sources.patterns import expand, local_path
from feedline.loader.sources.webdataset import webdataset
from feedline.scan import media
from feedline.scan.broken import Broken
from feedline.scan.samples import Samples, loose_files, of_folder, of_shards, of_table

_SHARDS, _PARQUET = (".tar", ".tar.gz", ".tgz"), (".parquet", ".parq", ".pq")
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


def _ending_in(endings: tuple[str, ...], paths: Sequence[str]) -> list[str]:
    return [path for path in paths if path.lower().endswith(endings)]


def _shards(paths: Sequence[str], data: Data) -> tuple[Samples, list[Broken]]:
    """A loader refuses all shards for one that is damaged. A scan goes on with the others."""
    try:
        return of_shards(webdataset(paths), paths, data.media), []
    except Error:
        whole, broken = [], []
        for path in paths if len(paths) > 1 else ():
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    webdataset([path])
                whole.append(path)
            except Error as error:
                broken.append(Broken.of(path, str(error)))
        if not (whole and broken):
            raise
    return of_shards(webdataset(whole), whole, data.media), broken


def _manifest(path: str, data: Data) -> Samples:
    try:
        source = manifest(path, **data.table)
        root = local_path(data.table["root"]) if data.table.get("root") else os.path.dirname(path)
        return of_table(source, [path], data.media, root)
    except ValueError as error:
        raise Error(f"Cannot read {path}: {error}.") from None


def _is_media(path: str) -> bool:
    """For a name that tells nothing. A damaged video is still one."""
    if path.lower().endswith(_TABLES):
        return False
    verdict = media.examine(_core.MediaFile.at(os.fsencode(path)), 0)
    if isinstance(verdict, Broken):
        return "truncated" in verdict.cause or "damaged" in verdict.cause
    return not isinstance(verdict, media.Unexamined)


def _files(paths: Sequence[str], data: Data) -> tuple[Samples, list[Broken]]:
    shards, tables, loose = (_ending_in(each, paths) for each in (_SHARDS, _PARQUET, _MEDIA))
    if taken := shards or tables or loose:
        if left_out := sorted(set(paths) - set(taken)):
            warnings.warn(
                f"Files of another kind are left out: {len(left_out):,}, such as {left_out[0]}.",
                stacklevel=1,
            )
    elif len(paths) > 1:
        raise Error(
            f"Cannot read {paths[0]} and {len(paths) - 1} more together, since they are not named "
            "as images, videos, shards or Parquet files are. Name one at a time."
        )
    elif not _is_media(paths[0]):
        return _manifest(paths[0], data), []
    if shards:
        return _shards(shards, data)
    if tables:
        return of_table(parquet(tables), tables, data.media), []
    return loose_files(loose or paths), []


def _folder(root: str, data: Data) -> tuple[Samples, list[Broken]]:
    try:
        source = folder(root)
    except Error as error:
        try:
            packed = expand(root, _SHARDS + _PARQUET)
        except Error:
            raise error from None
        return _files(packed, data)
    if packed := _ending_in(_SHARDS + _PARQUET, sorted(os.listdir(root))):
        warnings.warn(
            f"The folder also holds shards or Parquet files, such as {packed[0]}, which are left "
            "out. To take those, name them.",
            stacklevel=1,
        )
    return of_folder(source, root), []


def open_data(data: Data) -> tuple[Samples, list[Broken]]:
    """Also gives the shards that cannot be read at all. Warns of what it leaves out."""
    try:
        if len(data.names) == 1 and os.path.isdir(root := local_path(data.names[0])):
            samples, broken = _folder(root, data)
        else:
            samples, broken = _files(expand(data.names, _SHARDS + _PARQUET + _MEDIA), data)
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
