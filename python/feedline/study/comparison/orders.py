"""Reads the loader's real orders for each layout, on each of the user's ranks."""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import feedline as fl
from feedline.loader.sources.source import Source
from feedline.storage.storage import Storage
from feedline.study.comparison import evenness
from feedline.study.comparison.draw import Drawn
from feedline.study.comparison.feed import SPLITS
from feedline.study.comparison.layouts import Layout
from feedline.study.comparison.records import Balance, Orders, TrialSet
from feedline.units import size

_MOST_RANKS, _LEAST_BATCHES = 64, 4
_TRIAL_SET = "trial set"


def _position(key: str) -> int:
    """A key is a row's number, or the name of the loose file that was packed."""
    return int(key.partition(".")[0])


def _epochs(source: Source, ranks: int, batch_size: int, seed: int) -> list[list[list[list[int]]]]:
    """By epoch, rank and batch: stored positions, without padding."""
    fields: dict[str, Any] = {"key": fl.Text("__key__"), "padding": fl.Value("__padding__")}
    epochs: list[list[list[list[int]]]] = [[], []]
    for rank in range(ranks):
        loader = fl.Loader(source, fields, batch_size, True, seed, False, 1, rank, ranks)
        for epoch in epochs:
            pairs = (zip(batch["key"], batch["padding"].tolist(), strict=True) for batch in loader)
            epoch.append([[_position(k) for k, pad in each if not pad] for each in pairs])
        loader.close()
    return epochs


def _joined(by_rank: Sequence[Sequence[Sequence[int]]]) -> evenness.Order:
    steps = itertools.zip_longest(*by_rank, fillvalue=())
    return np.array([n for step in steps for batch in step for n in batch], np.int64)


def _whole_shards(
    layout: Layout, storage: Storage, trial_set: TrialSet, ranks: int
) -> Iterator[Balance]:
    name = f"whole shards of {size(layout.shard_bytes)}"
    counts = [len(fl.webdataset([path], storage=storage)) for path in layout.feed.names]
    sizes = [os.path.getsize(path) for path in layout.feed.names]
    shares = evenness.dealt(counts, ranks), evenness.dealt(sizes, ranks)
    yield evenness.balance(name, _TRIAL_SET, len(counts), *shares)
    shards = max(round(len(counts) * trial_set.data_samples / trial_set.samples), 1)
    if trial_set.data_samples > trial_set.samples:
        counts = evenness.even_shards(trial_set.data_samples, shards)
        yield evenness.balance(name, "DATA", shards, evenness.dealt(counts, ranks), None)


def describe(
    layouts: Sequence[Layout],
    stored: Sequence[Drawn],
    storage: Storage,
    trial_set: TrialSet,
    own_shards: Sequence[int],
    asked_ranks: int,
    batch_size: int,
    seed: int,
) -> Orders:
    """The loose layout comes first. `own_shards` has the samples in each of DATA's shards."""
    samples = trial_set.samples
    ranks = min(asked_ranks, _MOST_RANKS, samples // _LEAST_BATCHES)
    batch_size = min(batch_size, samples // (_LEAST_BATCHES * ranks))
    labels = np.array([each.label for each in stored])
    draws = np.random.default_rng(seed)
    uniform = draws.permutation(samples), draws.permutation(samples), labels
    balance, shuffle = [], [evenness.shuffle("a uniform shuffle", *uniform, batch_size * ranks)]
    for layout in layouts:
        for split in SPLITS if layout.shard_bytes else SPLITS[:1]:
            name = (
                f"{size(layout.shard_bytes)}, by {split}" if layout.shard_bytes else "loose files"
            )
            epochs = _epochs(layout.feed.open(storage, split), ranks, batch_size, seed)
            first, second = map(_joined, epochs)
            shuffle.append(evenness.shuffle(name, first, second, labels, batch_size * ranks))
            sizes = [[stored[n].size_bytes for batch in rank for n in batch] for rank in epochs[0]]
            shards = len(layout.feed.names) if layout.shard_bytes else 0
            shares = [len(each) for each in sizes], [sum(each) for each in sizes]
            balance.append(evenness.balance(name, _TRIAL_SET, shards, *shares))
    for layout in layouts[1:]:
        balance += _whole_shards(layout, storage, trial_set, asked_ranks)
    if own_shards:
        shares_of_own = evenness.dealt(own_shards, asked_ranks)
        name = "whole shards, as they are"
        balance.append(evenness.balance(name, "DATA", len(own_shards), shares_of_own, None))
    return Orders(ranks, batch_size, balance, shuffle)
