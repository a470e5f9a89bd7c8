"""The cache may be full, shared, damaged or cut off in mid-write, and the batches stay the same."""

import multiprocessing
import os
import random
import resource
import signal
import subprocess
import time

import pytest

import feedline as fl
from servers import Fault
from stored_sets import BY_NAME, SAMPLE_BYTES, SAMPLES, SETS, digests, write_sets

DATA_BYTES = SAMPLES * SAMPLE_BYTES
FORKING = multiprocessing.get_context("fork")
each_set = pytest.mark.parametrize("each", SETS, ids=BY_NAME)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_sets(tmp_path_factory.mktemp("sets"))


@pytest.fixture(scope="module")
def url(nginx, root):
    return f"{nginx.url}/{nginx.publish(root)}"


@pytest.fixture(scope="module")
def in_s3(seaweed, root):
    return seaweed.put_folder(root)


def disk_bytes(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


def started(work, *arguments):
    process = FORKING.Process(target=work, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(60)
    return process.exitcode


def assert_all_is_cached(each, root, url, cache):
    storage = fl.Storage(cache=cache)
    loader = each.loader(url, storage, seed=1)
    storage.reset_stats()
    assert digests(loader) == each.epoch(root, seed=1)
    assert storage.stats().cache_hit_bytes >= DATA_BYTES
    assert storage.stats().network_bytes < SAMPLE_BYTES


def assert_heals(each, root, url, cache):
    assert each.epoch(url, fl.Storage(cache=cache)) == each.epoch(root)
    assert_all_is_cached(each, root, url, cache)


@each_set
def test_a_small_cache_keeps_its_bound_and_its_hits_under_a_shuffle(each, root, url, tmp_path):
    """One that drops what was used longest ago would serve under a third of its bound."""
    bound = DATA_BYTES // 2
    storage = fl.Storage(cache=tmp_path, cache_bytes=bound)
    for seed in range(3):
        storage.reset_stats()
        assert each.epoch(url, storage, seed=seed) == each.epoch(root, seed=seed)
        assert disk_bytes(tmp_path) <= bound
        if seed:
            assert storage.stats().cache_hit_bytes >= 0.65 * bound
            assert storage.stats().cache_written_bytes < SAMPLE_BYTES


@each_set
def test_two_ranks_fill_one_cache(each, root, s3, in_s3, tmp_path):
    together = FORKING.Barrier(2)

    def rank(number, expected):
        storage = fl.Storage(cache=tmp_path, cache_bytes=3 * DATA_BYTES)
        loader = each.loader(in_s3, storage, rank=number, world_size=2)
        together.wait(60)
        assert digests(loader) == expected

    expected = [each.epoch(root, rank=number, world_size=2) for number in range(2)]
    ranks = [started(rank, number, expected[number]) for number in range(2)]
    assert list(map(exit_code, ranks)) == [0, 0]
    assert_all_is_cached(each, root, in_s3, tmp_path)
    assert disk_bytes(tmp_path) < 1.3 * DATA_BYTES


def test_jobs_on_different_data_keep_one_bound(root, url, tmp_path):
    def job(each, expected):
        assert each.epoch(url, fl.Storage(cache=tmp_path, cache_bytes=DATA_BYTES)) == expected

    expected = [each.epoch(root) for each in SETS]
    jobs = [started(job, *arguments) for arguments in zip(SETS, expected, strict=True)]
    assert list(map(exit_code, jobs)) == [0] * len(SETS)
    assert 0 < disk_bytes(tmp_path) <= DATA_BYTES


def test_writers_that_are_killed_leave_a_cache_that_works(root, nginx, nginx_proxy, tmp_path):
    each, url = BY_NAME["loose"], f"{nginx_proxy.url}/{nginx.publish(root)}"
    # The last object never comes, so no writer ends before its kill.
    *_, last = fl.Loader(each.open(root), {"key": fl.Text("__key__")}, 1)
    nginx_proxy.inject(Fault("stall", path=last["key"][0]))
    for share in (0.1, 0.3, 0.5, 0.7):
        writer = started(lambda: each.epoch(url, fl.Storage(cache=tmp_path), shuffle=False))
        while disk_bytes(tmp_path) < share * DATA_BYTES and writer.is_alive():
            time.sleep(0.0005)
        writer.kill()
        assert exit_code(writer) == -signal.SIGKILL
    nginx_proxy.inject()
    assert_heals(each, root, url, tmp_path)


@each_set
def test_a_piece_that_is_half_written_is_fetched_again(each, root, url, tmp_path):
    """A kill seldom lands within a write. A limit on a file's size always cuts one short."""
    each.epoch(url, fl.Storage(cache=tmp_path / "whole"))
    limit = max(path.stat().st_size for path in (tmp_path / "whole").iterdir()) - DATA_BYTES // 2
    expected = each.epoch(root)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        assert each.epoch(url, storage := fl.Storage(cache=tmp_path / "cut")) == expected
        assert "too large" in storage.stats().cache_fault
        os.kill(os.getpid(), signal.SIGKILL)

    assert exit_code(started(fill)) == -signal.SIGKILL
    assert max(path.stat().st_size for path in (tmp_path / "cut").iterdir()) == limit
    assert_heals(each, root, url, tmp_path / "cut")


@pytest.mark.parametrize("seed", range(4))
def test_damaged_bytes_are_never_served(root, url, tmp_path, seed):
    each, generator = BY_NAME["sidecars"], random.Random(seed)
    each.epoch(url, fl.Storage(cache=tmp_path, cache_bytes=2 * DATA_BYTES))
    for path in tmp_path.iterdir():
        content = bytearray(path.read_bytes())
        # The start of a file is what says where the rest is.
        for reach in [64] * seed + [20_000] * 200 + [len(content)] * 20:
            content[generator.randrange(min(reach, len(content)))] = generator.randrange(256)
        path.write_bytes(content)
    assert each.epoch(url, fl.Storage(cache=tmp_path, cache_bytes=2 * DATA_BYTES)) == each.epoch(
        root
    )


def test_a_replaced_object_is_not_served_from_the_cache(s3, root, in_s3, tmp_path):
    each = BY_NAME["loose"]
    before = each.epoch(in_s3, fl.Storage(cache=tmp_path))
    victim, other = root / "loose" / each.victim, root / "loose/0/00.jpg"
    content = victim.read_bytes()
    try:
        victim.write_bytes(other.read_bytes())
        s3.put(f"{in_s3}/loose/{each.victim}", other.read_bytes())
        assert each.epoch(in_s3, fl.Storage(cache=tmp_path)) == each.epoch(root) != before
    finally:
        victim.write_bytes(content)
        s3.put(f"{in_s3}/loose/{each.victim}", content)


@pytest.mark.parametrize("size", ["4k", "200k"])
def test_a_full_disk_only_turns_the_cache_off(root, url, tmp_path, caplog, size):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a small file system of the test's own needs root")
    script = f'mount -t tmpfs -o size={size} none "$0" && echo mounted && read -r _'
    command = ["unshare", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        for each in SETS:
            caplog.clear()
            storage = fl.Storage(cache=f"/proc/{holder.pid}/root{tmp_path}", cache_bytes="1GB")
            assert each.epoch(url, storage) == each.epoch(url, storage) == each.epoch(root)
            assert "No space left" in storage.stats().cache_fault
            assert caplog.text.count("No space left") == 1
