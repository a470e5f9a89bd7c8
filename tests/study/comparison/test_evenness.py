"""Balance and shuffle quality, on orders whose answers are known."""

import numpy as np
import pytest
import webdataset as wds

from feedline.study.comparison import evenness


@pytest.mark.parametrize("ranks", [1, 3, 4, 16])
def test_whole_shards_are_dealt_as_webdataset_deals_them(ranks, monkeypatch):
    counts = [50, 70, 10, 90, 30, 30, 80, 20, 60, 40]
    monkeypatch.setenv("WORLD_SIZE", str(ranks))
    theirs = []
    for rank in range(ranks):
        monkeypatch.setenv("RANK", str(rank))
        theirs.append(sum(wds.split_by_node(iter(counts))))
    assert evenness.dealt(counts, ranks) == theirs


def test_what_uneven_ranks_drop_or_idle():
    found = evenness.balance("", "", 3, [200, 100], [7, 9])
    assert (found.samples, found.size_bytes) == ([100, 200], [7, 9])
    assert (found.dropped_share, found.idle_share) == pytest.approx((1 / 3, 1 / 4))
    assert evenness.balance("", "", 1, [5, 0], None).dropped_share == 1


def test_no_shuffle_and_a_uniform_one_are_far_apart():
    samples, batch = 20_000, 100
    labels, stored = np.arange(samples) // 200, np.arange(samples)
    none = evenness.shuffle("", stored, stored, labels, batch)
    assert (none.classes_in_batch, none.mates_again_share) == (1, 1)
    assert none.neighbours_share == pytest.approx(0.99, abs=0.001)
    draws = np.random.default_rng(0)
    full = evenness.shuffle("", *(draws.permutation(samples) for _ in "12"), labels, batch)
    assert full.classes_in_batch == pytest.approx(100 * (1 - 0.99**batch), rel=0.02)
    shares = [full.neighbours_share, full.mates_again_share]
    assert shares == pytest.approx([batch / samples] * 2, rel=0.3)
