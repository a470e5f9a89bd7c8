"""What the commands that read a data set leave and print."""

import os
import shutil

import pytest

from tars import write_tar


@pytest.fixture
def shard(tmp_path):
    """With the time that the stored record knows it by."""
    members = {}
    for key in "abc":
        members |= {f"{key}.ppm": b"P6 2 1 255\nrgbrgb", f"{key}.txt": b"two red dots"}
    path = write_tar(tmp_path / "data.tar", members | {"d.ppm": b"no image"})
    os.utime(path, ns=(0, 0))
    return path


def test_a_pack_knows_its_stored_record(shard, tmp_path, format_1, printed):
    words = shard, tmp_path / "out", "--shards", 2, "--skip-broken"
    assert printed("pack", *words)["resumed"] == 0
    shutil.copy(format_1 / "feedline-pack.json", tmp_path / "out")
    again = printed("pack", *words)
    assert (again["resumed"], again["shard_samples"], len(again["skipped"])) == (3, [2, 1], 1)


def test_scan_and_index_keep_their_keys(shard, printed):
    assert printed("scan", shard)["images"]["count"] == 3
    assert printed("index", shard)["samples"] == 4
