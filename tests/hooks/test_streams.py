"""What open_clip and Qwen2-VL's recipe do: unseeded shuffles, dropped keys, work in collate_fn."""

import io
import shlex
import tarfile

import pytest

from commands import feedline, job, profile, read_summary, stages_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    with tarfile.open(folder / "shard.tar", "w") as shard:
        for number in range(64):
            member = tarfile.TarInfo(f"{number}.txt")
            member.size = 2
            shard.addfile(member, io.BytesIO(b"%02d" % number))
    return folder


@pytest.fixture(scope="module")
def resumed(folder):
    first, second = (
        shlex.join(map(str, job("stream", folder / "shard.tar", 1, attempt)))
        for attempt in ("first", "second")
    )
    options = ["--seed", 0, "--warmup", 0, "--workload", "loader=DataPipeline"]
    return profile(folder / "run", *options, command=["sh", "-c", f"{first} || {second}"])


def trained_on(done, attempt):
    lines = (line.split() for line in done.stdout.splitlines())
    return [int(word) for line in lines if line[0] == attempt for word in line[1:]]


def test_a_seed_reaches_a_shuffle_that_has_none(resumed):
    first, second = (trained_on(resumed[1], each) for each in ("first", "second"))
    kept = [number for number in first if number % 3]
    assert kept == second[: len(kept)]
    assert first != sorted(first)


def test_repeated_samples_are_counted_though_batches_have_no_keys(resumed):
    summary, done = resumed
    both = set(trained_on(done, "first")) & set(trained_on(done, "second"))
    (restart,) = summary["metrics"]["restarts"]["job_restarts"]
    assert restart["samples_repeated"] == len(both) < 16


def test_samples_are_named_and_their_collating_is_a_stage(resumed, folder):
    summary, _ = resumed
    assert summary["metrics"]["slowest_samples"][0]["name"].startswith("key ")
    assert stages_of(summary)["collate:default_collate"]["calls"] >= 5
    assert "| unknown | 4 | 1 |" in (folder / "run" / "report.md").read_text()


def test_a_library_that_only_workers_import_has_its_version(resumed):
    assert "av.libavcodec" in resumed[0]["manifest"]["versions"]


def test_a_batch_is_named_by_the_file_that_collate_fn_reads(resumed, folder, tmp_path):
    feedline("report", folder / "run", "-o", tmp_path, "--workload=loader=list")
    names = [each["name"] for each in read_summary(tmp_path)["metrics"]["slowest_samples"]]
    assert f"the batch that starts with {folder / 'shard.tar'}" in names


def test_other_workers_are_refused_where_each_has_a_quota(folder):
    command = job("stream", folder / "shard.tar", 0, "second")
    done = feedline("run", "--set", "num_workers=2", "--", *command)
    assert "num_workers is not applied: with_epoch()" in done.stderr
    assert len(trained_on(done, "second")) == 6 * 4


def test_a_job_that_fails_at_once_is_not_blamed_on_its_loader(tmp_path):
    command = ["sh", "-c", "sleep 1; exit 3"]
    summary, done = profile(tmp_path / "run", command=command, status=3)
    assert "feedline.watch" not in done.stderr
    (host,) = summary["metrics"]["hosts"]
    assert max(host["resources"]["shared_memory"]["used_bytes"]["series"]["at_s"]) < 300
