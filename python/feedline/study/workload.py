"""Infers what the job does in a step, and says how each value was found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from feedline import _core
from feedline.study import inputs, work
from feedline.study.descriptions import RankSetup
from feedline.study.inputs import Inputs
from feedline.study.overrides import GIVEN, Overrides


@dataclass(frozen=True)
class Workload:
    step: str | None = None
    loader: str | None = None
    world_size: int | None = None
    batch_size_per_device: int | None = None
    accumulation_steps: int | None = None
    global_batch_size: int | None = None
    includes_compute: bool | None = None
    inputs: Inputs | None = None
    sync: str | None = None
    # How each value was found, by its path.
    found: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scale:
    """From the samples that were counted to the job's throughput."""

    # Not 1 where the user gave another batch size.
    factor: float = 1
    # False if some of the job's ranks are not among those that were read.
    whole: bool = True


def _sync(ranks: Sequence[_core.RankMetrics], setups: Sequence[RankSetup]) -> tuple[str, str]:
    backend = next((each.backend for each in reversed(setups) if each.backend), None)
    if wrappers := sorted({name for each in setups for name in each.wrappers}):
        return f"{' and '.join(wrappers)} over {backend}", "the model's wrapper and process group"
    if operations := sorted({name for rank in ranks for name in rank.parts.collectives_s}):
        return f"{', '.join(operations)} over {backend}", "the collectives that the steps wait for"
    if backend:
        return f"process group over {backend}", "no known wrapper, and no wait for a collective"
    return "none", "no process group was set up"


def _usual_batch(rank: _core.RankMetrics) -> int:
    """Not the median, because a short epoch has many short batches."""
    sizes = rank.loaders[0].deliveries.samples.quantiles() if rank.loaders else None
    return round(sizes.p95) if sizes else 0


def infer(
    ranks: Sequence[_core.RankMetrics], setups: Sequence[RankSetup], overrides: Overrides
) -> tuple[Workload, Scale]:
    fed = [rank for rank in ranks if _usual_batch(rank)]
    if not fed or not all(rank.steps for rank in ranks):
        return Workload(), Scale()
    first, found = fed[0], {}

    def choose(key: str, inferred: Any, how: str) -> Any:
        found[key] = GIVEN if key in overrides.values else how
        return overrides.values.get(key, inferred)

    choose(
        "step", None, "an optimizer's step() ends it" if first.optimizer else "no optimizer stepped"
    )
    choose(
        "loader",
        None,
        "it feeds the most steps"
        if first.optimizer
        else "it is drained, or gives the most batches",
    )
    launched = max(rank.world_size for rank in ranks)
    how = "the process group or launcher" if launched else "the processes that take batches"
    world_size = int(choose("world_size", max(launched, len(ranks)), how))

    batches = first.loaders[0].deliveries.samples.count
    per_step = max(round(batches / first.steps), 1)
    backward = first.parts.backward_passes
    how = f"{batches} batches and {backward} backward passes in {first.steps} steps"
    # A script may join the loader's batches into larger ones, as a WebLoader does.
    passes = round(backward / first.steps) or per_step
    accumulation = int(choose("accumulation_steps", min(per_step, passes), how))

    counted = sum(map(_usual_batch, fed)) * per_step
    share = counted / len(ranks) / accumulation
    how = "the samples in a batch" if len(fed) == len(ranks) else "the batches, over all ranks"
    per_device = int(choose("batch_size_per_device", max(round(share), 1), how))
    factor = per_device / share if "batch_size_per_device" in overrides.values else 1
    how = "per device, times accumulation, times ranks"
    global_size = int(
        choose("global_batch_size", round(counted * factor * world_size / len(ranks)), how)
    )
    scale = Scale(factor, whole=len(ranks) >= world_size)
    if "global_batch_size" in overrides.values or world_size < len(ranks):
        scale = Scale(global_size / counted)

    computes = first.optimizer or backward > 0
    how = f"{'a' if computes else 'no'} backward pass or optimizer ran during the steps"
    sizes, sizes_found = inputs.describe(
        work.merged(worker.work for rank in fed for worker in rank.loaders[0].workers),
        _usual_batch(first),
        overrides,
    )
    workload = Workload(
        step="optimizer step" if first.optimizer else "batch",
        loader=first.loaders[0].name,
        world_size=world_size,
        batch_size_per_device=per_device,
        accumulation_steps=accumulation,
        global_batch_size=global_size,
        includes_compute=choose("includes_compute", str(computes).lower(), how) == "true",
        inputs=sizes,
        sync=choose("sync", *_sync(ranks, setups)),
        found=found | sizes_found,
    )
    return workload, scale
