"""Costs that are planted in a feedline.Loader, against the job's own clock."""

import json
import statistics
import struct
from collections import defaultdict

import pytest

import corpus
import pictures
from commands import JOBS, job, profile, query_trace, stages_of
from feedline.hooks.batch import digest
from jobs import native_costs
from jobs.native_costs import BATCH_SIZE, SLOW_S, SLOW_SAMPLE, THREADS

SAMPLES, WARMUP, STEPS = 48, 2, 14
MEASURED = STEPS * BATCH_SIZE


def near(truth):
    return pytest.approx(truth, rel=0.15)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    corpus.shards(folder / "first", 36)
    corpus.shards(folder / "second", 12, parts=2, first=36)
    (folder / "photos").mkdir()
    for number in range(10):
        (folder / "photos" / f"{number}.jpg").write_bytes(
            pictures.encode(pictures.textured(90, 70))
        )
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    options = ("--warmup", WARMUP, "--digest", "--set", "accelerate=exact")
    return profile(folder / "run", *options, command=job("native_costs", folder))


@pytest.fixture(scope="module")
def summary(outcome):
    return outcome[0]


@pytest.fixture(scope="module")
def truths(folder, summary):
    return json.loads((folder / "truths.json").read_text())


@pytest.fixture(scope="module")
def drained(folder):
    options = ("--warmup", WARMUP, "--steps", STEPS, "--data-only")
    return profile(folder / "drained", *options, command=job("native_costs", folder))[0]


def test_the_batches_are_those_of_a_job_with_no_profiler(folder, summary, truths, monkeypatch):
    monkeypatch.setattr(native_costs.time, "sleep", lambda _: None)
    loader = native_costs.training_loader(folder)
    loader.set_epoch(5)
    assert [digest(batch) for _ in range(2) for batch in loader] == truths["digests"]
    loader.close()
    assert summary["metrics"]["ranks"][0]["digested_batches"] == WARMUP + STEPS


def test_the_workload(summary):
    workload = summary["workload"]
    assert (workload["loader"], workload["batch_size_per_device"]) == ("Mixture", BATCH_SIZE)
    assert summary["metrics"]["ranks"][0]["samples"] == MEASURED
    stored = workload["inputs"]["stored"]
    assert stored["image_width"]["max"] == max(width for width, _ in corpus.SIZES)
    assert stored["images_per_sample"]["max"] == 1
    assert stored["sequence_length"]["max"] == 12


@pytest.mark.parametrize(
    ("name", "calls"),
    [("transform:blur", MEASURED), ("transform:tokenize", MEASURED), ("collate:stack", STEPS)],
)
def test_each_callable_is_a_stage(summary, truths, name, calls):
    stage = stages_of(summary)[name]
    assert stage["calls"] == calls
    assert stage["call_s"]["p50"] == near(statistics.median(truths[name.partition(":")[2]]))


def test_the_stages_add_up_to_the_threads_work(summary):
    metrics = summary["metrics"]
    assert {"decode", "transform:fused transforms", "assemble"} < set(stages_of(summary, "make"))
    pools = [metrics["threads"][name] for name in ("read", "make", "python")]
    assert sum(stage["self_s"] for stage in metrics["stages"]) == pytest.approx(
        sum(pool["busy_s"] for pool in pools), rel=0.01
    )
    assert pools[2]["threads"] == THREADS
    assert pools[2]["cpu_s"] < pools[2]["busy_s"] / 2
    assert metrics["queue"]["worker_idle_fraction"] == pools[2]["idle_fraction"] < 0.3


def test_reads(summary):
    files = summary["metrics"]["storage"]["files"]
    assert files["operations"] == stages_of(summary, "read")["read"]["calls"] == MEASURED
    stored = [sum(len(part) for _, part in corpus.members_of(n)[:3]) for n in range(SAMPLES)]
    assert files["bytes"] == near(MEASURED * statistics.fmean(stored))


def test_a_sample_takes_the_time_of_its_work_and_not_of_its_queues(summary, truths):
    work_s = sum(statistics.median(truths[name]) for name in ("blur", "tokenize"))
    assert work_s <= 1.02 * summary["metrics"]["sample_time_s"]["p50"] < 2 * work_s


def test_the_slowest_sample_is_named_and_holds_others_up(summary, folder):
    metrics = summary["metrics"]
    slowest = metrics["slowest_samples"][0]
    assert str(folder / "first" / "1.tar") in slowest["name"]
    assert f"{SLOW_SAMPLE:05}" in slowest["name"]
    assert slowest["duration_s"] >= SLOW_S
    assert metrics["queue"]["stuck_batches"]["max"] >= 1
    assert 0 < metrics["queue"]["stuck_wait_fraction"] < 1


