"""From the cost of a sample to what a rate needs. Nothing here starts a process."""

import math
import statistics
from collections.abc import Iterator, Sequence

from feedline import _core
from feedline.study.capacity.records import Capacity, Check, Cost, Needs, Range, Target
from feedline.study.capacity.usage import Usage
from feedline.study.criteria import Criteria
from feedline.study.distribution import typical
from feedline.units import count, percent, throughput

# Cores that are busier than this cannot catch up after a slow sample.
_UTILISATION = 0.8
_SPREAD_OF_ONE_RUN = Criteria().run_to_run_spread


def _range(values: Sequence[float]) -> Range:
    if len(values) == 1:
        return Range(*[values[0]] * 3).widened(math.expm1(1.96 * _SPREAD_OF_ONE_RUN))
    found = _core.paired_ratio([1.0] * len(values), values)
    return Range(found.centre, found.low, found.high)


def _if_known(values: Sequence[float | None]) -> Range | None:
    return _range(list(filter(None, values))) if all(values) else None


def fit(runs: Sequence[Usage]) -> Cost:
    return Cost(
        runs=len(runs),
        samples_per_s=statistics.geometric_mean(run.samples_per_s for run in runs),
        makers=round(statistics.fmean(run.makers for run in runs)),
        cpu_s=_range([run.cpu_s for run in runs]),
        read_bytes=_if_known([run.read_bytes for run in runs]),
        requests=_if_known([run.requests for run in runs]),
        latency_s=typical([run.latency_s for run in runs]),
        trainer_cores=statistics.fmean(run.trainer_cores for run in runs),
        memory_bytes=_if_known([run.memory_bytes for run in runs]),
        maker_bytes=statistics.fmean(run.maker_bytes for run in runs),
    )


def _to_provide(busy_cores: float) -> int:
    return max(math.ceil(round(busy_cores / _UTILISATION, 6)), 1)


def makers_for(cost: Cost, samples_per_s: float) -> int:
    """The threads or workers of a rank with this rate."""
    return _to_provide(cost.cpu_s.high * samples_per_s)


def _needs(cost: Cost, ranks: int, rate: float, makers: int, checks: Sequence[Check]) -> Needs:
    """`rate` and `makers` are one rank's."""

    def checked(quantity: str, found: Range) -> Range:
        own = (each for each in checks if each.quantity == quantity)
        misses = (max(c.predicted / c.measured, c.measured / c.predicted) - 1 for c in own)
        return found.widened(max(misses, default=0)).times(ranks)

    busy = checked("busy_cores", cost.cpu_s.times(rate).plus(cost.trainer_cores))
    # Fewer makers give nothing back that is sure: two batches wait however few there are.
    more_bytes = max(makers - cost.makers, 0) * cost.maker_bytes
    memory, read, latency = cost.memory_bytes, cost.read_bytes, cost.latency_s
    requests = cost.requests and checked("requests_per_s", cost.requests.times(rate))
    return Needs(
        samples_per_s=rate * ranks,
        busy_cores=busy,
        cores=_to_provide(busy.high),
        memory_bytes=memory and checked("memory_bytes", memory.plus(more_bytes)),
        read_bytes_per_s=read and checked("read_bytes_per_s", read.times(rate)),
        requests_per_s=requests,
        # Little's law.
        in_flight=requests.value * latency.p50 if requests and latency else None,
        in_flight_at_p99=requests.value * latency.p99 if requests and latency else None,
    )


def check(cost: Cost, name: str, run: Usage, asked_per_s: float | None = None) -> list[Check]:
    """Holds the projection against another run. `asked_per_s` is a paced rank's rate."""
    rate = run.samples_per_s
    needs = _needs(cost, 1, asked_per_s or rate, run.makers, ())
    measured = {
        "busy_cores": run.cpu_s * rate + run.trainer_cores,
        "memory_bytes": run.memory_bytes,
        "read_bytes_per_s": run.read_bytes and run.read_bytes * rate,
        "requests_per_s": run.requests and run.requests * rate,
    }
    checks = [Check(name, "samples_per_s", asked_per_s, rate)] if asked_per_s else []
    for quantity, value in measured.items():
        if value and (predicted := getattr(needs, quantity)):
            checks.append(Check(name, quantity, predicted.value, value))
    return checks


def _assumptions(cost: Cost, target: Target, checks: Sequence[Check]) -> Iterator[str]:
    if target.samples_per_s is None:
        yield (
            f"No --rate was given, so each GPU is taken to want what one rank got here: "
            f"{throughput(cost.samples_per_s)}."
        )
    yield (
        "Each GPU has one rank, the nodes' cores are as fast as those measured, and the samples, "
        "transforms and batch size are the same. A hardware thread counts as a core."
    )
    yield (
        "Cost grows in proportion to the rate. Memory bandwidth, lower clocks on a full socket "
        "and a store that slows down under load are left out."
    )
    yield f"The cores to provide are busy {percent(_UTILISATION)} of the time at the range's top."
    if cost.trainer_cores:
        yield f"Beside loading, each rank keeps {cost.trainer_cores:.2f} cores busy, at any rate."
    else:
        yield "The training loop's own cores and memory come on top, since no model was measured."
    yield (
        "Memory is the processes' own, without the page cache and the libraries' code. A larger "
        "data set may need a larger index."
    )
    yield "Every sample is read from the store in every epoch. A cache that hits lowers that."
    if cost.runs == 1:
        spread = percent(_SPREAD_OF_ONE_RUN)
        yield f"There is one run, so the ranges assume that runs vary by {spread}."
    else:
        yield f"The ranges are 95% intervals over {count(cost.runs, 'run')}."
    if checks:
        yield "Each range is widened to cover the largest miss in the runs that were held out."
    else:
        yield "No other run has checked this projection."


def project(cost: Cost, basis: str, target: Target, checks: Sequence[Check] = ()) -> Capacity:
    rate = target.samples_per_s / target.gpus if target.samples_per_s else cost.samples_per_s
    makers = makers_for(cost, rate)
    return Capacity(
        target=target,
        basis=basis,
        cost=cost,
        nodes=math.ceil(target.gpus / target.gpus_per_node),
        makers=makers,
        node=_needs(cost, min(target.gpus, target.gpus_per_node), rate, makers, checks),
        job=_needs(cost, target.gpus, rate, makers, checks),
        assumptions=list(_assumptions(cost, target, checks)),
        checks=list(checks),
    )
