"""A capacity plan in words, for the terminal and the report alike."""

from collections.abc import Callable, Iterator

from feedline.report.rows import Rows
from feedline.study.capacity.records import Capacity, Check, Needs, Range
from feedline.units import bandwidth, count, duration, number, size, throughput

Show = Callable[[float], str]

TITLE = "Capacity plan (a projection)"
NEEDS_COLUMNS = ("Projected", "Each node", "All nodes, and the store")
CHECK_COLUMNS = ("Run that was held out", "Figure", "Projected", "Measured", "Error")


_QUANTITIES: dict[str, tuple[str, Show]] = {
    "samples_per_s": ("Samples/s", number),
    "busy_cores": ("Busy cores", number),
    "memory_bytes": ("Memory", size),
    "read_bytes_per_s": ("Read bandwidth", bandwidth),
    "requests_per_s": ("Requests/s", number),
}


def _ranged(found: Range | None, show: Show, unknown: str = "not measured") -> str:
    if found is None:
        return unknown
    value, low, high = map(show, (found.value, found.low, found.high))
    return value if low == high else f"{value} ({low} to {high})"


def goal(capacity: Capacity) -> str:
    gpus, nodes = count(capacity.target.gpus, "GPU"), count(capacity.nodes, "node")
    return f"{throughput(capacity.job.samples_per_s)} on {gpus} in {nodes}"


def _cells(needs: Needs) -> Iterator[tuple[str, str]]:
    yield "Samples/s", number(needs.samples_per_s)
    yield "Cores to provide", f"{needs.cores:,}"
    for quantity, (label, show) in list(_QUANTITIES.items())[1:]:
        yield label, _ranged(getattr(needs, quantity), show)
    usual, most = needs.in_flight, needs.in_flight_at_p99
    known = usual is not None and most is not None
    text = f"{number(usual or 0)}, or {number(most or 0)} at the p99 latency"
    yield "Requests in flight", text if known else "not measured"


def needs(capacity: Capacity) -> list[tuple[str, str, str]]:
    pairs = zip(_cells(capacity.node), _cells(capacity.job), strict=True)
    return [(label, node, job) for (label, node), (_, job) in pairs]


def makers(capacity: Capacity) -> str:
    return f"The threads or workers that make a rank's batches should number {capacity.makers:,}."


def cost(capacity: Capacity) -> Rows:
    own = capacity.cost
    yield "Measured on", f"{capacity.basis}, in {count(own.runs, 'run')}"
    yield "CPU a sample", _ranged(own.cpu_s, duration)
    yield "Bytes a sample", _ranged(own.read_bytes, size, "No read was seen.")
    yield "Requests a sample", _ranged(own.requests, number, "They could not be counted.")
    if latency := own.latency_s:
        yield "A request takes", f"{duration(latency.p50)}, and {duration(latency.p99)} at the p99"
    yield "A rank's memory", _ranged(own.memory_bytes, size, "The run was too short to read it.")


def _check(check: Check) -> tuple[str, ...]:
    label, show = _QUANTITIES.get(check.quantity, (check.quantity, number))
    return check.run, label, show(check.predicted), show(check.measured), f"{check.error:+.1%}"


def checks(capacity: Capacity) -> list[tuple[str, ...]]:
    return [_check(each) for each in capacity.checks]
