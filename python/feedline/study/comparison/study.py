"""Prepares the trial set and the places, asks each question, and cleans up."""

import contextlib
import ctypes
import itertools
import math
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import feedline as fl
from feedline.errors import Error, StorageError
from feedline.machine.cores import default_threads
from feedline.redact import redact_text
from feedline.scan.data import Data
from feedline.scan.samples import Samples
from feedline.study.capacity.records import Capacity
from feedline.study.comparison import cost, layouts, measure, orders, places, questions, recipe
from feedline.study.comparison.admission import device_of
from feedline.study.comparison.draw import Draw
from feedline.study.comparison.feed import Feed
from feedline.study.comparison.layouts import Layout
from feedline.study.comparison.model import SMALL
from feedline.study.comparison.options import Options
from feedline.study.comparison.original import CONTAINERS, original, shard_samples
from feedline.study.comparison.places import SCRATCH, Place, Shelf
from feedline.study.comparison.questions import Length, Question, Stock
from feedline.study.comparison.records import TOPICS_OF_GPUS, Comparison, Factor, Location, TrialSet
from feedline.study.comparison.setup import Setup
from feedline.study.experiments.lab import Lab
from feedline.study.experiments.records import Experiment
from feedline.units import count, size

_BATCH_SIZES = {"image": 32, "video": 4}
# Shards of up to 2,048 samples in all are shuffled uniformly, which no large data set is.
_LEAST_SAMPLES = {"image": 2112, "video": 32}
_LEAST_BATCHES = 8
_BYTES_A_CORE, _MOST_BYTES = 256 << 20, 4 << 30
# Before the questions are known, an epoch is sized for about so many runs.
_USUAL_RUNS = 200
# Of the budget: drawing, packing and uploading. And what starting and reading a run takes.
_PREPARING_SHARE, _RUN_OVERHEAD_S = 0.15, 0.4
_LEAST_SHARE_OF_A_RUN = 0.5
# As a multiple of the trial set.
_LONGEST_EPOCH = 8
_ON_THE_CPU = "This ran on the CPU device, and says nothing about a GPU."

Tell = Callable[[str], object]


@dataclass(frozen=True)
class Result:
    comparison: Comparison
    capacity: Capacity
    experiments: list[Experiment]


def _samples_per_s(draw: Draw, options: Options, batch_size: int) -> float:
    """Roughly, from the few samples that have been drawn. It only sizes the trial set."""
    fields = {"pixels": recipe.field(draw.media, "file", options.image_size)}
    loader = fl.Loader(fl.folder(draw.folder), fields, batch_size, rank=0, world_size=1)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    next(batches)
    start_s = time.process_time()
    samples = sum(len(batch["pixels"]) for batch in itertools.islice(batches, 4))
    cpu_s = time.process_time() - start_s
    loader.close()
    return samples * loader.threads / max(cpu_s, 1e-3)


def _write_out(folder: Path) -> None:
    """Otherwise the kernel would write the trial files during some run."""
    descriptor = os.open(folder, os.O_RDONLY)
    ctypes.CDLL(None).syncfs(descriptor)
    os.close(descriptor)


