"""Kills, full disks, broken samples, and everything that a pack refuses to touch."""

import contextlib
import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

import feedline as fl
from feedline.cli.main import main
from feedline.pack import PackOptions, pack
from tars import samples_in, write_tar

OPTIONS = PackOptions(shards=3, short_side=140, threads=2)

# Forks a pack that is killed at its first change to a folder, one at its second, and so on.
KILLER = """
import itertools, os, signal, sys
from feedline.pack import PackOptions, pack

data, parent = sys.argv[1:]
for last in itertools.count():
    if os.fork() == 0:
        changes = itertools.count()
        def die(event, _):
            if event in ("os.mkdir", "os.rename", "os.remove") and next(changes) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(die)
        pack(data, f"{parent}/{last}", PackOptions(shards=2, threads=1))
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


@pytest.fixture
def data(photos, tmp_path):
    return shutil.copytree(photos, tmp_path / "data")


def stop_at_a_broken_file(data, out):
    """Leaves a pack half done, and then mends the file."""
    whole = (path := data / "class 1" / "3.jpg").read_bytes()
    path.write_bytes(whole[:-300])
    with pytest.raises(fl.DecodeError, match=r"class 1/3.jpg: it is truncated.*Replace.*--skip-"):
        pack(data, out, OPTIONS)
    assert not list(out.rglob("*.tar"))
    path.write_bytes(whole)


def test_a_kill_at_each_step_ends_in_the_same_bytes(photos, tmp_path):
    options = PackOptions(shards=2)
    pack(photos, tmp_path / "whole", options)
    subprocess.run([sys.executable, "-c", KILLER, photos, tmp_path / "killed"], check=True)
    killed = list((tmp_path / "killed").iterdir())
    assert len(killed) > 12
    expected = contents(tmp_path / "whole")
    for out in killed:
        assert all(path.read_bytes() == expected[path.name] for path in out.rglob("*.tar"))
        pack(photos, out, options)
        assert contents(out) == expected


@pytest.mark.parametrize("loss", [None, "torn", "zeroed", "places"])
def test_going_on_keeps_what_was_read_and_redoes_what_was_lost(data, tmp_path, loss):
    stop_at_a_broken_file(data, out := tmp_path / "out")
    for path in (out / ".feedline-pack").glob("places" if loss == "places" else "spool-*"):
        content = path.read_bytes()
        if loss:
            path.write_bytes(bytes(len(content)) if loss == "zeroed" else content[:-2001])
    resumed = pack(data, out, replace(OPTIONS, threads=3)).resumed
    assert resumed >= 12 if loss is None else resumed < 22
    pack(data, tmp_path / "whole", OPTIONS)
    assert contents(out) == contents(tmp_path / "whole")


@pytest.mark.parametrize("is_finished", [False, True])
def test_other_options_or_data_are_refused(data, tmp_path, is_finished):
    out = tmp_path / "out"
    pack(data, out, OPTIONS) if is_finished else stop_at_a_broken_file(data, out)
    with pytest.raises(fl.Error, match="started with seed = 0, and not 1"):
        pack(data, out, replace(OPTIONS, seed=1))
    shutil.copy(data / "class 0" / "2.jpg", data / "class 0" / "0.jpg")
    with pytest.raises(fl.Error, match="changed since"):
        pack(data, out, OPTIONS)
    (data / "class 0" / "0.jpg").unlink()
    with pytest.raises(fl.Error, match="other data"):
        pack(data, out, OPTIONS)


def test_a_finished_pack_is_checked_and_left_alone(photos, tmp_path):
    first = pack(photos, tmp_path)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert pack(photos, tmp_path) == replace(first, resumed=24)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == written
    first.shards[0].unlink()
    with pytest.raises(fl.Error, match=r"shard-000000\.tar is missing"):
        pack(photos, tmp_path)
    record = tmp_path / "feedline-pack.json"
    for text, message in {'{"format": 2}': "has format 2", "[": "damaged", "[]": "damaged"}.items():
        record.write_text(text)
        with pytest.raises(fl.Error, match=message):
            pack(photos, tmp_path)


@contextlib.contextmanager
def files_of_at_most(size_bytes):
    """The kernel then refuses writes as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_running_out_of_room_blames_no_sample_and_loses_nothing(photos, tmp_path):
    options = PackOptions(skip_broken=True, threads=1)
    (shard,) = pack(photos, tmp_path / "whole", options).shards
    size_bytes = shard.stat().st_size
    # In the record, in the spool, and in the last block of the shard.
    for limit, name in {100: "", size_bytes // 2: "spool", size_bytes - 1: r"\.part"}.items():
        error = pytest.raises(fl.StorageError, match=f"{name}.*too large.*same command goes on")
        with error, files_of_at_most(limit):
            pack(photos, tmp_path / "out", options)
    assert pack(photos, tmp_path / "out", options).resumed == 24
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_broken_samples_can_be_skipped_and_are_listed(data, tmp_path, capsys):
    (data / "class 0" / "empty.jpg").touch()
    (data / "class 1" / "page.mp4").write_text("<html>")
    before = contents(data)
    command = ["pack", str(data), str(tmp_path / "out"), "--shards", "4"]
    assert main(command) == 2
    assert "empty.jpg: it is empty" in capsys.readouterr().err
    assert main([*command, "--skip-broken", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [os.path.basename(each["name"]) for each in result["skipped"]] == [
        "empty.jpg",
        "page.mp4",
    ]
    assert (result["format"], result["shard_samples"]) == (1, [6] * 4)
    assert len(samples_in(result["shards"])) == result["samples"] == 24
    assert main(command) == 2
    assert main([*command, "--skip-broken"]) == 0
    printed = capsys.readouterr().out
    assert "shard-{000000..000003}.tar: 24 samples in 4 shards" in printed and "page.mp4" in printed
    assert contents(data) == before


def test_a_damaged_shard_stops_a_pack_or_is_left_out(photos, tmp_path):
    whole = write_tar(tmp_path / "0.tar", {"a.jpg": (photos / "class 0/0.jpg").read_bytes()})
    (cut := tmp_path / "1.tar").write_bytes(whole.read_bytes()[:1500])
    with pytest.raises(fl.DecodeError, match=r"1\.tar.*--skip-broken"):
        pack([whole, cut], tmp_path / "out")
    packed = pack([whole, cut], tmp_path / "out", PackOptions(skip_broken=True))
    assert (packed.samples, [each.name for each in packed.skipped]) == (1, [str(cut)])
    with pytest.raises(fl.DecodeError, match="Every sample is broken"):
        pack(write_tar(cut, {"a.jpg": b""}), tmp_path / "none", PackOptions(skip_broken=True))


def test_the_input_and_other_files_are_never_written_to(data, tmp_path):
    (tmp_path / "link").symlink_to(data)
    shutil.move(data / "class 1", tmp_path / "elsewhere")
    (data / "class 1").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "shard-000000.tar").write_text("mine")
    before = contents(tmp_path)
    for out, message in {
        **dict.fromkeys(["data", "data/new/er", "link", "link/new", "elsewhere/new"], "lies in"),
        ".": "holds the data",
        "used": "did not write",
        "used/shard-000000.tar": "no folder",
    }.items():
        with pytest.raises(fl.Error, match=message):
            pack(data, tmp_path / out)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["shard-000001.tar", "sizes.json", "shard-000000.tar.fli"])
def test_a_file_that_appears_between_two_runs_is_kept(data, tmp_path, name):
    stop_at_a_broken_file(data, out := tmp_path / "out")
    (out / name).write_text("mine")
    with pytest.raises(fl.Error, match=f"holds {name}"):
        pack(data, out, OPTIONS)
    assert (out / name).read_text() == "mine"
    (out / name).unlink()
    assert len(samples_in(pack(data, out, OPTIONS).shards)) == 24


def test_one_pack_at_a_time(photos, tmp_path):
    descriptor = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    with pytest.raises(fl.Error, match="Another pack"):
        pack(photos, tmp_path)
    os.close(descriptor)


def test_progress_is_told_and_an_interruption_can_be_resumed(photos, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack(photos, tmp_path, OPTIONS, interrupt)
    told = []
    assert pack(photos, tmp_path, OPTIONS, told.append).samples == 24
    last = {each.stage: (each.done, each.total) for each in told}
    assert last == {"reading": (24, 24), "writing": (3, 3)}
