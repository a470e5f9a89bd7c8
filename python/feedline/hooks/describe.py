"""A loader's class, sampler and settings, read with no effect on the job."""

import contextlib
import multiprocessing
from collections.abc import Callable
from typing import Any

from feedline.hooks import composition, describe_native
from feedline.hooks.describe_data import describe_dataset, samples_in
from feedline.hooks.peek import class_of, is_a, name_of, number_of, peek

__all__ = ["dataset_of", "describe_dataset", "describe_loader"]

_MOST_DATASETS = 32
_MOST_WRAPPERS = 8
_MOST_TRANSFORMS = 64
_RANDOM_SAMPLERS = ("RandomSampler", "SubsetRandomSampler", "WeightedRandomSampler")


def _data_loader(loader: Any) -> Any:
    """accelerate's loaders pose as the DataLoader that they hold."""
    if is_a(loader, "accelerate", "DataLoaderAdapter"):
        loader = peek(loader, "base_dataloader")
    return loader if is_a(loader, "torch", "DataLoader") else None


def dataset_of(loader: Any) -> Any:
    """What to give `describe_dataset`. Any other iterable is its own dataset."""
    with contextlib.suppress(Exception):
        if (inner := _data_loader(loader)) is not None:
            return peek(inner, "dataset")
        if describe_native.is_loader(loader):
            return peek(loader, "dataset")
    return loader


def _samplers(loader: Any) -> list[Any]:
    """From the outermost inwards. Beside a batch sampler, `loader.sampler` may be unused."""
    chain = [peek(loader, "batch_sampler", "sampler")]
    while len(chain) < _MOST_WRAPPERS:
        if (inner := peek(chain[-1], "batch_sampler", "sampler")) is None:
            break
        chain.append(inner)
    return chain


def _first(samplers: list[Any], *names: str) -> Any:
    numbers = (number_of(peek(sampler, *names)) for sampler in samplers)
    return next((number for number in numbers if number is not None), None)


def _shuffles(samplers: list[Any]) -> bool | None:
    if (shuffle := _first(samplers, "shuffle")) is not None:
        return bool(shuffle)
    if any(is_a(samplers[-1], package, *_RANDOM_SAMPLERS) for package in ("torch", "torchdata")):
        return True
    return False if is_a(samplers[-1], "torch", "SequentialSampler") else None


def _sampler_settings(loader: Any) -> dict[str, Any] | None:
    if is_a(peek(loader, "dataset"), "torch", "IterableDataset"):
        return None
    samplers = _samplers(loader)
    seed = _first(samplers, "seed", "initial_seed")
    # Not the sampler's own generator, which StatefulDataLoader seeds anew for each loader.
    generator = peek(loader, "generator")
    if seed is None and is_a(generator, "torch", "Generator"):
        seed = generator.initial_seed()
    return {
        "class": class_of(samplers[-1]),
        "shuffle": _shuffles(samplers),
        "seed": seed,
        "replicas": _first(samplers, "num_replicas", "num_processes", "world_size"),
        "replacement": _first(samplers, "replacement"),
    }


def _batch_sampler(loader: Any) -> dict[str, Any] | None:
    if (sampler := peek(loader, "batch_sampler")) is None:
        return None
    return {
        "class": class_of(sampler),
        "batch_size": _first(_samplers(loader), "batch_size"),
        "drop_last": _first(_samplers(loader), "drop_last"),
    }


def _start_method(loader: Any) -> str | None:
    if not number_of(peek(loader, "num_workers")):
        return None
    chosen = peek(peek(loader, "_DataLoader__multiprocessing_context"), "_name")
    if type(chosen) is str:
        return chosen
    # Without allow_none, asking fixes the default, and the job's own set_start_method then fails.
    fixed = multiprocessing.get_start_method(allow_none=True)
    return fixed or multiprocessing.get_all_start_methods()[0]


def _transforms(loader: Any) -> list[str]:
    """Each distinct chain once, those of inner datasets first."""
    datasets = [peek(loader, "dataset")]
    levels = []
    for _ in range(_MOST_WRAPPERS):
        levels.append([tuple(composition.transforms_of(each)) for each in datasets])
        parts = (part for each in datasets for part in composition.parts_of(each)[0])
        datasets = list({id(part.dataset): part.dataset for part in parts}.values())
        del datasets[_MOST_DATASETS:]
    chains = dict.fromkeys(chain for level in reversed(levels) for chain in level)
    return [name for chain in chains for name in chain][:_MOST_TRANSFORMS]


def _number(name: str) -> Callable[[Any], Any]:
    return lambda loader: number_of(peek(loader, name))


def _flag(name: str) -> Callable[[Any], bool]:
    return lambda loader: bool(number_of(peek(loader, name)))


def _function(name: str) -> Callable[[Any], str | None]:
    return lambda loader: None if (found := peek(loader, name)) is None else name_of(found)


def _dataset_kind(loader: Any) -> str:
    return "iterable" if is_a(peek(loader, "dataset"), "torch", "IterableDataset") else "map"


# For each key: its value for any other iterable, and how to read it from a DataLoader.
_FIELDS: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "dataset_kind": ("iterable", _dataset_kind),
    "samples": (None, lambda loader: samples_in(peek(loader, "dataset"))),
    "sampler": ("none", lambda loader: class_of(peek(loader, "sampler"))),
    "sampler_settings": (None, _sampler_settings),
    "batch_sampler": (None, _batch_sampler),
    "batch_size": (None, _number("batch_size")),
    "drop_last": (False, _flag("drop_last")),
    "num_workers": (0, lambda loader: int(number_of(peek(loader, "num_workers")))),
    "prefetch_factor": (None, _number("prefetch_factor")),
    "persistent_workers": (False, _flag("persistent_workers")),
    "pin_memory": (False, _flag("pin_memory")),
    # Before torch had the option, batches always came in order.
    "in_order": (None, lambda loader: number_of(peek(loader, "in_order")) != 0),
    "timeout_s": (None, _number("timeout")),
    "start_method": (None, _start_method),
    "collate_fn": (None, _function("collate_fn")),
    "worker_init_fn": (None, _function("worker_init_fn")),
    "transforms": (None, _transforms),
}


def describe_loader(loader: Any) -> dict[str, Any]:
    """Never raises. Equal loaders give equal values: no address, rank or epoch is among them."""
    described: dict[str, Any] = {"class": "unknown", "dataset": "unknown"}
    described |= {key: default for key, (default, _) in _FIELDS.items()}
    with contextlib.suppress(Exception):
        described |= {"class": class_of(loader), "dataset": class_of(dataset_of(loader))}
        if describe_native.is_loader(loader):
            described |= describe_native.describe_loader(loader)
        if (inner := _data_loader(loader)) is not None:
            for key, (_, read) in _FIELDS.items():
                with contextlib.suppress(Exception):
                    described[key] = read(inner)
    return described
