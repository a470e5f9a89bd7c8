"""Times webdataset's pipes, tar parsing and decoding, and names its samples by their keys."""

import inspect
import itertools
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from feedline import _core
from feedline.hooks import keys, samples
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import Function, replace, time_calls, timed, timed_items, timed_read
from feedline.hooks.peek import name_of

# The first such stage of a pipeline is where the work on one sample begins.
_WORKING = ("_decode", "_map", "_map_dict", "_map_tuple")
# These may drop a sample's key.
_RESHAPING = ("_rename", "_to_tuple")
# Each of these passes a sample on, or drops it, before it takes the next.
_ONE_BY_ONE = (*_WORKING, *_RESHAPING, "_select")


class _Thread(threading.local):
    # Of the sample that is on its way to a batch.
    key: str | None = None


_thread = _Thread()


def _name_of(stage: Any) -> str:
    return getattr(getattr(stage, "__dict__", {}).get("f"), "__name__", "")


def _ends_of_work(stages: Sequence[Any]) -> tuple[Any, Any]:
    """The stage whose input is read for keys, and the one that batches in that order, if any."""
    names = [_name_of(each) for each in stages]
    first = next((place for place, name in enumerate(names) if name in _WORKING), None)
    if first is None:
        return None, None
    for place in itertools.takewhile(lambda p: names[p] in _ONE_BY_ONE, range(first, -1, -1)):
        first = place if names[place] in _RESHAPING else first
    last = next((p for p in range(first, len(names)) if names[p] not in _ONE_BY_ONE), first)
    return stages[first], stages[last] if names[last] == "_batched" else None


def _keyed(source: Iterable[Any]) -> Iterator[Any]:
    for sample in source:
        _thread.key = None
        if type(sample) is dict and isinstance(key := sample.get("__key__"), str):
            url = sample.get("__url__")
            _thread.key = f"{key} in {url}" if isinstance(url, str) else key
            samples.saw_key(_thread.key)
        yield sample


def _timed_collate(collate: Function) -> Function:
    timed_collate = timed(_core.Kind.COLLATE, collate, name_of(collate))

    def collate_samples(batch: Any) -> Any:
        samples.end()  # Or the last one would seem slow.
        return timed_collate(batch)

    return collate_samples


def _batches_with_keys(stage: Any, source: Iterable[Any]) -> Iterator[Any]:
    pending: list[str | None] = []

    def noted() -> Iterator[Any]:
        for sample in source:
            pending.append(_thread.key)
            yield sample

    def offered(batch: Any) -> Any:
        # The stage takes one sample more than a batch holds before it gives that batch.
        own = [key for key in pending[:size] if key is not None]
        if len(own) == len(pending[:size]):
            keys.offer(batch, own)
        del pending[:size]
        return batch

    given = inspect.signature(stage.f).bind(noted(), *stage.args, **stage.kw)
    given.apply_defaults()
    size = int(given.arguments["batchsize"])
    if (collate := given.arguments["collation_fn"]) is not None:
        given.arguments["collation_fn"] = _timed_collate(collate)
    return (offered(batch) for batch in stage.f(*given.args, **given.kwargs))


def _make_invoke(original: Function) -> Function:
    def invoke(pipeline: Any, stage: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs:
            with stepping_aside("following webdataset's keys"):
                first, batching = _ends_of_work(getattr(pipeline, "pipeline", ()))
                if stage is first:
                    args = (_keyed(args[0]),)
                elif stage is batching:
                    return _batches_with_keys(stage, args[0])
        return original(pipeline, stage, *args, **kwargs)

    return invoke


def _make_tar_iterator(original: Function) -> Function:
    def tar_file_iterator(*args: Any, **kwargs: Any) -> Any:
        return timed_items(_core.Kind.READ, original(*args, **kwargs), "tar")

    return tar_file_iterator


def _make_opener(original: Function) -> Function:
    def opener(url: Any, *args: Any, **kwargs: Any) -> Any:
        samples.saw_file(url)
        return original(url, *args, **kwargs)

    return opener


def install(webdataset: Any) -> None:
    gopen = sys.modules["webdataset.gopen"]
    replace(gopen.Pipe, "read", lambda read: timed_read(read, "pipe"))
    time_calls(webdataset.Decoder, "decode", _core.Kind.DECODE, "webdataset")
    replace(webdataset.DataPipeline, "invoke", _make_invoke)
    replace(sys.modules["webdataset.tariterators"], "tar_file_iterator", _make_tar_iterator)
    for scheme, opener in gopen.gopen_schemes.items():
        gopen.gopen_schemes[scheme] = _make_opener(opener)
