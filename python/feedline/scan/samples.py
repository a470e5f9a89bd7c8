"""The samples of a data set, whatever its kind, and where their parts are."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.folder import MEDIA_EXTENSIONS
from feedline.loader.sources.source import Source
from feedline.scan.broken import Broken
from feedline.scan.columns import holds_files, media_columns, no_media
from feedline.storage.locations import is_remote
from feedline.storage.storage import Storage

# Threads that read from a network. They mostly wait, and each holds a sample.
FAR_THREADS = 32


@dataclass(frozen=True)
class Samples:
    # A source's kind, or "files".
    kind: str
    native: _core.DataSource
    # None for files that were named one by one.
    source: Source | None
    # The columns that hold media.
    media: Sequence[str]
    # The folder, the manifest, or each of the shards and files.
    paths: Sequence[str]
    storage: Storage
    # Where the relative paths of media start. None if the source alone resolves them.
    root: str | None = None
    # For shards: how the names of media end.
    endings: Sequence[str] = ()

    @property
    def count(self) -> int:
        return len(self.native)

    def reader(self, values: Sequence[str], threads: int) -> _core.SampleReader:
        """Reads the media, and these columns. Of a shard it reads every member."""
        paths = [column for column in self.media if not holds_files(self.source, column)]
        stems = stems_of(self.media).values() if len(self.media) > 1 else [""]
        # A remote table must not choose among this machine's files, which its source sees to.
        root = (
            None
            if self.root is None or is_remote(self.root)
            else os.fsencode(os.path.join(self.root, ""))
        )
        try:
            return _core.SampleReader(
                self.native,
                of_members=self.kind == "webdataset",
                media=list(self.endings or self.media),
                stems=list(stems),
                values=list(dict.fromkeys([*values, *paths])),
                is_ragged=self.kind == "manifest",
                root=root,
                extensions=list(MEDIA_EXTENSIONS),
                places=threads,
            )
        except (_core.BadData, _core.StorageError) as error:
            raise Error(f"{error}.") from None

    def faults_of(self, sample: _core.WholeSample) -> list[Broken]:
        name = self.native.describe(sample.number)
        return [Broken.of(name, fault.message, fault.is_unreadable) for fault in sample.faults]


def stems_of(columns: Iterable[str]) -> dict[str, str]:
    """For each column, a name of its own that any reader of shards takes as it is."""
    stems: dict[str, str] = {}
    for column in columns:
        stem = re.sub(r"[^a-z0-9-]+", "_", column.lower()).strip("_")[:48] or "column"
        while stem in stems.values():
            stem += "_"
        stems[column] = stem
    return stems


def loose_files(paths: Sequence[str], storage: Storage) -> Samples:
    native = _core.file_list([os.fsencode(path) for path in paths], storage.native)
    return Samples("files", native, None, ["file"], paths, storage, root="")


def of_folder(source: Source, root: str) -> Samples:
    return Samples("folder", source.native(), source, ["file"], [root], source.storage, root="")


def of_shards(source: Source, paths: Sequence[str], media: Sequence[str]) -> Samples:
    endings = tuple(f".{each.lower().lstrip('*.')}" for each in media or MEDIA_EXTENSIONS)
    found = [name for name in source.columns if f".{name.lower()}".endswith(endings)]
    if not found:
        raise no_media(source, "No member's extension is that of an image or a video")
    return Samples(
        "webdataset", source.native(), source, found, paths, source.storage, endings=endings
    )


def of_table(
    source: Source, paths: Sequence[str], media: Sequence[str], root: str | None = None
) -> Samples:
    """A row may leave out any of the media columns, as in a mixture of images, videos and text."""
    columns = [stored_name(source, each) for each in media] or media_columns(source)
    kind = source.identity.kind
    return Samples(
        kind, source.native(), source, list(dict.fromkeys(columns)), paths, source.storage, root
    )


def stored_name(source: Source, column: str) -> str:
    """Names match in any letter case."""
    alike = (each for each in source.columns if each.lower() == column.lower())
    return column if column in source.columns else next(alike, column)
