"""A run folder of format 1, spelled out byte by byte. Every later release must read it."""

import json
import struct

import pytest

from commands import feedline, read_summary

RANK, ITERATE, WAIT, STEP, FETCH, DECODE = 1, 2, 4, 5, 7, 9
RECORD = {
    "format": 1,
    "command": ["python", "train.py"],
    "settings": {"accelerate": "off"},
    "warmup": 1,
    "steps": 2,
    "seed": None,
    "data_only": False,
    "git": {"commit": None, "dirty": None},
    "feedline_version": "0.1.0",
    "host": "node",
    "usable_cores": 2,
    "exit_status": 0,
}


def event(kind, start_ms, end_ms, name=0, value=0):
    return struct.pack("<qqQIHxB", start_ms * 10**6, end_ms * 10**6, value, 77, name, kind)


def test_format_1(tmp_path):
    header = struct.pack("<8sIIqqQ24x64x64s", b"FEEDLOG\n", 1, 77, 0, 0, 0, b"Photos")
    events = [event(RANK, 0, 0), event(ITERATE, 0, 0, name=1)]
    for at in (0, 100, 200):
        events += [
            event(DECODE, at + 10, at + 40),
            event(FETCH, at + 5, at + 45, value=10**7),
            event(WAIT, at + 1, at + 51, name=1, value=8),
            event(STEP, at + 100, at + 100),
        ]
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw" / "run.json").write_text(json.dumps(RECORD))
    (tmp_path / "raw" / "77-0.events").write_bytes(header.ljust(16384, b"\0") + b"".join(events))

    feedline("report", tmp_path)
    metrics = read_summary(tmp_path)["metrics"]
    assert metrics["ranks"][0]["loader"] == "Photos"
    assert metrics["video"] is None
    assert metrics["end_to_end_samples_per_s"] == pytest.approx(80)
    assert metrics["pipeline_samples_per_s"] == pytest.approx(200)
    assert metrics["data_wait_fraction"] == pytest.approx(0.5)
    shares = {stage["name"]: stage["share"] for stage in metrics["stages"]}
    assert shares == pytest.approx({"decode": 0.75, "other": 0.25})
