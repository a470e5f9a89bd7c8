"""What the causes are judged by: a run's measurements, and the figures that several of them use."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from statistics import fmean, median
from typing import Any

from feedline.accelerate.ledger import Account
from feedline.study.descriptions import LoaderDescription
from feedline.study.host_use import HostUse
from feedline.study.manifest.host import Host
from feedline.study.metrics import Metrics
from feedline.study.ranks import Rank, Worker
from feedline.study.work import Stage
from feedline.study.workload import Workload

# A trainer that loses less than this share of its time has little to gain from its loader.
NEGLIGIBLE = 0.05
# Workers that idle for this share of their time have room to spare.
MOSTLY_IDLE = 0.5
# A thread that is off its core for longer than this is not just waiting for its turn.
LONGEST_STOP_S = 0.3
# A straggler's workers take this many times as long over a batch as the other ranks'.
_STRAGGLES_BY = 1.5


@dataclass(frozen=True)
class Machine:
    """A host that runs some of the ranks that set the job's pace."""

    host: Host
    use: HostUse
    ranks: int
    workers: Sequence[Worker]
    # The cores that its workers' affinity allows them, all together.
    worker_cores: int | None

    @property
    def runnable(self) -> float | None:
        """The cores that the job would use. A neighbour lowers only those that it gets."""
        rate = self.use.runnable_threads or self.use.job_cores
        return rate.mean if rate else None

    @property
    def foreign_cores(self) -> float:
        """Those that other processes or the hypervisor take. Zero for a host's usual chores."""
        busy, own, stolen = self.use.busy_cores, self.use.job_cores, self.use.stolen_cores
        taken = busy.mean - own.mean + (stolen.mean if stolen else 0) if busy and own else 0
        return taken if taken >= max(0.5, self.host.usable_cores / 5) else 0

    @property
    def slowdown(self) -> float:
        """How many times as long the job's computing takes because of them, at most."""
        if not self.foreign_cores or not self.use.job_cores or self.use.job_cores.mean <= 0:
            return 1
        wanted = min(self.runnable or 0, self.host.cpu_limit)
        return max(wanted / self.use.job_cores.mean, 1)


