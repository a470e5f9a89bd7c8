"""Times webdataset's pipes, tar parsing and decoding, and names its samples by their keys."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from feedline import _core
from feedline.hooks import samples
from feedline.hooks.patch import Function, replace, time_calls, timed_items, timed_read

# The first such stage of a pipeline is where the work on one sample begins.
_WORKING_STAGES = ("_decode", "_map", "_map_dict")


def _works(stage: Any) -> bool:
    return getattr(getattr(stage, "__dict__", {}).get("f"), "__name__", "") in _WORKING_STAGES


def _keyed(source: Iterable[Any]) -> Iterator[Any]:
    for sample in source:
        if type(sample) is dict and isinstance(key := sample.get("__key__"), str):
            url = sample.get("__url__")
            samples.saw_key(f"{key} in {url}" if isinstance(url, str) else key)
        yield sample


def _make_invoke(original: Function) -> Function:
    def invoke(pipeline: Any, stage: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and stage is next(
            filter(_works, getattr(pipeline, "pipeline", ())), None
        ):
            args = (_keyed(args[0]),)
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
