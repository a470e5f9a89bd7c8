"""A table with a row for each sample, whose media columns hold paths."""

import codecs
import os
from collections.abc import Sequence

from feedline import _core
from feedline.errors import StorageError
from feedline.loader.sources.folder import MEDIA_EXTENSIONS, suffixes_of
from feedline.loader.sources.indexed import IndexedSource, absolute
from feedline.loader.sources.patterns import place_of, remote_or_local_folder
from feedline.storage.locations import StrPath, has_query, is_remote, shown
from feedline.storage.storage import Storage, given_or_default


class Manifest(IndexedSource):
    def __init__(
        self,
        path: StrPath,
        root: StrPath | None,
        columns: Sequence[str] | None,
        delimiter: str | None,
        quotes: bool | None,
        encoding: str,
        storage: Storage | None = None,
    ) -> None:
        if columns is not None and (isinstance(columns, str) or not columns):
            raise ValueError(f"columns must be a list of names, not {columns!r}")
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise ValueError(
                f"delimiter must be one ASCII character, such as ';', not {delimiter!r}"
            )
        self.storage = given_or_default(storage)
        name = place_of(path)
        self._path = absolute(name)
        if root is None:
            self._root = os.path.dirname(
                self._path.partition(b"?")[0] if has_query(name) else self._path
            )
        else:
            self._root = absolute(folder := remote_or_local_folder(root))
            if not is_remote(folder) and not os.path.isdir(self._root):
                raise StorageError(
                    f"The root {os.fsdecode(self._root)} is not a folder. Check the path."
                )
        self._names = [column.encode() for column in columns or ()]
        self._delimiter = None if delimiter is None else ord(delimiter)
        self._quotes = quotes
        self._encoding = _iconv_name(encoding)
        super().__init__("manifest", shown(name))

    def _open(self, cache: bytes) -> _core.IndexedSource:
        media = suffixes_of(MEDIA_EXTENSIONS)
        return _core.open_manifest(
            self._path,
            self._root,
            self._names,
            self._delimiter,
            self._quotes,
            media,
            self._encoding,
            self.storage.native,
            cache,
        )

    def _count_parts(self) -> int:
        return 1


def _iconv_name(encoding: str) -> bytes:
    """Empty for UTF-8, which is read as it is stored."""
    try:
        name = codecs.lookup(encoding).name.replace("_", "-")
    except LookupError:
        raise ValueError(f"encoding must be a name such as 'cp1252', not {encoding!r}") from None
    return {"utf-8": "", "utf-8-sig": "", "mac-roman": "macintosh"}.get(name, name).encode()


def manifest(
    path: StrPath,
    root: StrPath | None = None,
    *,
    columns: Sequence[str] | None = None,
    delimiter: str | None = None,
    quotes: bool | None = None,
    encoding: str = "utf-8",
    storage: Storage | None = None,
) -> Manifest:
    """The rows of a CSV, TSV, JSON or JSON Lines file.

    Paths in it start from `root`, by default the file's folder. `columns` names those of a table
    with no header. The delimiter, and whether fields may be quoted, are found if not given.
    `encoding` is for a file with no byte-order mark. The file, `root` and the paths may each be
    `s3://` or `http(s)://`, with the settings in `storage`.
    """
    return Manifest(path, root, columns, delimiter, quotes, encoding, storage)
