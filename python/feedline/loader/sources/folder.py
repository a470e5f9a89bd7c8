"""Loose files, in class folders or in one flat folder."""

import os
from collections.abc import Iterable

from feedline import _core
from feedline.errors import StorageError
from feedline.loader.sources.indexed import IndexedSource, absolute
from feedline.loader.sources.patterns import remote_or_local_folder
from feedline.storage.locations import StrPath, shown
from feedline.storage.storage import Storage, given_or_default

_VIDEOS = "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv"
MEDIA_EXTENSIONS = (*_core.image_extensions(), *_VIDEOS.split())


def suffixes_of(extensions: Iterable[str]) -> list[bytes]:
    """Like b".jpg", from "jpg", ".JPG" or "*.jpg"."""
    return sorted({b"." + os.fsencode(each).lower().lstrip(b"*.") for each in extensions})


class Folder(IndexedSource):
    # The class folders' names, by label. Empty for a flat folder.
    classes: list[str]
    # For a pickle that lacks it.
    _frame_folders = False

    def __init__(
        self,
        root: StrPath,
        extensions: Iterable[str],
        frame_folders: bool,
        storage: Storage | None = None,
    ) -> None:
        self.storage = given_or_default(storage)
        path = remote_or_local_folder(root)
        if os.path.isfile(path):
            raise StorageError(
                f"{path} is a file, and not a folder. Name the folder that holds the images, or "
                "read this with feedline.manifest, feedline.webdataset or feedline.parquet."
            )
        self._root = absolute(path)
        self._suffixes = suffixes_of(extensions)
        self._frame_folders = frame_folders
        super().__init__("folder", shown(path))
        self.classes = [os.fsdecode(name) for name in self._indexed.classes]

    def _open(self, cache: bytes) -> _core.IndexedSource:
        return _core.open_folder(
            self._root, self._suffixes, self._frame_folders, self.storage.native, cache
        )

    def _count_parts(self) -> int:
        return len(self._indexed.classes) or 1


def folder(
    root: StrPath,
    *,
    extensions: str | Iterable[str] | None = None,
    frame_folders: bool = False,
    storage: Storage | None = None,
) -> Folder:
    """The images and videos in `root`, with the columns `file`, `label` and `__key__`.

    Each folder in `root` is a class, and labels and order are those of torchvision's `ImageFolder`.
    If there are only files, every label is 0. `extensions` names other kinds of files to take.
    With `frame_folders`, the images of each innermost folder are one sample, for `fl.Video`.
    `storage` has the settings for a root in S3, or on a web server that lists its folders.
    """
    if isinstance(extensions, str):
        extensions = extensions.split(";")
    return Folder(
        root, MEDIA_EXTENSIONS if extensions is None else extensions, bool(frame_folders), storage
    )
