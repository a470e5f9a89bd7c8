"""Makes a job's data cold or warm, before its passes and as it opens its files."""

import contextlib
import functools
import os
import sys
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from feedline.hooks import describe_native
from feedline.hooks.imports import when_imported
from feedline.hooks.patch import Function, wrap
from feedline.hooks.peek import path_of
from feedline.machine.kernel_files import read_sizes_bytes
from feedline.settings import cached_pages
from feedline.settings.data_files import data_files
from feedline.settings.outcomes import Outcomes

if TYPE_CHECKING:
    from feedline.settings.site import Site

# Those that open a file past Python. By module: the class, if any, and its function.
_NATIVE_READERS = {
    "cv2": (("", "imread"), ("VideoCapture", "__init__")),
    "torchvision.io": (("", "read_file"),),
    "av": (("", "open"),),
    "decord": (("VideoReader", "__init__"),),
    "torchcodec.decoders": (("VideoDecoder", "__init__"),),
    "feedline.loader.encoded": (("Encoded", "__init__"),),
    "feedline.loader.videos": (("", "open_video"),),
}
_NOT_DATA_SUFFIXES = (".py", ".pyc", ".so")
_NOT_DATA_FOLDERS = (
    *("/proc/", "/sys/", "/etc/", "/usr/share/"),
    *(
        f"{top}/lib{bits}/"
        for top in ("", "/usr", sys.prefix, sys.base_prefix)
        for bits in ("", 64)
    ),
)
_MOST_REMEMBERED = 1 << 18
_MOST_VERIFIED = 8
_MOST_WARMED_BYTES = 16 << 30


def _is_data(path: str) -> bool:
    """Libraries are imported late, and read files of their own."""
    is_code = path.endswith(_NOT_DATA_SUFFIXES) or "-packages/" in path
    return not (is_code or path.startswith(_NOT_DATA_FOLDERS))


class _Control:
    def __init__(self, key: str, outcomes: Outcomes) -> None:
        self._key, self._outcomes = key, outcomes
        self._known: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def _is_new(self, loader: Any) -> bool:
        """By its dataset, since some jobs make a new loader for each epoch."""
        if id(loader.dataset) in self._known:
            return False
        with contextlib.suppress(TypeError):  # Such as a list.
            self._known[id(loader.dataset)] = loader.dataset
        return True


class Warm(_Control):
    def install(self, site: "Site") -> None:
        site.before_pass.append((self._key, self._load))

    def _load(self, loader: Any) -> None:
        if not self._is_new(loader):
            return
        free_bytes = read_sizes_bytes(Path("/proc/meminfo")).get("MemAvailable", 0)
        most_bytes, total_bytes = min(free_bytes // 2, _MOST_WARMED_BYTES), 0
        paths: dict[str, None] = {}
        for path in data_files(loader):
            with contextlib.suppress(OSError, ValueError):
                total_bytes += 0 if path in paths else os.path.getsize(path)
                paths[path] = None
            if total_bytes > most_bytes:
                self._outcomes.warn(
                    "page_cache=warm reads nothing ahead, since the data is too large. "
                    "Only what an earlier run has read is warm."
                )
                return
        buffer = bytearray(1 << 20)
        for path in paths:
            cached_pages.load(path, buffer)
        if paths:
            self._outcomes.applied(self._key)


class Cold(_Control):
    def __init__(self, key: str, outcomes: Outcomes) -> None:
        super().__init__(key, outcomes)
        # In this pass, by this process.
        self._evicted: set[str] = set()
        self._verified = 0

    def install(self, site: "Site") -> None:
        self._site = site
        site.before_pass.append((self._key, self._before_pass))
        site.in_worker.append((self._key, self._evicted.clear))
        sys.addaudithook(self._audit)
        for module, readers in _NATIVE_READERS.items():
            when_imported(module, self._key, functools.partial(self._hook_readers, readers))

    def _evict(self, path: str) -> None:
        if path in self._evicted or not _is_data(path):
            return
        if len(self._evicted) >= _MOST_REMEMBERED:
            self._evicted.clear()
        # First, since evicting it opens it.
        self._evicted.add(path)
        if not cached_pages.evict(path) or self._verified >= _MOST_VERIFIED:
            return
        self._verified += 1
        if cached_pages.stays_resident(path):
            self._outcomes.refused(self._key, "a file stays in memory, being mapped or on a tmpfs")
        else:
            self._outcomes.applied(self._key)
            self._verified = _MOST_VERIFIED

    def _before_pass(self, loader: Any) -> None:
        self._evicted.clear()
        # The engine's threads open their files unseen, so each of its passes begins like the first.
        if self._is_new(loader) or describe_native.is_loader(loader):
            for path in data_files(loader):
                self._evict(path)

    def _opening(self, file: Any) -> None:
        making = sys.modules.get("feedline.hooks.making")
        # An error here would be the job's own, from open().
        with contextlib.suppress(AttributeError, TypeError):
            if (self._site.is_loading() or (making and making.active())) and (
                path := path_of(file)
            ):
                self._evict(path)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._opening(arguments[0])

    def _make_reader(self, original: Function) -> Function:
        def read(*args: Any, **kwargs: Any) -> Any:
            # A method has its object first.
            self._opening(next((x for x in (*args[:2], *kwargs.values()) if path_of(x)), None))
            return original(*args, **kwargs)

        return read

    def _hook_readers(self, readers: tuple[tuple[str, str], ...], module: Any) -> None:
        for owner, name in readers:
            wrap(getattr(module, owner) if owner else module, name, self._make_reader)