class _Study:
    def __init__(
        self, lab: Lab, data: Data, samples: Samples, options: Options, scratch: Path, tell: Tell
    ) -> None:
        self._lab, self._options, self._scratch, self._tell = lab, options, scratch, tell
        self._storage = fl.Storage(cache=False)
        self._feeds = itertools.count()
        self._samples = samples
        self._draw = Draw(samples, scratch / "loose", options.seed)
        self._batch_size = options.batch_size or _BATCH_SIZES[self._draw.media]
        self._trial_set = self._draw_trial_set(data)
        self._original = original(
            data, samples, self._draw, len(self._stored), scratch, self._storage
        )
        self._places = places.find(options.locations, self._original, self._storage)
        self._layouts = self._lay_out()
        self._device = device_of(options.device)
        self._model = options.model or (SMALL if self._device == "cpu" else "resnet50")

    def _draw_trial_set(self, data: Data) -> TrialSet:
        options, draw, journal = self._options, self._draw, self._lab.journal
        most_bytes = options.sample_bytes or min(_BYTES_A_CORE * default_threads(), _MOST_BYTES)
        least = _LEAST_BATCHES * self._batch_size
        if not (wanted := options.samples or journal.recall("samples")):
            draw.extend(2 * self._batch_size, most_bytes)
            rate = _samples_per_s(draw, options, self._batch_size) if draw.drawn else 0
            for_a_run = math.ceil(rate * options.budget_s / _USUAL_RUNS)
            wanted = journal.settle("samples", max(for_a_run, _LEAST_SAMPLES[draw.media], least))
        self._stored = draw.fill(wanted, most_bytes, self._batch_size)
        samples, total_bytes = len(self._stored), sum(each.size_bytes for each in self._stored)
        if samples < least:
            raise Error(
                f"The trial set needs {_LEAST_BATCHES} batches of {self._batch_size}, and has "
                f"{count(samples, 'sample')}. Raise --samples or --sample-bytes (now "
                f"{size(most_bytes)}), or lower --batch-size."
            )
        self._tell(
            f"The trial set has {count(samples, draw.media)} and {size(total_bytes)}, made of "
            f"{len(draw.drawn):,} of DATA's {self._samples.count:,}."
        )
        names = [redact_text(name) for name in data.names]
        counts = self._samples.count, len(draw.drawn), samples, total_bytes, draw.left_out
        return TrialSet(names, draw.media, *counts)

    def _lay_out(self) -> list[Layout]:
        """The loose files, and then the shards that serve wherever their size is not the factor."""
        options, samples = self._options, self._trial_set.samples
        sizes = layouts.shard_sizes(options.shard_bytes, self._trial_set.total_bytes, samples)
        sizes = sizes if "sharding" in options.topics else sizes[:1]
        packed = (layouts.packed(self._draw, samples, each) for each in sizes)
        return [layouts.loose(self._draw, samples), *packed]

    def _stock(self, place: str, form: str, label: str, feed: Feed, file: str) -> Stock:
        """`file` is any one that the feed reads."""
        saved = feed.save(self._scratch / f"feed-{next(self._feeds)}.json")
        never_cold = None if feed.is_remote else places.why_never_cold(file)
        is_short = feed.samples <= _LONGEST_EPOCH * self._trial_set.samples
        by_epoch = feed.kind in CONTAINERS and is_short
        return Stock(
            place, form, label, saved, feed.samples, feed.is_remote, never_cold, None, by_epoch
        )

    def _of_layout(self, layout: Layout, shelf: Shelf | None) -> Stock:
        address = shelf.put(layout.folder) if shelf else str(layout.folder)
        feed, place = layout.at(address), shelf.place.name if shelf else SCRATCH
        if layout.shard_bytes:
            form, file = f"trial shards of {size(layout.shard_bytes)}", feed.names[0]
        else:
            form, file = "loose files", f"{address}/{self._stored[0].path.name}"
        return self._stock(place, form, layout.label, feed, file)

    def _of_original(self, place: Place) -> Stock:
        feed, file = self._original.at(place.address), self._original.first_at(place.address)
        stock = self._stock(place.name, "DATA's own files", place.name, feed, file)
        return replace(stock, unreadable=places.why_unreadable(file, self._storage))

    def _questions(
        self, base: Setup, shelves: Sequence[Shelf], shards: Sequence[Stock], own: Sequence[Stock]
    ) -> Iterator[Question]:
        topics, (loose, _, *other_sizes) = self._options.topics, self._layouts
        if "sharding" in topics:
            shelf, usual = (shelves[0], shards[1]) if shelves else (None, shards[0])
            sizes = [usual, *(self._of_layout(each, shelf) for each in other_sizes)]
            yield from questions.sharding(base, self._of_layout(loose, shelf), sizes)
        if "storage" in topics:
            yield from questions.locations(base, own)
            yield from questions.locations(base, shards)
            for stock in (*own, *shards[1:]):
                yield from questions.place(base, stock, self._options.concurrency)
        on_device = replace(base, device=self._device)
        if "transfer" in topics:
            yield from questions.transfer(on_device, self._model)
        if "placement" in topics:
            yield from questions.placement(on_device, self._model)

    def _labelled(self, factor: Factor) -> Factor:
        is_about_gpus = factor.topic in TOPICS_OF_GPUS
        if not is_about_gpus or self._device != "cpu" or factor.choice.outcome == "not_run":
            return factor
        choice = replace(factor.choice, reason=f"{factor.choice.reason} {_ON_THE_CPU}")
        return replace(factor, choice=choice)

    def _bench(self, asked: Sequence[Question]) -> measure.Bench:
        options = self._options

        def runs(with_pilots: bool) -> int:
            own = (measure.runs_in(each, options.repeats, with_pilots) for each in asked)
            return cost.RUNS + with_pilots + sum(own)

        each_s = options.budget_s * (1 - _PREPARING_SHARE) / runs(True) - _RUN_OVERHEAD_S
        self._lab.expect(runs(each_s > 0))
        return measure.Bench(self._lab, options.repeats, options.seed, max(each_s, 0))

    def _with_time_left(
        self, bench: measure.Bench, asked: Sequence[Question], samples_per_s: float
    ) -> measure.Bench:
        """Whole epochs take what they take, and the other runs share the rest of the budget."""
        left_s, others = self._options.budget_s * (1 - _PREPARING_SHARE) - self._lab.spent_s, 0
        for each in asked:
            runs = measure.runs_in(each, bench.repeats, with_pilots=True)
            left_s -= runs * _RUN_OVERHEAD_S
            if each.length is Length.EPOCH:
                left_s -= runs * each.epoch_samples / samples_per_s
            else:
                others += runs
        if not bench.run_s or not others:
            return bench
        return replace(bench, run_s=max(left_s / others, _LEAST_SHARE_OF_A_RUN * bench.run_s))

    def _basis(self, stocks: Sequence[Stock]) -> Stock:
        """A store's requests and latency matter to a plan, and a scratch disk's do not."""
        is_listed = self._original.feed.kind == "manifest"
        usable = (each for each in stocks if not each.unreadable and (each.by_epoch or is_listed))
        return next((each for each in usable if each.is_remote), stocks[0])

    def run(self, command: Sequence[str], stack: contextlib.ExitStack) -> Result:
        lab, options, trial_set = self._lab, self._options, self._trial_set
        token = lab.journal.recall("token") or lab.journal.settle("token", secrets.randbits(48))
        shelves = [
            stack.enter_context(places.shelf(place, f"{token:012x}", self._storage, self._tell))
            for place in self._places
            if place.use == "trial"
        ]
        shards = [self._of_layout(self._layouts[1], shelf) for shelf in (None, *shelves)]
        own = [self._of_original(p) for p in self._places if p.use != "trial"]
        sizes = options.image_size, self._batch_size
        base = Setup(shards[0].feed, trial_set.media, *sizes, str(self._scratch))
        asked = list(self._questions(base, shelves, shards, own))
        described = None
        if "sharding" in options.topics:
            described = orders.describe(
                self._layouts,
                self._stored,
                self._storage,
                trial_set,
                shard_samples(self._samples),
                options.ranks,
                self._batch_size,
                options.seed,
            )
        for folder in (self._scratch, *(Path(s.address) for s in shelves if not s.place.is_remote)):
            _write_out(folder)

        bench = self._bench(asked)
        alone, basis = replace(base, device=self._device), self._basis([*shards, *own])
        capacity = cost.plan(bench, alone, basis, options.target)
        bench = self._with_time_left(bench, asked, capacity.cost.samples_per_s)
        answers = [measure.answer(bench, question) for question in asked]
        trial_places = [Place(SCRATCH, str(self._scratch), "trial")]
        trial_places += (replace(shelf.place, address=shelf.address) for shelf in shelves)
        comparison = Comparison(
            command=list(command),
            trial_set=trial_set,
            device=self._device,
            recipe=recipe.describe(trial_set.media, options.image_size),
            model=self._model,
            batch_size=self._batch_size,
            repeats=options.repeats,
            ranks=options.ranks,
            locations=[
                Location(each.name, redact_text(each.address), each.use)
                for each in (*(p for p in self._places if p.use != "trial"), *trial_places)
            ],
            factors=[self._labelled(factor) for factor, _ in answers],
            orders=described,
        )
        experiments = [each for _, found in answers for each in found]
        return Result(comparison, capacity, experiments)


def compare(
    lab: Lab, data: Data, samples: Samples, options: Options, command: Sequence[str], tell: Tell
) -> Result:
    """`command` is redacted. However it ends, no trial file is left."""
    scratch = lab.folder.absolute() / "scratch"
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        # What a comparison that was killed has left.
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            scratch.mkdir(mode=0o700)
            study = _Study(lab, data, samples, options, scratch, tell)
        except OSError as error:
            raise StorageError(
                f"Cannot write the trial set to {scratch}: {error.strerror}. Give -o a folder "
                "with more room, or lower --sample-bytes."
            ) from None
        return study.run(command, stack)
