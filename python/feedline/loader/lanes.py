"""Chooses how each source of a loader is shuffled."""

import warnings
from collections.abc import Sequence

from feedline import _core
from feedline.errors import Error
from feedline.loader import state
from feedline.loader.sources.mixture import Mixture


def _is_streamed(source: _core.DataSource) -> bool:
    return source.sharding is not None and source.sharding.streamed


def is_lone_stream(sources: Sequence[_core.DataSource]) -> bool:
    """Its epochs are whole batches: a short one would send ranks down each other's lanes."""
    return len(sources) == 1 and _is_streamed(sources[0])


def check_streams(
    mixture: Mixture, sources: Sequence[_core.DataSource], shuffle: bool, batching: bool
) -> None:
    for named, source in zip(mixture.sources, sources, strict=True):
        if _is_streamed(source) and (batching or not shuffle):
            need = "Grouping and packing need" if batching else "A pass with shuffle=False needs"
            raise Error(
                f"{need} the exact number of samples, and {named.name} is streamed. Run "
                '`feedline index` on the shards, or pass index="full" to fl.webdataset.'
            )


def check_stream_length(mixture: Mixture, global_batch_size: int) -> None:
    if len(mixture) < global_batch_size:
        raise Error(
            f"{mixture.sources[0].name} is streamed in whole batches of {global_batch_size}, and "
            f'its epoch has about {len(mixture)} samples. Pass index="full" to fl.webdataset.'
        )


def choose_lanes(
    mixture: Mixture,
    sources: Sequence[_core.DataSource],
    batch_size: int,
    world_size: int,
    batching: bool,
) -> tuple[state.Lanes, ...]:
    # Mixing, grouping and packing scatter a lane over all ranks, so more lanes would only cost.
    scattered = batching or len(sources) > 1
    chosen = []
    for named, source, share in zip(mixture.sources, sources, mixture.shares, strict=True):
        if source.sharding is None:
            in_a_batch = round(batch_size * world_size * share / len(mixture))
            lanes = _core.choose_lanes(source, 1 if batching else in_a_batch or 1)
        else:
            shape = (1, 1) if scattered else (batch_size, world_size)
            lanes = _core.choose_shard_lanes(source.sharding, *shape)
            # The smaller the share, the more batches a run spans, and all are looked at.
            run = max(lanes.run * share // len(mixture), 1)
            lanes = _core.Lanes(run, lanes.columns, lanes.count)
            if scattered and world_size > 1 and getattr(named, "index", "") in ("counts", "stream"):
                warnings.warn(
                    f"{named.name} has no sidecar indexes, so in a mixture or under batching each "
                    "rank fetches all of it. Run `feedline index` on the shards.",
                    stacklevel=5,
                )
        chosen.append((lanes.run, lanes.columns, lanes.count))
    return tuple(chosen)
