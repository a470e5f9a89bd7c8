"""A study's run folder. Its JSON files are stored, and its binary ones spelled out byte by byte."""

import json
import shutil
import struct

import pytest

from commands import read_summary
from feedline.cli import studies
from feedline.cli.main import main
from feedline.errors import Error
from feedline.study.experiments.baseline import Length
from feedline.study.experiments.journal import Journal
from feedline.study.experiments.lab import Lab
from feedline.study.profile import Request

RANK, ITERATE, WAIT, STEP, FETCH, DECODE, READING = 1, 2, 4, 5, 7, 9, 33
# The least that a run folder holds, beside its events.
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
REQUEST = Request(["python", "train.py"], warmup=1, steps=2, seed=0)


def event(kind, start_ms, end_ms, name=0, value=0, thread=77):
    return struct.pack("<qqQIHxB", start_ms * 10**6, end_ms * 10**6, value, thread, name, kind)


def log(name, events):
    header = struct.pack("<8sIIqqQ24x64x64s", b"FEEDLOG\n", 1, 77, 0, 0, 0, name)
    return header.ljust(16384, b"\0") + b"".join(events)


def tally(counts):
    slots = (struct.pack("<QQ496s", 1 << 63, count, label) for label, count in counts.items())
    return b"".join(slots).ljust(256 * 512, b"\0")


def write_events(raw):
    events = [event(RANK, 0, 0), event(ITERATE, 0, 0, name=1)]
    for at in (0, 100, 200):
        events += [
            event(DECODE, at + 10, at + 40),
            event(FETCH, at + 5, at + 45, value=10**7),
            event(WAIT, at + 1, at + 51, name=1, value=8),
            event(STEP, at + 100, at + 100),
        ]
    (raw / "77-0.events").write_bytes(log(b"Photos", events))


def write_counters(raw):
    readings = [event(READING, at, at, 1, 3 << 30, thread=0) for at in range(0, 400, 100)]
    (raw / "host.samples").write_bytes(log(b"job_pss_bytes", readings))
    (raw / "disk.budget").write_bytes(struct.pack("<QqQQ3q", 1, 0, 1 << 30, 1 << 16, 0, 0, 0))
    (raw / "totals.tally").write_bytes(tally({b"native": 18, b"decode": 6}))
    (raw / "sites.tally").write_bytes(tally({b"decode\ttrain.py:9\tit is a GIF": 6}))


@pytest.fixture
def folder(format_1, tmp_path):
    path = shutil.copytree(format_1 / "study", tmp_path / "study")
    write_events(path / "raw")
    write_counters(path / "raw")
    return path


def test_a_record_and_its_events_give_the_metrics(tmp_path):
    (raw := tmp_path / "raw").mkdir()
    (raw / "run.json").write_text(json.dumps(RECORD))
    write_events(raw)
    assert main(["report", str(tmp_path)]) == 0
    metrics = read_summary(tmp_path)["metrics"]
    assert metrics["ranks"][0]["loader"] == "Photos"
    assert metrics["video"] is None
    assert metrics["end_to_end_samples_per_s"] == pytest.approx(80)
    assert metrics["pipeline_samples_per_s"] == pytest.approx(200)
    assert metrics["data_wait_fraction"] == pytest.approx(0.5)
    shares = {stage["name"]: stage["share"] for stage in metrics["stages"]}
    assert shares == pytest.approx({"decode": 0.75, "other": 0.25})


def test_every_file_is_read(folder, printed):
    summary = printed("report", folder)
    assert summary == read_summary(folder)
    assert summary["warnings"] == []
    manifest = summary["manifest"]
    assert manifest["hosts"][0]["gpus"]["devices"][0]["name"] == "A GPU"
    assert manifest["loaders"][0]["sampler"] == "RandomSampler"
    assert summary["workload"]["sync"] == "DDP over gloo"
    assert summary["metrics"]["host_peak_pss_bytes"] == 3 << 30
    assert summary["acceleration"]["native_fraction"] == 0.75
    assert summary["acceleration"]["fallbacks"][0]["reason"] == "it is a GIF"
    # A reader passes over a key that it does not know, so each is looked for.
    for name in ("experiments.json", "comparison.json"):
        stored = json.loads((folder / "raw" / name).read_text())
        assert holds(summary, stored)
    assert holds(
        manifest["hosts"][0] | {"format": 1}, json.loads((folder / "raw/host.json").read_text())
    )


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_gate_and_capacity_keep_their_keys(folder, format_1, printed):
    capacity = printed("capacity", folder, "--gpus", 16)
    assert capacity["nodes"] == 2
    (folder / "raw" / "experiments.json").unlink()
    (folder / "study.json").unlink()
    ruling = printed("gate", folder, folder, "--criteria", format_1 / "criteria.toml", status=1)
    assert ruling["decision"] == "roll_back"


def test_a_study_goes_on_from_its_journal_and_its_finished_runs(folder, monkeypatch):
    monkeypatch.chdir("/")
    journal = Journal(folder, studies.question("tune", REQUEST, Length()))
    assert (journal.is_resumed, journal.recall("steps")) == (True, 2)
    shutil.copytree(folder / "raw", folder / "runs" / "profile" / "raw")
    assert Lab(journal, print).run("runs/profile", "", REQUEST, None).wall_s == 9.5


def in_format_2(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))


@pytest.mark.parametrize(
    "name", ["run", "host", "inventory", "videos", "experiments", "comparison"]
)
def test_a_file_of_a_later_format_is_refused(folder, capsys, name):
    in_format_2(folder / "raw" / f"{name}.json")
    assert main(["report", str(folder)]) == 2
    assert f"{name}.json has format 2, and this Feedline reads 1" in capsys.readouterr().err


def test_a_journal_of_a_later_format_is_refused(folder):
    in_format_2(folder / "study.json")
    with pytest.raises(Error, match=r"study\.json has format 2.*Upgrade"):
        Journal(folder, {})


@pytest.mark.parametrize(
    ("name", "at"), [("77-0.events", 8), ("host.samples", 8), ("disk.budget", 0)]
)
def test_a_log_of_a_later_format_is_left_out(folder, name, at):
    with (folder / "raw" / name).open("r+b") as file:
        file.seek(at)
        file.write(b"\x02")
    assert main(["report", str(folder)]) == 0
    warnings = json.loads((folder / "summary.json").read_text())["warnings"]
    assert any(name in each and "newer Feedline" in each for each in warnings)
