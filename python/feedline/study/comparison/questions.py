"""The factors of the four comparisons, with the arms that this machine can and cannot run."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from feedline.loader.placement import PLACEMENTS, why_not
from feedline.storage.storage import Storage
from feedline.study.comparison.places import DATA
from feedline.study.comparison.setup import Setup
from feedline.units import count

_NO_GPU = "it needs a GPU, and these runs are on the CPU device"
# A run of few samples needs smaller batches to have this many steps.
_LEAST_BATCHES = 16


class Length(enum.Enum):
    # Only a whole epoch gives arms of other orders the same samples. And a store's shards are
    # fetched far ahead, so a part of an epoch would be charged for more than it delivers.
    EPOCH = enum.auto()
    # A second reading of a sample would not be cold.
    WITHIN_EPOCH = enum.auto()
    ANY = enum.auto()


@dataclass(frozen=True)
class Variant:
    label: str
    setup: Setup
    page_cache: str | None = None
    not_run: str | None = None
    # False if it shows a cost, and is nothing that a job could choose.
    is_option: bool = True

    @property
    def settings(self) -> dict[str, str]:
        return self.setup.as_settings() | (
            {"page_cache": self.page_cache} if self.page_cache else {}
        )


@dataclass(frozen=True)
class Question:
    topic: str
    name: str
    title: str
    conditions: str
    # The baseline first.
    variants: Sequence[Variant]
    length: Length = Length.ANY
    epoch_samples: int = 0

    @property
    def runnable(self) -> list[Variant]:
        """Empty unless there is something to compare."""
        able = [each for each in self.variants if each.not_run is None]
        return able if len(able) > 1 else []


@dataclass(frozen=True)
class Stock:
    """One form of the samples, at one place."""

    place: str
    # As in "shards of 16 MiB".
    form: str
    # As an arm is called by it.
    label: str
    # The file of its Feed.
    feed: str
    samples: int
    is_remote: bool
    never_cold: str | None = None
    # Why no run can read it.
    unreadable: str | None = None
    # Whether it is in shards or Parquet files, and one run can take a whole epoch of it.
    by_epoch: bool = False

    @property
    def length(self) -> Length:
        return Length.EPOCH if self.by_epoch else Length.WITHIN_EPOCH

    @property
    def coldest(self) -> str:
        """A store's own caches are out of reach, and the page cache holds nothing of it."""
        return "warm" if self.is_remote or self.never_cold else "cold"

    @property
    def reading(self) -> str:
        state = "with no cache" if self.is_remote else f"with a {self.coldest} page cache"
        return f"at {self.place}, {state}"

    def setup(self, base: Setup) -> Setup:
        batch_size = max(min(base.batch_size, self.samples // _LEAST_BATCHES), 1)
        return replace(base, feed=self.feed, batch_size=batch_size)


def sharding(base: Setup, loose: Stock, shards: Sequence[Stock]) -> Iterator[Question]:
    def question(name: str, title: str, what: str, *arms: tuple[str, Stock, str]) -> Question:
        variants = [
            Variant(label, replace(base, feed=stock.feed, split=split), stock.coldest)
            for label, stock, split in arms
        ]
        conditions = f"One epoch of {what} {loose.reading}."
        return Question("sharding", name, title, conditions, variants, Length.EPOCH, loose.samples)

    usual = shards[0]
    yield question(
        *("layout", "Loose files or shards", f"the trial set, loose or in {usual.form},"),
        *(("loose", loose, "sample"), ("shards", usual, "sample")),
    )
    yield question(
        *("shard_size", "The size of a shard", "the trial shards, split by sample,"),
        *((each.label, each, "sample") for each in shards),
    )
    yield question(
        *("split", "Splitting by sample or by shard", usual.form),
        *((split, usual, split) for split in ("sample", "shard")),
    )


def _on_storage(name: str, title: str, conditions: str, stock: Stock, *arms: Variant) -> Question:
    few = f"{count(stock.samples, 'sample')} cannot be timed" if stock.samples < 3 else None
    arms = tuple(replace(each, not_run=each.not_run or stock.unreadable or few) for each in arms)
    return Question("storage", name, title, conditions, arms, stock.length, stock.samples)


def locations(base: Setup, stocks: Sequence[Stock]) -> Iterator[Question]:
    """Among those that hold the same form."""
    if len(stocks) > 1:
        first = stocks[0]
        name = "location" if first.place == DATA else "shard_location"
        ways = "; ".join(each.reading for each in stocks)
        arms = (Variant(each.place, each.setup(base), each.coldest) for each in stocks)
        yield _on_storage(name, f"Where to keep {first.form}", f"Read {ways}.", first, *arms)


def place(base: Setup, stock: Stock, concurrency: Sequence[int]) -> Iterator[Question]:
    setup, at = stock.setup(base), f"at {stock.place}"

    def question(name: str, title: str, conditions: str, *arms: Variant) -> Question:
        text = f"{stock.form[:1].upper()}{stock.form[1:]}. {conditions}".rstrip()
        return _on_storage(f"{name}@{stock.place}", f"{title} {at}", text, stock, *arms)

    out_of_reach = "a store's own caches cannot be emptied from here" if stock.is_remote else None
    yield question(
        *("page_cache", "Warm and cold", "Cold files are put out of this machine's memory first."),
        Variant("warm", setup, "warm", is_option=False),
        Variant("cold", setup, "cold", out_of_reach or stock.never_cold, is_option=False),
    )
    local = None if stock.is_remote else "the cache serves only URLs"
    yield question(
        "cache",
        "The cache",
        "A cold cache starts empty and is filled. A warm one holds all that is read.",
        Variant("off", setup),
        Variant("cold", replace(setup, cache="cold"), None, local, is_option=False),
        Variant("warm", replace(setup, cache=f"cache-{stock.place}"), None, local),
    )
    local = None if stock.is_remote else "it limits requests, and files are read by threads"
    yield question(
        *(
            "concurrency",
            "Requests in flight",
            f"The default is {Storage(cache=False).concurrency}.",
        ),
        Variant("default", setup),
        *(Variant(str(n), replace(setup, concurrency=n), None, local) for n in concurrency),
    )


def transfer(base: Setup, model: str) -> Iterator[Question]:
    no_gpu = _NO_GPU if base.device == "cpu" else None
    blocking, beside = replace(base, overlap=False), replace(base, model=model)
    yield Question(
        *("transfer", "memory", "Pageable or pinned memory"),
        "The loader alone, with blocking copies of float32.",
        [
            Variant("pageable", replace(blocking, pinned=False)),
            Variant("pinned", blocking, None, no_gpu),
        ],
    )
    yield Question(
        *("transfer", "copy", "Blocking or overlapped copies"),
        f"Beside the model {model}, with float32 from pinned memory.",
        [
            Variant("blocking", replace(beside, overlap=False)),
            Variant("overlapped", beside, None, no_gpu),
        ],
    )
    yield Question(
        *("transfer", "dtype", "float32 or uint8"),
        "The loader alone. uint8 is normalised on the device, so both deliver float32.",
        [
            Variant("float32", base),
            Variant(
                "uint8", replace(base, placement="normalize"), None, _why_not("normalize", base)
            ),
        ],
    )


def _why_not(placement: str, base: Setup) -> str | None:
    reason = why_not(placement, base.device)
    return reason and reason.rstrip(".")


def placement(base: Setup, model: str) -> Iterator[Question]:
    for name, title, conditions, setup in (
        ("placement", "Placement, alone", "The loader alone.", base),
        (
            *("placement_with_model", "Placement, beside a model"),
            f"The model {model} trains on each batch, on the same device.",
            replace(base, model=model),
        ),
    ):
        variants = [
            Variant(each, replace(setup, placement=each), None, _why_not(each, base))
            for each in PLACEMENTS
        ]
        yield Question("placement", name, title, conditions, variants)
