"""WebDataset shards: tar files in which neighbouring members with one key are a sample."""

from feedline import _core
from feedline.loader.sources.indexed import IndexedSource, absolute
from feedline.loader.sources.patterns import Urls, expand


class WebDataset(IndexedSource):
    def __init__(self, urls: Urls) -> None:
        paths = expand(urls, (".tar", ".tar.gz", ".tgz"))
        self._paths = [absolute(path) for path in paths]
        name = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
        super().__init__(
            "webdataset", urls if isinstance(urls, str) and "://" not in urls else name
        )

    def _open(self, cache: bytes) -> _core.IndexedSource:
        return _core.open_webdataset(self._paths, cache)

    def _count_parts(self) -> int:
        return len(self._paths)


def webdataset(urls: Urls) -> WebDataset:
    """The samples of tar files, plain or gzipped. A member's extension is its column.

    `urls` is a path, a folder of shards, a pattern with braces or `*`, or a list of those.
    """
    return WebDataset(urls)
