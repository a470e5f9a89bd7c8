"""What the findings need to have measured, in real jobs."""

import numpy as np
import pytest
import torch

from commands import job, profile, torchrun
from feedline.hooks.fingerprints import fingerprint
from jobs.shares import BUILDING_S, INHERITED_BYTES, SLOW_S


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stream")
    return profile(folder / "run", "--warmup", 2, command=job("shares", "stream", folder))


def test_a_stream_with_no_keys_is_known_by_its_files(stream):
    summary, done = stream
    sharding = summary["metrics"]["sharding"]
    shared = {"streams": 2, "samples": 72, "repeated": 0, "copies": 24, "in_lockstep": 2}
    assert sharding["workers"] == shared
    assert list(sharding["worker_ends"].values()) == [1, 6, 0, 12]
    assert (sharding["compared_passes"], sharding["repeated_passes"]) == (1, 1)
    causes = [finding["cause"] for finding in summary["findings"]]
    assert causes[:2] == ["duplicate_samples", "uneven_shards"]
    assert "repeated_order" not in causes, "nothing shuffles"
    assert "Fault: duplicate_samples (observed)" in done.stderr
    assert "get_worker_info" in done.stderr


def test_the_start_and_what_workers_inherit(stream):
    metrics = stream[0]["metrics"]
    (rank,) = metrics["ranks"]
    start = rank["start"]
    assert start["building_s"] >= BUILDING_S and start["builder"] == "__init__"
    assert start["iterate_s"] + start["first_wait_s"] >= SLOW_S
    assert start["epochs"] == 1 and start["epoch_stall_s"] >= SLOW_S
    assert metrics["hosts"][0]["worker_cores"] == 1
    for worker in metrics["workers"]:
        assert INHERITED_BYTES < worker["inherited_bytes"] < rank["resources"]["peak_rss_bytes"]


def test_a_workers_first_sample_is_no_part_of_the_slow_tail(stream):
    tail = stream[0]["metrics"]["slow_tail"]
    assert 2 <= tail["samples"] < 4
    assert tail["samples"] * tail["mean_s"] >= 2 * SLOW_S


def test_ranks_with_equal_indices_and_their_own_samples(tmp_path):
    summary, _ = profile(tmp_path, command=torchrun("shares", "ranks"))
    sharding = summary["metrics"]["sharding"]
    assert (sharding["ranks"]["samples"], sharding["ranks"]["copies"]) == (80, 0)
    assert list(sharding["rank_ends"].values()) == [0, 8, 1, 12]
    assert summary["metrics"]["synchronised"]
    causes = [finding["cause"] for finding in summary["findings"]]
    assert causes[:2] == ["repeated_order", "uneven_shards"]


def test_a_fingerprint_follows_the_sample_and_not_its_augmentation():
    def of(sample, file=None):
        return fingerprint(sample, None, file)

    image = torch.arange(3000.0).view(3, 10, 100)
    assert of((image, 1)) == of((image.clone(), 1)) != of((image + 1, 1))
    assert of(image.numpy()) != of(image.numpy() + 1)
    assert of((image, 1), "a.jpg") == of((image + 1, 1), "a.jpg") != of((image, 2), "a.jpg")
    keyed = {"__key__": "1", "__url__": "0.tar", "jpg": image}
    assert of(keyed) == of(keyed | {"jpg": image + 1}) != of(keyed | {"__url__": "1.tar"})


def test_a_sample_that_cannot_be_read_cheaply_has_no_fingerprint():
    for opaque in (object(), torch.zeros(4, device="meta"), np.array([None]), torch.zeros(0)):
        assert fingerprint((opaque, 3), 5, None) is None
