import fcntl
import os
import pickle
import random
import resource
import signal
import stat
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import feedline
from cells import reader, rows, tar_bytes, write
from feedline import _core
from feedline.loader.sources.cache import cache_folder
from feedline.loader.sources.folder import folder
from feedline.loader.sources.manifest import manifest
from feedline.loader.sources.webdataset import webdataset


def save_folder(place, keys):
    for old in place.glob("a/deep/*"):
        old.unlink()
    for key in keys:
        write(place / f"a/deep/{key}.jpg")
    return lambda: folder(place)


def save_manifest(place, keys):
    write(place / "a.csv", "\n".join(["__key__", *keys]))
    return lambda: manifest(place / "a.csv")


def save_shard(place, keys):
    write(place / "a.tar", tar_bytes((f"{key}.{end}", b"1") for key in keys for end in "abcde"))
    return lambda: webdataset(place / "a.tar")


SAVERS = [save_folder, save_manifest, save_shard]


def keys_of(source):
    return [
        os.path.basename(key).decode().removesuffix(".jpg") for (key,) in rows(source, "__key__")
    ]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def index_in(cache):
    (path,) = cache.glob("*.index")
    return path


@pytest.mark.parametrize("save", SAVERS)
def test_an_index_is_compact_and_reused(save, data, cache):
    keys = [f"{number:04}" for number in range(400)]
    make = save(data, keys)
    first = make()
    built = index_in(cache).stat()
    assert keys_of(make()) == keys
    assert index_in(cache).stat().st_ino == built.st_ino
    text_bytes = sum(len(key) for (key,) in rows(first, "__key__"))
    assert built.st_size - text_bytes <= 32 * len(keys)


@pytest.mark.parametrize("save", SAVERS)
def test_every_quick_change_of_the_same_size_replaces_the_index(save, data, cache):
    for number in range(10):
        assert keys_of(save(data, [str(number)])()) == [str(number)]
    assert sorted(path.suffix for path in cache.iterdir()) == [".index", ".lock"]


def test_a_change_that_sets_the_time_back_is_seen(data):
    make = save_manifest(data, ["old"])
    read = reader(make(), "__key__")
    before = (data / "a.csv").stat()
    save_manifest(data, ["new"])
    os.utime(data / "a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert keys_of(make()) == ["new"]
    with pytest.raises(_core.StorageError, match="has changed"):
        read(0)


@pytest.mark.parametrize(("save", "column"), [(save_manifest, "__key__"), (save_shard, "a")])
@pytest.mark.parametrize("later", [[], ["c", "d"]])
def test_data_that_changes_under_a_reader_is_an_error(save, column, later, data):
    read = reader(save(data, ["a", "b"])(), column)
    expected = read(1)
    next(data.iterdir()).chmod(0o600)
    assert read(1) == expected
    save(data, later)
    with pytest.raises(_core.StorageError, match="has changed since it was indexed"):
        read(1)


@pytest.mark.parametrize("save", SAVERS)
def test_a_damaged_or_half_written_index_is_rebuilt(save, data, cache):
    make = save(data, ["a", "b"])
    make()
    path = index_in(cache)
    whole = path.read_bytes()
    damaged = [b"", whole[:-8], whole + b"x", bytes(len(whole))]
    for place in [*range(0, 56, 8), *random.Random(0).sample(range(len(whole)), 12)]:
        damaged.append(whole[:place] + bytes([whole[place] ^ 64]) + whole[place + 1 :])
    for content in damaged:
        path.write_bytes(content)
        path.with_suffix(".part").write_bytes(whole[:100])
        assert keys_of(make()) == ["a", "b"]
        assert path.read_bytes() == whole
        assert not path.with_suffix(".part").exists()


@pytest.mark.parametrize("save", SAVERS)
def test_a_source_survives_a_pickle_unless_its_data_changes(save, data, cache):
    source = save(data, ["a", "b"])()
    stored = pickle.dumps(source)
    index_in(cache).unlink()
    copy = pickle.loads(stored)
    assert (keys_of(copy), copy.identity) == (keys_of(source), source.identity)
    save(data, ["a", "c"])
    with pytest.raises(feedline.StorageError, match="has changed"):
        pickle.loads(stored)


def test_of_those_who_ask_at_once_one_builds_and_all_map_its_file(data, cache):
    make = save_manifest(data, [str(number) for number in range(100_000)])
    with ThreadPoolExecutor(4) as threads:
        sources = list(threads.map(lambda _: make(), range(4)))
    with open("/proc/self/maps") as maps:
        mapped = [line.split(maxsplit=5)[5].strip() for line in maps if str(cache) in line]
    assert mapped == [str(index_in(cache))] * len(sources)


def interrupted(make):
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            make()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


def test_ctrl_c_ends_a_build_and_a_wait_for_one(data, cache):
    for name in ["a.tar", "b.tar"]:
        # Zeros pass for padding, so these would take minutes to read.
        os.truncate(write(data / name), 1 << 40)
    interrupted(lambda: webdataset(data))
    (lock,) = cache.iterdir()
    with open(lock) as held:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        interrupted(lambda: webdataset(data))


def test_the_cache_follows_the_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("FEEDLINE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_folder() == tmp_path / "xdg/feedline"
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder() == tmp_path / ".cache/feedline"


def test_an_unwritable_cache_gives_way_to_a_private_one(data, cache, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    write(cache, "a file is in the way")
    with pytest.warns(UserWarning, match="Set FEEDLINE_CACHE"):
        assert keys_of(save_manifest(data, ["a"])()) == ["a"]
    (private,) = tmp_path.glob("feedline-cache-*")
    assert stat.S_IMODE(private.stat().st_mode) == 0o700
    assert index_in(private)


def test_no_room_for_an_index_is_a_clear_error(data, cache, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    make = save_manifest(data, [str(number) for number in range(1000)])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.warns(UserWarning), pytest.raises(feedline.StorageError, match="has room"):
            make()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.glob("*/*.part"))
