"""The media files of each sample, from a source or from a list of paths."""

import abc
import os
from collections.abc import Callable, Sequence

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.folder import MEDIA_EXTENSIONS
from feedline.loader.sources.source import Source
from feedline.scan.broken import Broken
from feedline.scan.columns import media_columns, no_media

Found = _core.MediaFile | Broken


class Samples(abc.ABC):
    """Thread-safe."""

    # A source's kind, or "files".
    kind: str
    count: int
    # The columns that hold media.
    media: Sequence[str] = ()
    # Fewer neighbours than this cost as much to read as this many.
    least_run = 1

    @abc.abstractmethod
    def files(self, sample: int) -> list[Found]: ...


class LooseFiles(Samples):
    def __init__(self, paths: Sequence[str]) -> None:
        self.kind, self.count, self._paths = "files", len(paths), paths

    def files(self, sample: int) -> list[Found]:
        return [_core.MediaFile.at(os.fsencode(self._paths[sample]))]


class SourceSamples(Samples):
    def __init__(self, source: Source, media: Sequence[str], threads: int) -> None:
        self.source, self.kind, self.count = source, source.identity.kind, len(source)
        self._native, self._threads = source.native(), threads
        self.media, self.least_run = media, self._native.locality.least_run

    def _reader(self, column: str) -> _core.MediaReader:
        try:
            return _core.MediaReader(self._native, column, self._threads)
        except (_core.BadData, _core.StorageError) as error:
            raise Error(f"{error}.") from None

    def _read(self, sample: int, read: Callable[[int], Sequence[Found]]) -> list[Found]:
        try:
            return list(read(sample))
        except (_core.BadData, _core.StorageError) as error:
            unreadable = isinstance(error, _core.StorageError)
            return [Broken.of(self._native.describe(sample), str(error), unreadable)]


class FolderSamples(SourceSamples):
    def __init__(self, source: Source, threads: int) -> None:
        super().__init__(source, ["file"], threads)
        self._files = self._reader("file")

    def files(self, sample: int) -> list[Found]:
        return self._read(sample, self._files.read)


class ShardSamples(SourceSamples):
    def __init__(self, source: Source, media: Sequence[str], threads: int) -> None:
        self._endings = tuple(f".{each.lower().lstrip('*.')}" for each in media or MEDIA_EXTENSIONS)
        found = [name for name in source.columns if f".{name.lower()}".endswith(self._endings)]
        if not found:
            raise no_media(source, "No member's extension is that of an image or a video")
        super().__init__(source, found, threads)
        self._members = self._reader("*")

    def files(self, sample: int) -> list[Found]:
        return [
            each
            for each in self._read(sample, self._members.read)
            if isinstance(each, Broken) or each.name.lower().endswith(self._endings)
        ]


class TableSamples(SourceSamples):
    """A row may leave out any of the media columns, as in a mixture of images, videos and text."""

    def __init__(self, source: Source, media: Sequence[str], threads: int) -> None:
        super().__init__(source, media or media_columns(source), threads)
        self._files = [self._reader(column) for column in self.media]
        self._texts = [self._native.select([(column, False)], threads) for column in self.media]

    def files(self, sample: int) -> list[Found]:
        found: list[Found] = []
        for files, texts in zip(self._files, self._texts, strict=True):
            if not _is_blank(texts, sample):
                found += [each for each in self._read(sample, files.read) if each not in found]
        return found


def _is_blank(texts: _core.DataReader, sample: int) -> bool:
    try:
        ((kind, content, _),) = texts.read(sample)
    except (_core.BadData, _core.StorageError) as error:
        return str(error).startswith("The row has no column")
    is_text = kind in (_core.CellType.STRING, _core.CellType.UNTYPED)
    return kind == _core.CellType.NULL or (is_text and not content.strip())
