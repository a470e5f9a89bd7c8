"""Measures the cost of a sample, and holds its projection against runs of other kinds."""

import dataclasses
from collections.abc import Iterator

from feedline.study.capacity import projection
from feedline.study.capacity.records import Capacity, Check, Cost, Target
from feedline.study.capacity.usage import Usage, usage_of
from feedline.study.comparison.measure import Bench
from feedline.study.comparison.questions import Variant
from feedline.study.comparison.readings import Readings
from feedline.study.comparison.setup import Setup
from feedline.study.experiments.baseline import adopt, required
from feedline.study.experiments.outcome import Outcome

_FITTED = 3
# With those that are held out.
RUNS = _FITTED + 3
_TIMES_A_RUN, _LEAST_STEPS, _MOST_STEPS = 2, 8, 20_000


def _usage(run: Outcome) -> Usage:
    """A run's own readings are exact where the profiler samples, and know of requests."""
    own = Readings.of_run(run.folder)
    usage = dataclasses.replace(usage_of(run.summary), cpu_s=own.cpu_s / own.samples)
    if not own.requests:
        return usage
    return dataclasses.replace(
        usage,
        read_bytes=own.network_bytes / own.samples,
        requests=own.requests / own.samples,
        latency_s=own.latency_s,
    )


def _run(bench: Bench, number: int, label: str, setup: Setup, steps: int) -> Outcome:
    """Each has a seed of its own, and so other samples and crops."""
    name, steps = f"runs/capacity/{number}", max(steps, _LEAST_STEPS)
    request = bench.request(Variant(label, setup), steps // 3, steps)
    request = dataclasses.replace(request, seed=bench.seed + number)
    return required(bench.lab, name, bench.lab.run(name, label, request, bench.limit_s))


def _held_out(cost: Cost, setup: Setup, steps: int) -> Iterator[tuple[str, Setup, int]]:
    """The paced ones get the threads that the plan would give them."""

    def paced(share: float, batch_size: int) -> tuple[Setup, int]:
        rate = float(f"{share * cost.samples_per_s:.3g}")
        threads = projection.makers_for(cost, rate)
        own = dataclasses.replace(setup, pace=rate, threads=threads, batch_size=batch_size)
        return own, round(share * steps * setup.batch_size / batch_size)

    yield "half the rate", *paced(0.5, setup.batch_size)
    yield "a quarter of the rate, smaller batches", *paced(0.25, max(setup.batch_size // 2, 1))
    threads = max(cost.makers // 2, 1) if cost.makers > 1 else 2
    label = f"{threads} thread{'s' * (threads > 1)}, at full speed"
    yield label, dataclasses.replace(setup, threads=threads), steps // min(cost.makers, 2)


def plan(bench: Bench, setup: Setup, basis: str, target: Target) -> Capacity:
    """The first run becomes the study's own profile."""
    flat_out = Variant("full speed", setup)
    steps = bench.steps_for("capacity", [flat_out], _TIMES_A_RUN * bench.run_s, _MOST_STEPS)
    fitted = [_run(bench, n, "capacity, to measure the cost", setup, steps) for n in range(_FITTED)]
    adopt(bench.lab, fitted[0])
    cost = projection.fit([_usage(run) for run in fitted])
    checks: list[Check] = []
    for number, (label, own, own_steps) in enumerate(_held_out(cost, setup, steps), _FITTED):
        run = _run(bench, number, f"capacity, held out: {label}", own, own_steps)
        checks += projection.check(cost, label, _usage(run), own.pace or None)
    return projection.project(cost, basis, target, checks)
