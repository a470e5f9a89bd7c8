"""num_workers: the processes of a DataLoader."""

import multiprocessing
from typing import TYPE_CHECKING, Any

from feedline.hooks.peek import class_of, is_a, peek
from feedline.settings import reach, sending
from feedline.settings.loader_option import LoaderOption
from feedline.settings.values import Count

if TYPE_CHECKING:
    from feedline.settings.site import Site

CONTEXT = "_DataLoader__multiprocessing_context"


def _shards_by_worker(loader: Any) -> bool:
    """Whether the dataset's code asks how many workers there are."""
    held = list(reach.objects([loader.dataset, loader.worker_init_fn]))
    if any(is_a(each, "datasets", "IterableDataset") for each in held):
        return True
    # webdataset asks for its seeds too, so only its stages tell.
    if any(
        is_a(each, "webdataset", "ResampledShards") or reach.is_function(each, "split_by_worker")
        for each in held
    ):
        return True
    return {"get_worker_info", "num_workers"} <= reach.names_in(reach.functions(held, "webdataset"))


def _has_a_quota(loader: Any) -> bool:
    """webdataset's with_epoch() counts in each worker by itself."""
    return any(
        peek(each, "repetitions") != 1 and (peek(each, "nsamples") or 0) > 0
        for each in reach.objects([loader.dataset])
        if is_a(each, "webdataset", "DataPipeline")
    )


def _prepares_the_worker(worker_init_fn: Any) -> bool:
    """Most only seed it. One that reaches for the dataset or sets a global does more."""
    functions = reach.functions(reach.objects([worker_init_fn]))
    return "dataset" in reach.names_in(functions) or bool(reach.globals_in(functions, "STORE"))


def workers_of_saved_state(loader: Any) -> int | None:
    """StatefulDataLoader resumes only with as many workers as it saved."""
    if not (state := vars(loader).get("next_iter_state")):
        return None
    return len(state["_snapshot"]["_worker_snapshots"]) if "_snapshot" in state else 0


def _why_no_first_worker(loader: Any) -> str | None:
    if multiprocessing.current_process().daemon:
        return "the trainer is a daemonic process, which may start no other"
    if reach.holds_device_tensor([loader.dataset, loader.collate_fn]):
        return f"{class_of(loader.dataset)} holds tensors on a GPU, which a worker cannot use"
    # Without allow_none, asking fixes the default, and the job's own set_start_method then fails.
    method = multiprocessing.get_start_method(allow_none=True)
    forks = (method or multiprocessing.get_all_start_methods()[0]) == "fork"
    return None if forks else sending.why_not_sent(loader)


class NumWorkers(LoaderOption):
    key = "num_workers"
    values = Count(0, 1024)
    described = frozenset(
        {"num_workers", "prefetch_factor", "persistent_workers", "start_method", "timeout_s"}
    )
    needs_workers = False

    def may_change(self, value: str) -> str | None:
        return "order"  # Each worker has its own random stream.

    def objection(self, value: str, loader: Any, site: "Site") -> str | None:
        own, wanted, name = loader.num_workers, int(value), class_of(loader.dataset)
        if workers_of_saved_state(loader) not in (None, wanted):
            return "the loader resumes from a state that another number of workers saved"
        if own == wanted:
            return None
        if site.is_partial and is_a(loader, "torchdata", "StatefulDataLoader"):
            return "a StatefulDataLoader's saved state would no longer fit the other ranks"
        if is_a(loader.dataset, "torch", "IterableDataset") and max(own, 1) != max(wanted, 1):
            if site.is_partial:
                return f"{name} is iterable, and its shards may overlap if only some ranks change"
            if not _shards_by_worker(loader):
                return (
                    f"{name} is iterable and is not seen to shard by get_worker_info(), "
                    "so each worker would yield every sample"
                )
            if _has_a_quota(loader):
                return (
                    "with_epoch() fixes what each worker yields, so an epoch would change its "
                    "length. Set the script's own option for workers"
                )
        if not wanted and _prepares_the_worker(loader.worker_init_fn):
            return "the loader's worker_init_fn would not run, and it does more than seed"
        return None if own else _why_no_first_worker(loader)

    def attributes(self, value: str, loader: Any) -> dict[str, Any]:
        return with_workers(loader, int(value))


def with_workers(loader: Any, count: int) -> dict[str, Any]:
    """With whatever else torch demands of that number."""
    if count:
        return {"num_workers": count, "prefetch_factor": loader.prefetch_factor or 2}
    unused = {"prefetch_factor": None, "persistent_workers": False, "timeout": 0, CONTEXT: None}
    return {"num_workers": 0, **unused}
