"""Logs of a feedline.Loader's threads, spelled out, so that each figure is known exactly."""

import struct

import pytest

from feedline.study.run_folder import Git, RunFolder, RunRecord
from feedline.study.summary import build

RANK, ITERATE, WAIT, STEP, READ, DECODE, DELIVER = 1, 2, 4, 5, 8, 9, 24
CREW, PIECE, READY = 34, 35, 36
TRAINER, MAKER, READERS = 77, 78, 8


def event(kind, start_ms, end_ms, thread=TRAINER, name=1, value=0):
    return end_ms, struct.pack(
        "<qqQIHxB", start_ms * 10**6, end_ms * 10**6, value, thread, name, kind
    )


def summarise(folder, read_ms, decode_ms, wait_ms):
    """A batch of one sample is ready every 100 ms, and is read just before it is decoded."""
    events = [event(RANK, 0, 0), event(CREW, 0, 0, value=READERS | 1 << 32), event(ITERATE, 0, 0)]
    for batch in range(20):
        ready, reader = 1000 + 100 * batch, 100 + batch % READERS
        read = ready - decode_ms
        events += [
            event(READ, read - read_ms, read, reader, name=0, value=1000),
            event(PIECE, read - read_ms, read, reader, value=batch << 2),
            event(DECODE, read, ready, MAKER, name=0),
            event(PIECE, read, ready, MAKER, value=1 | batch << 2),
            event(READY, ready, ready, MAKER, value=batch),
            event(DELIVER, ready, ready, value=batch),
            event(WAIT, ready - wait_ms, ready, value=1),
            event(STEP, ready + 1, ready + 1),
        ]
    header = struct.pack("<8sIIqqQ24x64x64s", b"FEEDLOG\n", 1, TRAINER, 0, 0, 0, b"Folder")
    body = b"".join(packed for _, packed in sorted(events, key=lambda each: each[0]))
    (folder / "raw").mkdir()
    record = RunRecord(
        ["python"], {"accelerate": "off"}, 1, 8, None, False, Git(None, None), "0.1.0", "node", 2, 0
    )
    RunFolder(folder).write_record(record)
    (folder / "raw" / "77-0.events").write_bytes(header.ljust(16384, b"\0") + body)
    return build(RunFolder(folder))


def test_slow_reads_are_no_cause_while_there_is_work_in_hand(tmp_path):
    summary = summarise(tmp_path, read_ms=600, decode_ms=100, wait_ms=90)
    assert [finding.cause for finding in summary.findings] == ["decode"]
    assert summary.metrics.threads.starved_fraction == 0
    assert summary.metrics.threads.read.idle_fraction == pytest.approx(0.25)
    assert summary.metrics.pipeline_samples_per_s == pytest.approx(10)


def test_reads_that_starve_the_others_are_the_cause(tmp_path):
    summary = summarise(tmp_path, read_ms=800, decode_ms=20, wait_ms=90)
    shares = {finding.cause: finding.share for finding in summary.findings}
    assert shares == pytest.approx({"storage": 0.8, "decode": 0.2})
    assert summary.metrics.pipeline_samples_per_s == pytest.approx(10)
    assert summary.metrics.storage.bytes_per_s == pytest.approx(10_000)


def test_threads_that_idle_while_the_trainer_waits_lower_the_estimate(tmp_path):
    summary = summarise(tmp_path, read_ms=10, decode_ms=20, wait_ms=80)
    assert summary.metrics.pipeline_samples_per_s == pytest.approx(12.5)


def test_a_trainer_that_hardly_waits_is_compute_bound(tmp_path):
    summary = summarise(tmp_path, read_ms=40, decode_ms=20, wait_ms=1)
    assert [finding.cause for finding in summary.findings] == ["compute_bound"]
    assert summary.metrics.pipeline_samples_per_s == pytest.approx(50)
