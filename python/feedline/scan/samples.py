"""The media files of each sample, from a source or from a list of paths."""

import abc
import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.folder import MEDIA_EXTENSIONS
from feedline.loader.sources.source import Source
from feedline.scan.broken import Broken
from feedline.scan.media import extension_of

# The rows of a manifest that are searched for paths. Parquet's are dear, except in a row.
_SPREAD_ROWS, _FIRST_ROWS = 1000, 16
_MOST_NAMED_COLUMNS = 20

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
            raise _no_media(source, "No member's extension is that of an image or a video")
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
        super().__init__(source, media or _media_columns(source), threads)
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


def _holds_media(kind: _core.CellType, content: bytes | list[tuple[object, ...]]) -> bool:
    if isinstance(content, list) or kind == _core.CellType.BYTES:
        return bool(content)
    text = os.fsdecode(content).strip()
    if kind == _core.CellType.JSON:
        with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
            text = str(json.loads(text)[0])
    name = text.partition("?")[0] if "://" in text else text
    return extension_of(name) in MEDIA_EXTENSIONS


def _evidence(source: Source, column: str, rows: range) -> Iterator[bool]:
    """For each row with a value, whether that is media."""
    with contextlib.suppress(_core.BadData, UnicodeError, TypeError):  # It cannot be selected.
        texts = source.native().select([(column, False)])
        for row in rows:
            with contextlib.suppress(_core.BadData, _core.StorageError):
                ((kind, content, _),) = texts.read(row)
                if content:
                    yield _holds_media(kind, content)


def _media_columns(source: Source) -> list[str]:
    """Those in which most values name or hold a media file."""
    rows = range(0, len(source), max(len(source) // _SPREAD_ROWS, 1) | 1)
    if source.identity.kind == "parquet":
        rows = range(min(len(source), _FIRST_ROWS))
    found = []
    for column in source.columns:
        evidence = list(_evidence(source, column, rows)) if column != "__key__" else []
        if 2 * sum(evidence) > len(evidence):
            found.append(column)
    if not found:
        raise _no_media(source, "No column holds paths that end as an image's or a video's do")
    return found


def _no_media(source: Source, cause: str) -> Error:
    names = ", ".join(map(repr, source.columns[:_MOST_NAMED_COLUMNS]))
    return Error(f"Cannot scan {source.name}: {cause}. Name one with --media. It has {names}.")
