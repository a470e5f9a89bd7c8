"""The settings and the data of a feedline.Loader, under the keys that a DataLoader's have."""

import os
from typing import Any

from feedline.hooks.peek import class_of, is_a, items_of, name_of, shown

_MOST_NOTED_SHARDS = 16
_MOST_PARTS = 16
_MOST_STEPS = 64


def is_loader(value: Any) -> bool:
    return is_a(value, "feedline", "Loader")


def is_source(value: Any) -> bool:
    return is_a(value, "feedline", "Source", "Mixture")


def some_shards(source: Any) -> list[str]:
    return items_of(source.shard_names(), _MOST_NOTED_SHARDS, spread=True)


def describe_loader(loader: Any) -> dict[str, Any]:
    from feedline.loader.capacity import capacity

    settings = loader._settings
    room = capacity(loader.threads, loader.batch_size, settings.prefetch_bytes, False, False)
    fields = {
        shown(name): [
            {"step": shown(line.step), "native": line.native, "reason": shown(line.reason) or None}
            for line in lines[:_MOST_STEPS]
        ]
        for name, lines in loader.explain().fields.items()
    }
    # The first step of a field is no transform, and neither is what is done to the whole batch.
    fields.pop("the batch", None)
    transforms = [line["step"] for lines in fields.values() for line in lines[1:]]
    return {
        "dataset_kind": "map",
        "samples": len(settings.mixture),
        "sampler": "built in",
        "sampler_settings": {
            "class": "built in",
            "shuffle": settings.shuffle,
            "seed": loader._seed,
            "replicas": loader.world_size,
            "replacement": False,
        },
        "batch_size": loader.batch_size,
        "drop_last": loader.drop_last,
        "in_order": True,
        "collate_fn": None if settings.collate is None else name_of(settings.collate),
        "transforms": transforms[:_MOST_STEPS],
        "threads": loader.threads,
        "reading_threads": room.reading_threads,
        "prefetch_bytes": room.limits.prefetch_bytes,
        "batching": None if settings.batching is None else shown(repr(settings.batching)),
        "on_error": "skip" if settings.skip else "raise",
        "device": str(settings.device),
        "placement": settings.placement,
        "transfer": {"pinned": settings.transfer.pinned, "overlap": settings.transfer.overlap},
        "fields": fields,
    }


def describe_source(source: Any, blank: dict[str, Any]) -> dict[str, Any]:
    """`blank` has a dataset's keys."""
    described = blank | {"class": class_of(source), "kind": "map", "samples": len(source)}
    if is_a(source, "feedline", "Mixture"):
        shares = list(zip(source.sources, source.shares, strict=True))
        parts = [
            describe_source(part, blank) | {"name": shown(part.name), "weight": share / len(source)}
            for part, share in shares[:_MOST_PARTS]
        ]
        return described | {"format": "mix", "part_count": len(shares), "parts": parts}
    described["format"] = source.identity.kind
    if shards := source.shard_names():
        example = shown(shards[0])
        return described | {"shards": {"count": len(shards), "example": example}}
    roots = (vars(source).get(key) for key in ("_path", "_root"))
    return described | {
        "classes": len(getattr(source, "classes", ())) or None,
        "roots": [shown(os.fsdecode(root)) for root in roots if root] or [shown(source.name)],
        "files": {"listed": len(source), "sampled": 0, "suffixes": {}},
    }