def test_the_cause_and_its_line(outcome):
    summary, done = outcome
    # The blur sleeps, so on an idle machine more threads would help too.
    assert {each["cause"] for each in summary["findings"]} - {"too_few_workers"} == {"augment"}
    assert "led by blur" in done.stderr
    assert summary["metrics"]["lines"][0]["stage"] == "transform:blur"
    assert str(JOBS / "native_costs.py") in summary["metrics"]["lines"][0]["line"]


def test_the_estimate_is_what_draining_measures(summary, drained):
    assert not drained["metrics"]["pipeline_is_estimate"]
    assert drained["metrics"]["ranks"][0]["samples"] == MEASURED
    measured = drained["metrics"]["pipeline_samples_per_s"]
    assert summary["metrics"]["pipeline_samples_per_s"] == pytest.approx(measured, rel=0.25)


def test_other_loaders_keep_their_own_work(summary):
    others = {each["name"]: each for each in summary["metrics"]["other_loaders"]}
    counts = {name: each["samples"] for name, each in others.items()}
    assert counts == {"packed": 12, "Folder": 10, "TensorDataset": 8, "wrapper": 40}
    assert {each["role"] for each in others.values()} == {"evaluation"}
    packed = {stage["name"]: stage["calls"] for stage in others["packed"]["stages"]}
    assert packed["transform:count_words"] == 12
    assert packed["transfer"] == others["packed"]["batches"]
    assert packed["decode"] == 12
    wrapped = {stage["name"]: stage["calls"] for stage in others["wrapper"]["stages"]}
    assert 20 <= wrapped["decode"] <= 40
    assert "other" not in wrapped
    assert stages_of(summary)["decode"]["calls"] == MEASURED
    assert not {"transform:count_words", "transfer"} & set(stages_of(summary))


def test_the_manifest(summary, folder):
    manifest = summary["manifest"]
    (loader,) = (each for each in manifest["loaders"] if each["role"] == "training")
    expected = {"class": "Loader", "samples": SAMPLES, "batch_size": BATCH_SIZE, "threads": THREADS}
    assert expected.items() <= loader.items()
    assert (loader["placement"], loader["transfer"]) == ("cpu", {"pinned": True, "overlap": True})
    assert {"shuffle": True, "seed": 3}.items() <= loader["sampler_settings"].items()
    steps = [(line["step"], line["native"]) for line in loader["fields"]["image"]]
    assert steps[1:3] == [("RandomResizedCrop", True), ("blur", False)]
    data = {each["loader"]: each for each in manifest["data"]}
    parts = data["Mixture"]["dataset"]["parts"]
    assert [(p["format"], p["weight"], p["shards"]["count"]) for p in parts] == [
        ("webdataset", 0.75, 3),
        ("webdataset", 0.25, 2),
    ]
    assert data["Mixture"]["files"]["suffixes"] == {".tar": 5}
    assert data["Folder"]["dataset"]["roots"] == [str(folder / "photos")]
    assert data["Folder"]["estimated_bytes"] == 10 * (folder / "photos" / "0.jpg").stat().st_size
    assert manifest["storage"][0]["folder"] == str(folder)


def test_each_epoch_is_recorded_with_each_of_its_samples(summary, folder):
    identity, epoch = 25, 26
    (log,) = (path.read_bytes() for path in (folder / "run" / "raw").glob("*.events"))
    name = [log[at : at + 8] for at in range(64, 16384, 64)].index(b"Mixture\0")
    epochs, pending = defaultdict(list), []
    for value, of, kind in struct.iter_unpack("<16xQ4xHxB", log[16384:]):
        if (kind, of) == (identity, name):
            pending.append(value)
        elif (kind, of) == (epoch, name):
            epochs[value] += pending
            pending = []
    whole = [*range(36), *(1 << 48 | index for index in range(12))]
    assert {number: sorted(seen) for number, seen in epochs.items()} == {5: whole, 6: whole}


def test_the_trace_has_named_threads_and_arrows(summary, folder):
    tracks, arrows, nested = query_trace(
        folder / "run",
        "select name from thread",
        "select a.name from flow join slice a on a.id = slice_out",
        "select distinct p.name from slice s join slice p on p.id = s.parent_id "
        "where s.name = 'collate:stack'",
    )
    names = {track["name"] for track in tracks}
    assert {f"Mixture: feedline-{pool} 0" for pool in ("read", "make", "python")} < names
    assert {"trainer", "Folder: feedline-make 0", "Mixture: slower samples"} < names
    assert {arrow["name"] for arrow in arrows} == {"batch ready"}
    assert len(arrows) > WARMUP + STEPS
    assert nested == [{"name": "assemble"}]