@dataclass(frozen=True)
class Job:
    metrics: Metrics
    workload: Workload
    # As `metrics.hosts`.
    hosts: Sequence[Host]
    # The main loader, on each rank.
    loaders: Sequence[LoaderDescription]
    settings: Mapping[str, str]
    # "ordinary", "data_only" or "replay".
    mode: str = "ordinary"
    account: Account | None = None

    def option(self, key: str, kind: type, default: Any = None) -> Any:
        """Of the main loader. A damaged line may hold anything."""
        value = self.loaders[0].settings.get(key) if self.loaders else None
        return value if type(value) is kind else default

    @cached_property
    def data(self) -> Mapping[str, Any]:
        return (self.loaders[0].data if self.loaders else None) or {}

    def has_stage(self, word: str) -> bool:
        """Among those of a webdataset."""
        stages = self.data.get("stages")
        return isinstance(stages, list) and any(word in str(stage).lower() for stage in stages)

    @property
    def sampler(self) -> Mapping[str, Any]:
        settings: Mapping[str, Any] = self.option("sampler_settings", dict, {})
        return settings

    @property
    def is_native(self) -> bool:
        return self.metrics.threads is not None or self.option("threads", int) is not None

    @cached_property
    def num_workers(self) -> int:
        return max((rank.num_workers for rank in self.metrics.ranks), default=0)

    @property
    def is_dataloader(self) -> bool:
        """Whether a DataLoader's settings can apply. A wrapper with workers has one inside."""
        plain = self.option("in_order", bool) is not None
        return not self.is_native and (plain or self.num_workers > 0)

    @cached_property
    def fed(self) -> list[Rank]:
        return [rank for rank in self.metrics.ranks if rank.loader and rank.steps]

    @cached_property
    def workers_of(self) -> Mapping[int, list[Worker]]:
        by_rank = defaultdict(list)
        for worker in self.metrics.workers:
            by_rank[worker.rank].append(worker)
        return by_rank

    def batch_s(self, rank: Rank) -> float | None:
        """The time between a rank's batches, if its workers never idled."""
        workers = self.workers_of[rank.rank]
        if not (batches := sum(worker.batches for worker in workers)):
            return None
        threads = rank.threads.make.threads if rank.threads else rank.num_workers
        return sum(worker.busy_s for worker in workers) / batches / max(threads, 1)

    @cached_property
    def stragglers(self) -> list[Rank]:
        """The worst first. Of ranks that are equally slow, any one may take all the wait."""
        timed = [(rank, time_s) for rank in self.fed if (time_s := self.batch_s(rank))]
        if not self.metrics.synchronised or len(timed) < 2:
            return []
        timed.sort(key=lambda pair: pair[1])
        faster = timed[: len(timed) // 2]
        usual_s = median(time_s for _, time_s in faster)
        usual_loss = median(loss_of(rank) for rank, _ in faster)
        return [
            rank
            for rank, time_s in reversed(timed)
            if time_s >= _STRAGGLES_BY * usual_s and loss_of(rank) >= usual_loss + NEGLIGIBLE
        ]

    @cached_property
    def pacers(self) -> list[Rank]:
        """The ranks whose loaders decide the job's throughput."""
        return self.stragglers[:1] or self.fed

    @cached_property
    def loss(self) -> float | None:
        """The share of the job's time that waiting for data costs. None if it is not known."""
        if self.mode == "data_only" and self.fed and not self.metrics.pipeline_is_estimate:
            return 1
        if self.metrics.data_wait_fraction is None or not self.fed:
            return None
        losses = [loss_of(rank) for rank in self.fed]
        return max(losses) if self.metrics.synchronised else fmean(losses)

    @cached_property
    def waits_for_a_core(self) -> bool:
        """Whether its workers keep up, and a neighbour stretches a negligible wait into a loss."""
        if self.mode != "ordinary" or not self.loss or self.loss < NEGLIGIBLE or self.stragglers:
            return False
        tail = self.metrics.slow_tail
        if (self.idle or 0) < MOSTLY_IDLE or (tail and tail.mean_s >= LONGEST_STOP_S):
            return False
        alone = self.loss / self.slowdown
        return alone < NEGLIGIBLE * (alone + 1 - self.loss)

    @property
    def waits(self) -> bool:
        """Whether it waits, and for the loader whose stages were added up."""
        if self.loss is None or self.waits_for_a_core:
            return False
        return self.loss - (self.metrics.other_loaders_wait_fraction or 0) >= NEGLIGIBLE

    @cached_property
    def duration_s(self) -> float:
        return fmean(rank.duration_s for rank in self.fed) if self.fed else 0

    @cached_property
    def workers(self) -> list[Worker]:
        return [worker for rank in self.pacers for worker in self.workers_of[rank.rank]]

    @cached_property
    def idle(self) -> float | None:
        """Of the workers or threads that make batches. None if the trainer does that."""
        known = [each.idle_fraction for each in self.workers if each.idle_fraction is not None]
        return fmean(known) if known else None

    @cached_property
    def stages(self) -> list[Stage]:
        if not self.stragglers:
            return self.metrics.stages
        return [stage for worker in self.workers for stage in worker.stages]

    def stage_s(self, *names: str) -> float:
        """Over the whole job."""
        return sum(stage.self_s for stage in self.metrics.stages if stage.name in names)

    @cached_property
    def machines(self) -> list[Machine]:
        workers: dict[int, list[Worker]] = defaultdict(list)
        ranks: dict[int, int] = defaultdict(int)
        for rank in self.fed:
            workers[rank.host] += self.workers_of[rank.rank]
            ranks[rank.host] += 1
        measured = self.metrics.hosts
        return [
            Machine(self.hosts[n], use, ranks[n], workers[n], measured[n].worker_cores)
            for n in sorted({rank.host for rank in self.pacers})
            if (use := measured[n].resources) is not None
        ]

    @cached_property
    def slowdown(self) -> float:
        return max((machine.slowdown for machine in self.machines), default=1)

    @property
    def would_wait_alone(self) -> bool:
        """Whether it would still wait if it had its cores to itself."""
        return self.waits and 1 - (1 - (self.loss or 0)) * self.slowdown >= NEGLIGIBLE

    def gain(self, *limits: float) -> float | None:
        """The least of `limits` and of what the model allows. None if nothing bounds it."""
        # A model on the CPU itself runs faster once the workers leave it its cores.
        loss = (self.loss or 0) + max(map(_wait_for_a_core, self.fed), default=0)
        least = min(1 / (1 - loss) if loss < 1 else inf, *limits, inf)
        return round(max(least, 1), 3) if least < inf else None

    def gain_without(self, share: float) -> float | None:
        """With a `share` of the time that makes batches gone."""
        if self.idle is None:
            # The trainer makes them while it waits, so they compete with nothing for the cores.
            return self.gain(gain_of(share * (self.loss or 0)))
        limits = [gain_of(share)]
        for machine in self.machines:
            if machine.use.job_cores is None or not self.duration_s:
                continue
            busy_s = sum(worker.busy_s for worker in machine.workers)
            cpu_s = sum(worker.cpu_s for worker in machine.workers)
            # At best all of that time was on a core. What remains must still fit on them.
            saved_s = min(share * busy_s, cpu_s) + sum(map(_helpers_cpu_s, machine.workers))
            rest = machine.use.job_cores.mean - saved_s / self.duration_s
            limits.append(machine.host.cpu_limit / rest if rest > 0 else inf)
        return self.gain(*limits)


def _helpers_cpu_s(worker: Worker) -> float:
    """That of its other threads, on which a stage may do its work, as decord does."""
    use = worker.resources.cpu_cores if worker.resources and worker.number is not None else None
    return max(use.total - worker.cpu_s, 0) if use else 0


def _wait_for_a_core(rank: Rank) -> float:
    delay = rank.resources.run_delay_fraction if rank.resources else None
    return delay.mean if delay and rank.num_workers and rank.gpu_idle_fraction is None else 0


def loss_of(rank: Rank) -> float:
    """A wait costs nothing while the GPU has work in hand."""
    wait = rank.data_wait_fraction or 0
    return wait if rank.gpu_idle_fraction is None else min(wait, rank.gpu_idle_fraction)


def gain_of(share: float) -> float:
    """With a `share` of the job's time gone."""
    return 1 / (1 - share) if share < 1 else inf
