"""Measures the cost of a sample, and holds its projection against runs of other kinds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from feedline.study.capacity import projection
from feedline.study.capacity.records import Capacity, Check, Cost, Target
from feedline.study.capacity.usage import Usage, usage_of
from feedline.study.comparison.measure import Bench
from feedline.study.comparison.questions import Stock, Variant
from feedline.study.comparison.readings import Readings
from feedline.study.comparison.setup import Setup
from feedline.study.experiments.baseline import adopt, required
from feedline.study.experiments.outcome import Outcome
from feedline.units import count

_FITTED = 3
# With those that are held out.
RUNS = _FITTED + 3
_TIMES_A_RUN, _LEAST_STEPS, _MOST_STEPS = 2, 8, 20_000


def _usage(run: Outcome) -> Usage:
    """A run's own readings are exact where the profiler samples, and know of requests."""
    own = Readings.of_run(run.folder)
    usage = replace(usage_of(run.summary), cpu_s=own.cpu_s / own.samples)
    if not own.requests:
        return usage
    return replace(
        usage,
        read_bytes=own.network_bytes / own.samples,
        requests=own.requests / own.samples,
        latency_s=own.latency_s,
    )


@dataclass(frozen=True)
class _Run:
    label: str
    setup: Setup
    # Of the rate at full speed, about.
    share: float = 1


def _held_out(cost: Cost, setup: Setup) -> Iterator[_Run]:
    """The paced ones get the threads that the plan would give them."""

    def paced(label: str, share: float, batch_size: int) -> _Run:
        rate = float(f"{share * cost.samples_per_s:.3g}")
        threads = projection.makers_for(cost, rate)
        return _Run(label, replace(setup, pace=rate, threads=threads, batch_size=batch_size), share)

    yield paced("half the rate", 0.5, setup.batch_size)
    yield paced("a quarter of the rate, smaller batches", 0.25, max(setup.batch_size // 2, 1))
    threads = cost.makers // 2 or 2
    label = f"{count(threads, 'thread')}, at full speed"
    yield _Run(label, replace(setup, threads=threads), min(threads / cost.makers, 1))


def plan(bench: Bench, base: Setup, stock: Stock, target: Target) -> Capacity:
    """The first run becomes the study's own profile."""
    setup = stock.setup(base) if stock.is_remote else replace(base, feed=stock.feed)
    # A store's shards are fetched in bursts, which only a whole epoch averages out.
    by_epoch, samples = stock.is_remote and stock.by_epoch, stock.samples
    if not by_epoch:
        time_s, pilot = _TIMES_A_RUN * bench.run_s, Variant("full speed", setup)
        samples = bench.steps_for("capacity", [pilot], time_s, _MOST_STEPS) * setup.batch_size

    def make(number: int, run: _Run) -> Outcome:
        """Each has a seed of its own, and so other samples and crops."""
        steps = int(samples * (1 if by_epoch else run.share)) // run.setup.batch_size
        steps = steps if by_epoch else max(steps, _LEAST_STEPS)
        request = bench.request(Variant(run.label, run.setup), max(steps // 3, 1), steps)
        name, request = f"runs/capacity/{number}", replace(request, seed=bench.seed + number)
        outcome = bench.lab.run(name, f"capacity, {run.label}", request, bench.limit_s)
        return required(bench.lab, name, outcome)

    fitted = [make(number, _Run("to measure the cost", setup)) for number in range(_FITTED)]
    adopt(bench.lab, fitted[0])
    cost = projection.fit([_usage(run) for run in fitted])
    checks: list[Check] = []
    for number, run in enumerate(_held_out(cost, setup), _FITTED):
        usage = _usage(make(number, run))
        checks += projection.check(cost, run.label, usage, run.setup.pace or None)
    basis = f"the loader alone, with {stock.form} at {stock.place}"
    return projection.project(cost, basis, target, checks)
