"""A catalogue and a sidecar of format 1. They must always open."""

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


def test_they_lead_to_the_samples(tmp_path):
    shard = write(tmp_path / "a.tar", tar_bytes([("x.txt", b"one"), ("y.txt", b"two" * 200)]))
    write(tmp_path / "feedline-shards.json", CATALOGUE)
    write(tmp_path / "a.tar.fli", SIDECAR)
    source = fl.webdataset(shard, index="sidecar")
    assert rows(source, "__key__", "txt") == [(b"x", b"one"), (b"y", b"two" * 200)]
    assert source.identity == fl.webdataset(shard).identity
