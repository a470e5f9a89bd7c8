"""What `feedline compare` leaves in the summary, beside its experiments."""

from dataclasses import dataclass

from feedline.study.distribution import Distribution

TOPICS = ("sharding", "storage", "transfer", "placement")
TOPICS_OF_GPUS = ("transfer", "placement")
OUTCOMES = ("take", "one_of", "same", "cannot_tell", "shows", "not_run")


@dataclass(frozen=True)
class TrialSet:
    """The part of DATA that the runs read."""

    # Redacted.
    data: list[str]
    # "image" or "video".
    media: str
    data_samples: int
    # Drawn from DATA. Where they are too few to time, each is stored several times.
    distinct_samples: int
    samples: int
    total_bytes: int
    # Broken, or of the other kind of media.
    left_out: int


@dataclass(frozen=True)
class Location:
    # As the experiments call it.
    name: str
    # Redacted.
    address: str
    # "data" is DATA's own place, and "copy" holds the same files: both were only read. "trial"
    # got the trial shards, in a folder that was removed afterwards.
    use: str


@dataclass(frozen=True)
class ArmFigures:
    """Over the timed runs: rates are geometric means, and latencies are medians."""

    label: str
    # Why this machine cannot run it. All the figures are then None.
    not_run: str | None = None
    samples_per_s: float | None = None
    cpu_s_per_sample: float | None = None
    read_bytes_per_s: float | None = None
    # Of a sample's read from a file, or of a request to a server.
    latency_s: Distribution | None = None
    # These two are only for URLs.
    requests_per_sample: float | None = None
    cache_hit_share: float | None = None
    # Only beside a model.
    data_wait_fraction: float | None = None
    # Of the samples, those that a device made as far as the arm's placement says.
    placed_share: float | None = None


@dataclass(frozen=True)
class Choice:
    # "take": one arm beats all others. "one_of": some are beaten, and the rest cannot be told
    # apart. "same", "cannot_tell", "not_run", or "shows" where the arms are no options.
    outcome: str
    # The arms that no other is known to beat, the fastest first.
    best: list[str]
    reason: str


@dataclass(frozen=True)
class Factor:
    topic: str
    # The `factor` of its experiments.
    name: str
    title: str
    # What all its arms have in common.
    conditions: str
    # The baseline first.
    arms: list[ArmFigures]
    choice: Choice
    # In each timed run.
    samples: int = 0


@dataclass(frozen=True)
class Balance:
    """What each rank gets in an epoch, from the least to the most."""

    layout: str
    # "trial set", or "DATA" where the counts are worked out for all of it.
    of: str
    ranks: int
    # 0 for loose files.
    shards: int
    samples: list[int]
    # None where only the counts are known.
    size_bytes: list[int] | None
    # If all ranks stop with the first that runs out, and if they wait for the last.
    dropped_share: float
    idle_share: float


@dataclass(frozen=True)
class Shuffle:
    """Of the global batches of two epochs."""

    layout: str
    # None where the data has one class.
    classes_in_batch: float | None
    # The pairs of stored neighbours that share a batch.
    neighbours_share: float
    # The pairs that follow each other in a batch, and share one in the next epoch too.
    mates_again_share: float


@dataclass(frozen=True)
class Orders:
    """Computed from the loader's own orders, and not timed."""

    # As asked, unless the trial set is too small for that.
    ranks: int
    batch_size: int
    balance: list[Balance]
    shuffle: list[Shuffle]


@dataclass(frozen=True)
class Comparison:
    # Redacted.
    command: list[str]
    trial_set: TrialSet
    device: str
    # What the runs did to each sample, and the model that some ran beside.
    recipe: str
    model: str
    batch_size: int
    repeats: int
    ranks: int
    locations: list[Location]
    factors: list[Factor]
    # None where sharding was not compared.
    orders: Orders | None = None

    @property
    def has_gpu(self) -> bool:
        return self.device != "cpu"
