"""Times single samples, and names the slow ones by their file or key."""

import copy
import heapq
import os
import threading
from collections.abc import Iterator
from typing import Any

from feedline import _core, redact
from feedline.hooks import notes
from feedline.hooks.fingerprints import Stream
from feedline.hooks.notice import step_aside

# A sample is named if it is among the slowest so far of its block. So every sample that can reach
# the report has a name, and most others cost none.
_SLOWEST, _BLOCK = 10, 1024
# The first files of a process are all noted for the manifest, and later ones now and then.
_FIRST_FILES = 64


class _Current(threading.local):
    def __init__(self) -> None:
        self.start_ns = 0  # Zero between samples.
        self.flags = self.first = 0
        self.key: Any = None
        self.file: Any = None
        self.last_file: Any = None
        self.samples = self.files = 0
        self.slowest_ns: list[int] = []


_current = _Current()


def begin(whole_batch: bool = False, stream: Stream | None = None) -> None:
    current = _current
    current.flags = _core.WHOLE_BATCH if whole_batch else 0
    current.first = stream.flags if stream else 0
    current.key = current.file = None
    current.start_ns = _core.now_ns()


def _name(index: Any) -> str:
    current = _current
    if current.key is not None:
        return f"key {current.key}"
    if current.flags:
        indices = ", ".join(map(str, index[:4])) if isinstance(index, list) else ""
        if current.file is not None:
            return f"the batch that starts with {os.fsdecode(current.file)}"
        return f"the batch that starts with indices {indices}" if indices else "a batch"
    if current.file is not None:
        return os.fsdecode(current.file)
    known = isinstance(index, int | str | tuple) or hasattr(index, "__index__")
    return f"index {index}" if known else f"sample {current.samples} of process {os.getpid()}"


def end(index: Any = None) -> None:
    current = _current
    start_ns, current.start_ns = current.start_ns, 0
    if not start_ns:
        return
    duration_ns, slowest_ns, name = _core.now_ns() - start_ns, current.slowest_ns, 0
    current.samples += 1
    if current.samples % _BLOCK == 0:
        slowest_ns.clear()
    if len(slowest_ns) < _SLOWEST or duration_ns > slowest_ns[0]:
        (heapq.heappush if len(slowest_ns) < _SLOWEST else heapq.heapreplace)(
            slowest_ns, duration_ns
        )
        try:
            name = notes.store(redact.redact_text(_name(index)))
        except Exception as error:
            step_aside("naming slow samples", error)
    _core.emit(_core.Kind.SAMPLE, 0, start_ns, name, current.flags | current.first)


def _finish(sample: Any, index: Any, stream: Stream | None) -> None:
    end(index)
    if stream is None:
        return
    current = _current
    # A sample that opened several files, or a shard, is not named by the first.
    own = current.key is None and (current.file is current.last_file or _is_same_file())
    stream.add(sample, index, current.file if own else None)


def _is_same_file() -> bool:
    first, last = _current.file, _current.last_file
    return first is not None and os.fspath(first) == os.fspath(last)


def end_if_it_read() -> None:
    if _current.file is None:
        discard()
    else:
        end()


def discard() -> None:
    _current.start_ns = 0


def saw_key(key: Any) -> None:
    """Where a stream makes whole batches, each key starts the next sample."""
    if not _current.start_ns:
        return
    if _current.key is not None:
        end()
        begin()
    _current.key, _current.flags = key, 0


def saw_file(path: Any) -> None:
    """Anything but a path or URL is passed over."""
    if not isinstance(path, str | bytes | os.PathLike):
        return
    current = _current
    if current.file is None:
        current.file = path
    current.last_file = path
    current.files += 1
    if current.files > _FIRST_FILES and current.files % _FIRST_FILES:
        return
    note_file(path)


def note_file(path: Any) -> None:
    """For the manifest."""
    try:
        path, size = os.fsdecode(path), ""
        if "://" not in path and not path.startswith("pipe:"):
            path = os.path.realpath(path)
            if path.startswith(("/proc/", "/sys/")) or not os.path.isfile(path):
                return
            # A library that is first imported within a sample looks for its plug-ins.
            if os.path.dirname(path).endswith((".dist-info", ".egg-info")):
                return
            size = str(os.path.getsize(path))
        notes.note("file", f"{size} {redact.redact_text(path)}", lasting=True)
    except Exception as error:
        step_aside("noting the data's files", error)


class _Dataset:
    """Takes a map-style dataset's place for the length of one fetch."""

    def __init__(self, dataset: Any, whole_batch: bool, stream: Stream | None) -> None:
        self._dataset, self._whole_batch, self._stream = dataset, whole_batch, stream

    def __getitem__(self, index: Any) -> Any:
        begin(self._whole_batch and isinstance(index, list), self._stream)
        sample = self._dataset[index]
        _finish(sample, index, self._stream)
        return sample


class _BatchedDataset(_Dataset):
    def __getitems__(self, indices: Any) -> Any:
        begin(whole_batch=True, stream=self._stream)
        samples = self._dataset.__getitems__(indices)
        _finish(samples, indices, self._stream)
        return samples


def watch_dataset(dataset: Any, collated: bool, subset: type, stream: Stream | None) -> Any:
    if type(dataset) is subset:
        # Its __getitems__ only loops, which would hide the samples of every random_split().
        dataset = copy.copy(dataset)
        dataset.dataset = watch_dataset(dataset.dataset, collated, subset, stream)
        return dataset
    batched = collated and getattr(dataset, "__getitems__", None)
    return (_BatchedDataset if batched else _Dataset)(dataset, not collated, stream)


class Items:
    """Takes the place of an iterable dataset's iterator for the length of one fetch."""

    def __init__(self, iterator: Iterator[Any], collated: bool, stream: Stream | None) -> None:
        self._iterator, self._whole_batch, self._stream = iterator, not collated, stream

    def __next__(self) -> Any:
        begin(self._whole_batch, self._stream)
        try:
            item = next(self._iterator)
        except StopIteration:
            if self._stream is not None:
                self._stream.end()
            raise
        if type(item) is dict and _current.key is None and isinstance(item.get("__key__"), str):
            _current.key, _current.flags = item["__key__"], 0
        _finish(item, None, self._stream)
        return item
