"""Finds the datasets inside a dataset, and the transforms that they apply."""

import itertools
from dataclasses import dataclass
from typing import Any

from feedline.hooks.peek import defines, is_a, items_of, name_of, number_of, peek, size_of

_MOST_PARTS = 16
_MOST_STAGES = 64
_WRAPPED = (
    *("dataset", "_dataset", "base_dataset", "ds", "hf_dataset", "_ex_iterable", "ex_iterable"),
    *("datapipe", "base_dataloader", "loader"),
)
_TRANSFORMS = ("transform", "transforms", "_transform", "image_transform", "preprocess")


@dataclass(frozen=True)
class Part:
    dataset: Any
    name: str | None = None
    weight: float | None = None


def is_iterable_style(dataset: Any) -> bool:
    return (
        is_a(dataset, "torch", "IterableDataset")
        or is_a(dataset, "datasets", "IterableDataset")
        or (defines(dataset, "__iter__") and not defines(dataset, "__getitem__"))
    )


def _is_dataset(value: Any) -> bool:
    if type(value).__module__ == "builtins":
        return type(value) in (list, tuple, range)
    return not is_a(value, "pathlib", "PurePath") and (
        defines(value, "__getitem__") or defines(value, "__iter__")
    )


def stages_of(dataset: Any) -> list[Any]:
    """Of a webdataset pipeline, whose first stage is its source."""
    is_pipeline = is_a(dataset, "webdataset", "DataPipeline")
    return items_of(peek(dataset, "pipeline"), _MOST_STAGES) if is_pipeline else []


def has_shards(stage: Any) -> bool:
    return is_a(stage, "webdataset", "SimpleShardList", "ResampledShards")


def _several(dataset: Any) -> tuple[list[Part], int]:
    several = peek(dataset, "datasets", "_datasets", "ex_iterables")
    if type(several) is dict:
        pairs = itertools.islice(several.items(), _MOST_PARTS)
        parts = [Part(each, name if type(name) is str else None) for name, each in pairs]
    else:
        weights = peek(dataset, "probs", "probabilities", "weights")
        fitting = items_of(weights, _MOST_PARTS) if size_of(weights) == size_of(several) else []
        both = itertools.zip_longest(items_of(several, _MOST_PARTS), fitting)
        parts = [Part(each, weight=number_of(weight)) for each, weight in both]
    parts = [part for part in parts if _is_dataset(part.dataset)]
    return parts, (size_of(several) or 0) if parts else 0


def parts_of(dataset: Any) -> tuple[list[Part], int]:
    """The first few, and how many there are."""
    if (several := _several(dataset))[1]:
        return several
    inner = stages_of(dataset)[:1] or [peek(dataset, *_WRAPPED)]
    parts = [Part(each) for each in inner if _is_dataset(each) and not has_shards(each)]
    return parts, len(parts)


def _steps_of(transform: Any) -> list[Any]:
    """Empty unless it only chains others. A random choice keeps its own name."""
    if is_a(transform, "torch", "Sequential"):
        return list(itertools.islice(peek(transform, "_modules").values(), _MOST_STAGES))
    if type(transform).__name__ == "Compose":
        return items_of(peek(transform, "transforms"), _MOST_STAGES)
    return items_of(transform, _MOST_STAGES)


def _names_in(transform: Any) -> list[str]:
    names, waiting = [], [transform]
    # The bound also ends a chain that holds itself.
    for _ in range(2 * _MOST_STAGES):
        if not waiting:
            break
        each = waiting.pop()
        if steps := _steps_of(each):
            waiting += reversed(steps)
        elif callable(each):
            names.append(name_of(each))
    return names


def stage_name(stage: Any) -> str:
    is_filter = is_a(stage, "webdataset", "FilterFunction")
    return name_of(peek(stage, "f")).lstrip("_") if is_filter else name_of(stage)


def transforms_of(dataset: Any) -> list[str]:
    """Its own, in order: not those of its parts."""
    names = _names_in(peek(dataset, *_TRANSFORMS))
    for stage in stages_of(dataset):
        if stage_name(stage) in ("map", "map_tuple", "map_dict"):
            keywords = peek(stage, "kw")
            names += _names_in(peek(stage, "args"))
            if type(keywords) is dict:
                names += _names_in([each for key, each in keywords.items() if key != "handler"])
    return names[:_MOST_STAGES]
