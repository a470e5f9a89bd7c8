"""Hooks the fetchers, which make a DataLoader's batches in a worker or in the trainer itself."""

import sys
from collections.abc import Callable
from typing import Any

from feedline import _core
from feedline.hooks import hand_over, making, samples, shapes
from feedline.hooks.fingerprints import Stream
from feedline.hooks.job import launcher_number
from feedline.hooks.notice import step_aside
from feedline.hooks.patch import Function, replace, timed
from feedline.hooks.setup import process_group

_STREAM = "_feedline_stream"


def _stream_of(fetcher: Any, is_map: bool) -> Stream | None:
    """None for a loader inside another one's dataset, whose samples are not those of the pass."""
    if making.in_batch():
        return None
    state = vars(fetcher)
    if _STREAM not in state:
        # One sampler serves all the workers of a rank, so they cannot overlap by mistake.
        has_peers = launcher_number("WORLD_SIZE") > 1 or process_group() is not None
        loader = 0 if making.in_worker else hand_over.thread.loader
        state[_STREAM] = Stream(loader, compared=has_peers or not is_map)
    stream: Stream = state[_STREAM]
    return stream


def _watch_dataset(fetcher: Any) -> Any:
    subset = sys.modules["torch.utils.data"].Subset
    stream = _stream_of(fetcher, is_map=True)
    return samples.watch_dataset(fetcher.dataset, fetcher.auto_collation, subset, stream)


def _watch_items(fetcher: Any) -> Any:
    stream = _stream_of(fetcher, is_map=False)
    return samples.Items(fetcher.dataset_iter, fetcher.auto_collation, stream)


def _make_fetch(original: Function, field: str, watch: Callable[[Any], Any]) -> Function:
    # The stand-in goes again at once, because StatefulDataLoader saves what it finds there.
    def fetch(fetcher: Any, index: Any) -> Any:
        state = vars(fetcher)
        real = state.get(field)
        try:
            state[field] = watch(fetcher)
        except Exception as error:
            step_aside("timing single samples", error)
        try:
            with making.Batch():
                return original(fetcher, index)
        finally:
            state[field] = real

    return fetch


def _watch_collate(collate: Function, collated: bool) -> Function:
    timed_collate = timed(_core.Kind.COLLATE, collate)

    def convert_batch(batch: Any) -> Any:
        hand_over.note_keys(batch)
        return timed_collate(batch)

    def collate_samples(batch: Any) -> Any:
        try:
            shapes.note_sequences(batch)
        except Exception as error:
            step_aside("measuring sequences", error)
        # Many scripts leave all their reading and decoding to this function.
        samples.begin(whole_batch=True)
        made = timed_collate(batch)
        samples.end_if_it_read()
        return made

    return collate_samples if collated else convert_batch


def _make_init(original: Function) -> Function:
    def init(fetcher: Any, *args: Any, **kwargs: Any) -> None:
        try:
            making.in_worker = sys.modules["torch.utils.data"].get_worker_info() is not None
        except Exception as error:
            step_aside("timing a worker's other threads", error)
        original(fetcher, *args, **kwargs)
        try:
            fetcher.collate_fn = _watch_collate(fetcher.collate_fn, fetcher.auto_collation)
        except Exception as error:
            step_aside("timing collate_fn", error)

    return init


def install(fetch: Any) -> None:
    replace(fetch._MapDatasetFetcher, "fetch", lambda f: _make_fetch(f, "dataset", _watch_dataset))
    replace(
        fetch._IterableDatasetFetcher,
        "fetch",
        lambda f: _make_fetch(f, "dataset_iter", _watch_items),
    )
    replace(fetch._BaseDatasetFetcher, "__init__", _make_init)
