"""Times the making of a batch, in whichever process makes it."""

import time
from typing import Any

from feedline import _core
from feedline.hooks import reads
from feedline.hooks.patch import Function, replace, timed


def _make_fetch(original: Function) -> Function:
    def fetch(fetcher: Any, index: Any) -> Any:
        start_ns, cpu_start_ns = _core.now_ns(), time.thread_time_ns()
        with reads.timing():
            made = original(fetcher, index)
        _core.emit(_core.Kind.FETCH, 0, start_ns, time.thread_time_ns() - cpu_start_ns)
        return made

    return fetch


def _make_init(original: Function) -> Function:
    def init(fetcher: Any, *args: Any, **kwargs: Any) -> None:
        original(fetcher, *args, **kwargs)
        fetcher.collate_fn = timed(_core.Kind.COLLATE, fetcher.collate_fn)

    return init


def install(fetch: Any) -> None:
    replace(fetch._MapDatasetFetcher, "fetch", _make_fetch)
    replace(fetch._IterableDatasetFetcher, "fetch", _make_fetch)
    replace(fetch._BaseDatasetFetcher, "__init__", _make_init)
    reads.install()
