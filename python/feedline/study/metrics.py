"""Combines the ranks' measurements into the job's."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from feedline import _core
from feedline.study import ranks, restarts, sharding, step_parts, threads, video, work
from feedline.study.distribution import Distribution
from feedline.study.host_use import HostUse
from feedline.study.nodes import Node
from feedline.study.ranks import Context, MainLoader, OtherLoader, Queue, Rank, Worker
from feedline.study.restarts import Restarts
from feedline.study.sharding import Sharding
from feedline.study.step_parts import Part, duration_s
from feedline.study.threads import Threads
from feedline.study.video import Video
from feedline.study.workload import Scale


@dataclass(frozen=True)
class StepTime:
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class HostMetrics:
    name: str
    # How its clock was set against the first host's: "reference", "collectives" or "wall clock".
    clock: str
    # With "collectives": how far its wall clock was behind, and how well that is known.
    clock_skew_s: float | None
    clock_spread_s: float | None
    # The cores that the main loader's workers may run on, all together.
    worker_cores: int | None
    resources: HostUse | None


@dataclass(frozen=True)
class Metrics:
    steps: int
    # Whether the ranks wait for each other in every step.
    synchronised: bool
    end_to_end_samples_per_s: float | None
    pipeline_samples_per_s: float | None
    pipeline_is_estimate: bool
    model_samples_per_s: float | None
    model_is_estimate: bool
    data_wait_fraction: float | None
    # The part of it that is for other loaders than the one whose stages are given.
    other_loaders_wait_fraction: float | None
    gpu_idle_fraction: float | None
    host_peak_pss_bytes: int | None
    step_time_s: StepTime
    step_parts: dict[str, Part | None]
    device_parts: dict[str, Part] | None
    collectives: dict[str, Part]
    queue: Queue | None
    threads: Threads | None
    storage: work.StorageUse | None
    video: Video | None
    batch_time_s: Distribution | None
    sample_time_s: Distribution | None
    stages: list[work.Stage]
    lines: list[work.Line]
    slowest_samples: list[work.SlowSample]
    slow_tail: work.SlowTail | None
    sharding: Sharding
    restarts: Restarts
    other_loaders: list[OtherLoader]
    hosts: list[HostMetrics]
    ranks: list[Rank]
    workers: list[Worker]


def _rank_ceiling(main: MainLoader) -> float:
    """Workers that never idle, unless a thread that hands batches over would fall behind first."""
    batches, stages = main.work.batch_s, main.work.stages
    if (crew := main.loader.crew) is not None:
        in_next = (stages[name] for name in ("hand_over:assemble", "transfer") if name in stages)
        return main.made / max(threads.least_time_s(crew), sum(s.self_s.sum for s in in_next))
    # A worker with no shard makes nothing. In a very short run, some have not had their turn.
    active = sum(worker.work.batch_s.count > 0 for worker in main.workers)
    workers = max(active if batches.count >= 2 * main.num_workers else main.num_workers, 1)
    each_s = {name: stage.self_s.sum / stage.self_s.count for name, stage in stages.items()}
    in_workers_s = max(batches.sum / batches.count, each_s.get("hand_over:send", 0)) / workers
    in_trainer_s = each_s.get("hand_over:receive", 0) + each_s.get("pin", 0)
    return main.samples_per_batch / max(in_workers_s, in_trainer_s)


def _pipeline_estimate(
    by_node: Sequence[Sequence[MainLoader]], nodes: Sequence[Node], synchronised: bool
) -> float | None:
    """The ranks' ceilings, unless a node's cores would run out first."""
    mains = [main for own in by_node for main in own]
    if not mains or not all(main.made and main.work.batch_s.sum for main in mains):
        return None
    # In samples a second, and in steps a second.
    total, paces = 0.0, []
    for node, own in zip(nodes, by_node, strict=True):
        ceilings = list(map(_rank_ceiling, own))
        rate = sum(ceilings, 0.0)
        if cpu_s := sum(main.work.cpu_s for main in own):
            rate = min(rate, node.host.cpu_limit * sum(main.made for main in own) / cpu_s)
        total += rate
        if own and all(sizes := [main.samples_per_step for main in own]):
            paces += [rate / sum(sizes), *map(operator.truediv, ceilings, sizes)]
    if synchronised and paces:
        return min(total, min(paces) * sum(main.samples_per_step for main in mains))
    return total


def _are_synchronised(raws: Sequence[_core.RankMetrics], nodes: Sequence[Node]) -> bool:
    """With NCCL the host waits for no collective, and only the model's wrapper tells."""
    wrapped = any(each.wrappers for node in nodes for each in node.setups)
    return len(raws) > 1 and (wrapped or any(raw.parts.collectives_s for raw in raws))


def _model_rate(
    rate: float | None, raws: Sequence[_core.RankMetrics], replay: bool
) -> float | None:
    """The rate if no rank evaluated or waited. On a GPU, only its idle time is lost to waiting."""
    losses = []
    for raw in raws if rate else ():
        evaluation = raw.parts.host_s.get("evaluation", _core.Histogram()).sum / duration_s(raw)
        wait = 0 if replay else step_parts.gpu_idle_fraction([raw])
        if wait is None:
            wait = raw.waiting.total_s / duration_s(raw) if raw.waiting else 0
        losses.append(evaluation + wait)
    return rate / (1 - max(losses)) if rate and max(losses) < 1 else None


