"""Follows a DataLoader's iterator: its workers, and which task and samples each batch is."""

from typing import Any

from feedline import _core
from feedline.hooks import deaths, hand_over, keys
from feedline.hooks.patch import Function, replace

_INDICES = "_feedline_indices"
_ARRIVED = "_feedline_arrived"
_MOST_PENDING = 1 << 16
_followed: set[type] = set()


def _make_next_index(original: Function) -> Function:
    def next_index(iterator: Any) -> Any:
        index = original(iterator)
        state = iterator.__dict__
        if state.get("_dataset_kind") == 0:
            pending = state.setdefault(_INDICES, {})
            if len(pending) >= _MOST_PENDING:
                pending.clear()
            # With no workers there are no task numbers, and one index at a time.
            pending[state.get("_send_idx")] = index
        return index

    return next_index


def _make_get_data(original: Function) -> Function:
    def get_data(iterator: Any) -> Any:
        message = original(iterator)
        iterator.__dict__[_ARRIVED] = message[0] if type(message) is tuple else None
        return message

    return get_data


def install(dataloader: Any) -> None:
    replace(dataloader._BaseDataLoaderIter, "_next_index", _make_next_index)


def announce_workers(iterator: Any, loader: int) -> None:
    state = vars(iterator)
    for number, worker in enumerate(state.get("_workers", ())):
        _core.mark(_core.Kind.WORKER, loader, worker.pid | number << 32)
        deaths.watch(worker)
    if "_worker_result_queue" in state:
        setattr(state["_worker_result_queue"], hand_over.OWNER, loader)
    if state.get("_in_order") is False and type(iterator) not in _followed:
        _followed.add(type(iterator))
        replace(type(iterator), "_get_data", _make_get_data)


def note_delivery(iterator: Any, loader: int, delivered: Any, with_samples: bool) -> int:
    """Call it just after next(). Gives the number of samples that the sampler chose, or else 0."""
    state, task = vars(iterator), None
    if "_rcvd_idx" in state:
        task = state["_rcvd_idx"] - 1 if state.get("_in_order", True) else state.get(_ARRIVED)
        if type(task) is int and task >= 0:
            _core.mark(_core.Kind.DELIVER, loader, task)
    index, carried = state.get(_INDICES, {}).pop(task, None), keys.take(loader, task)
    if carried and with_samples and keys.within(delivered) is None:
        _core.emit_identities(loader, carried)
    if index is None or not with_samples:
        return 0
    is_list = isinstance(index, list | tuple | range)
    if not state.get("_auto_collation"):
        _core.emit_identities(loader, index if isinstance(index, list) else [index])
        return 0
    if is_list or hasattr(index, "tolist"):
        _core.emit_identities(loader, index if is_list else index.tolist())
    return len(index) if hasattr(index, "__len__") else 0
