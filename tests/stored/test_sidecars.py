"""A catalogue and a sidecar of format 1. They must always open."""

import pytest

import feedline as fl
from cells import rows, tar_bytes, write

CATALOGUE = """{"format": 1, "shards": [
{"name": "a.tar", "size_bytes": 10240, "samples": 2,
 "digest": "fa0550e4027d029e", "columns": ["txt"], "has_sidecar": true}
]}
"""
SIDECAR = bytes.fromhex(
    "464545444c4944580100000000000000c008fb0a60efddbc"
    "00000000000000000200000011cdb280000400000000000003000000e5a9c0d7"
)


def shard_with(sidecar, folder):
    write(folder / "feedline-shards.json", CATALOGUE)
    write(folder / "a.tar.fli", sidecar)
    return write(folder / "a.tar", tar_bytes([("x.txt", b"one"), ("y.txt", b"two" * 200)]))


def test_they_lead_to_the_samples(tmp_path):
    shard = shard_with(SIDECAR, tmp_path)
    source = fl.webdataset(shard, index="sidecar")
    assert rows(source, "__key__", "txt") == [(b"x", b"one"), (b"y", b"two" * 200)]
    assert source.identity == fl.webdataset(shard).identity


def test_a_sidecar_of_a_later_format_asks_for_an_upgrade(tmp_path):
    shard = shard_with(SIDECAR[:8] + b"\x02" + SIDECAR[9:], tmp_path)
    with pytest.raises(fl.StorageError, match=r"a\.tar\.fli: It has format 2\. Upgrade"):
        list(fl.Loader(fl.webdataset(shard, index="sidecar"), {"text": fl.Text("txt")}, 2))