def _host(number: int, node: Node, context: Context, mains: Sequence[MainLoader]) -> HostMetrics:
    skew_ns, spread_ns = context.clock.skew_ns, context.clock.skew_spread_ns
    return HostMetrics(
        name=node.host.name,
        clock="collectives" if skew_ns is not None else "wall clock" if number else "reference",
        clock_skew_s=None if skew_ns is None else skew_ns / 1e9,
        clock_spread_s=None if spread_ns is None else spread_ns / 1e9,
        worker_cores=ranks.worker_cores(mains),
        resources=context.resources.host if context.resources else None,
    )


def _epoch_samples(nodes: Sequence[Node], mains: Sequence[MainLoader]) -> int | None:
    lines = (line for node in nodes for line in reversed(node.loaders))
    sizes = (line.settings.get("samples") for line in lines if line.name == mains[0].loader.name)
    size = next(sizes, None) if mains else None
    return size if type(size) is int else None


def combine(
    measured: _core.Metrics, nodes: Sequence[Node], contexts: Sequence[Context], scale: Scale
) -> Metrics:
    record, raws, factor = nodes[0].record, measured.ranks, scale.factor
    by_rank = {raw.rank: MainLoader(raw, contexts[raw.node], factor) for raw in raws if raw.loaders}
    mains = list(by_rank.values())
    described = [ranks.rank(raw, by_rank.get(raw.rank), contexts[raw.node], factor) for raw in raws]
    stepped = [raw for raw in raws if raw.steps]
    complete = any(rank.batches for rank in described) and len(stepped) == len(raws)
    # A sum over some of the ranks would pass for the whole job's.
    rate = sum(rank.samples_per_s or 0 for rank in described) if complete and scale.whole else None

    drained = record.data_only and not any(raw.optimizer for raw in raws)
    ordinary = not drained and not record.replay
    computes = any(raw.optimizer or raw.parts.backward_passes for raw in raws)
    waits = [(w, duration_s(main.rank)) for main in mains if (w := main.rank.waiting) is not None]
    waited = complete and ordinary and len(waits) == len(mains)
    by_node: list[list[MainLoader]] = [[] for _ in nodes]
    for main in mains:
        by_node[main.rank.node].append(main)
    synchronised = not drained and _are_synchronised(raws, nodes)
    estimate = (
        _pipeline_estimate(by_node, nodes, synchronised) if ordinary and scale.whole else None
    )

    total = work.merged(main.work for main in mains)
    made = sum(main.made for main in mains)
    hosts = [_host(n, *each) for n, each in enumerate(zip(nodes, contexts, by_node, strict=True))]
    peaks = [host.resources.peak_pss_bytes for host in hosts if host.resources]
    times, crews = measured.step_time_s, ranks.threads_of(mains)
    return Metrics(
        steps=min((raw.steps for raw in raws), default=0),
        synchronised=synchronised,
        end_to_end_samples_per_s=rate if ordinary else None,
        pipeline_samples_per_s=rate if drained else estimate,
        pipeline_is_estimate=not drained,
        model_samples_per_s=(
            _model_rate(rate, raws, record.replay)
            if record.replay or (waited and computes)
            else None
        ),
        model_is_estimate=not record.replay,
        data_wait_fraction=min(fmean(w.total_s / s for w, s in waits), 1) if waited else None,
        other_loaders_wait_fraction=(
            min(fmean(w.other_loaders_s / s for w, s in waits), 1) if waited else None
        ),
        gpu_idle_fraction=step_parts.gpu_idle_fraction(stepped),
        host_peak_pss_bytes=max(filter(None, peaks), default=None),
        step_time_s=StepTime(times.p50, times.p95, times.p99, times.max) if times else StepTime(),
        step_parts=step_parts.on_host(stepped),
        device_parts=step_parts.on_device(stepped),
        collectives=step_parts.collectives(stepped),
        queue=ranks.queue([main for main in mains if main.rank.steps]),
        threads=crews,
        storage=work.storage(
            total,
            made,
            fmean(main.work_s for main in mains) if mains else 0,
            all(context.devices_count for context in contexts),
        ),
        video=video.describe(total, [node.videos for node in nodes if node.videos]),
        batch_time_s=Distribution.of(total.batch_s),
        sample_time_s=Distribution.of(total.sample_s),
        stages=work.stages(total, made, sum(main.delivered for main in mains), crews is not None),
        lines=work.lines(total, made),
        slowest_samples=work.slowest(total),
        slow_tail=work.slow_tail(total),
        sharding=sharding.describe(measured.sharding),
        restarts=restarts.describe(
            measured,
            [context.clock for context in contexts],
            _epoch_samples(nodes, mains) if scale.whole else None,
            rate / factor if rate else None,
        ),
        other_loaders=ranks.other_loaders(raws),
        hosts=hosts,
        ranks=described,
        workers=[worker for main in mains if main.rank.steps for worker in ranks.workers(main)],
    )
