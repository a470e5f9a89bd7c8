"""What a capacity plan leaves in the summary."""

from dataclasses import dataclass, field

from feedline.study.distribution import Distribution


@dataclass(frozen=True)
class Range:
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Range":
        return Range(self.value * factor, self.low * factor, self.high * factor)

    def plus(self, amount: float) -> "Range":
        return Range(self.value + amount, self.low + amount, self.high + amount)

    def widened(self, share: float) -> "Range":
        """To reach at least this share of the value to either side."""
        low, high = self.value / (1 + share), self.value * (1 + share)
        return Range(self.value, min(self.low, low), max(self.high, high))


@dataclass(frozen=True)
class Cost:
    """Measured. A range is a 95% interval over runs, and None is what no run could tell."""

    runs: int
    # Of one rank: its rate, and the threads or worker processes that made its batches.
    samples_per_s: float
    makers: int
    # These three are for one sample.
    cpu_s: Range
    read_bytes: Range | None
    requests: Range | None
    latency_s: Distribution | None
    # What a training process uses beside loading, whatever the rate. 0 where no model ran.
    trainer_cores: float
    # Of one rank with its workers, and what each further maker adds.
    memory_bytes: Range | None
    maker_bytes: float


@dataclass(frozen=True)
class Target:
    gpus: int
    gpus_per_node: int
    # Over all GPUs. None stands for the measured rate on each.
    samples_per_s: float | None = None


@dataclass(frozen=True)
class Needs:
    samples_per_s: float
    # Kept busy, and so many that they have time to spare.
    busy_cores: Range
    cores: int
    memory_bytes: Range | None
    read_bytes_per_s: Range | None
    requests_per_s: Range | None
    # If each took the median time, and if each took the p99.
    in_flight: float | None
    in_flight_at_p99: float | None


@dataclass(frozen=True)
class Check:
    """One figure of a run that the cost was not fitted to."""

    run: str
    # "samples_per_s", or a field of Needs.
    quantity: str
    predicted: float
    measured: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


@dataclass(frozen=True)
class Capacity:
    target: Target
    # What the cost was measured on.
    basis: str
    cost: Cost
    nodes: int
    # The threads or worker processes that each rank needs.
    makers: int
    # The fullest node. The whole job's reads are what the store has to serve.
    node: Needs
    job: Needs
    assumptions: list[str]
    checks: list[Check] = field(default_factory=list)
    # For whoever reads this in JSON: nothing in `node` and `job` was measured.
    is_projection: bool = True
