"""The four ways of finding the samples of remote shards, and what each promises."""

import collections
import itertools
import json
import random
import re
import warnings

import pytest

import feedline as fl
from cells import rows, write
from feedline.loader.sources import shard_plan
from feedline.loader.sources.sidecars import CATALOGUE, write_indexes
from tars import samples_in, write_tar

COUNTS = (70, 3, 0, 120, 55, 90, 1100, 64)
FIELDS = {"key": fl.Text("__key__"), "text": fl.Text("txt")}


def make_shards(folder, counts=COUNTS, mode="w", most_bytes=900):
    draw = random.Random(0)
    folder.mkdir(exist_ok=True)
    paths = []
    for shard, count in enumerate(counts):
        members = {}
        for key in (f"{shard}-{number}" for number in range(count)):
            members[f"{key}.bin"] = draw.randbytes(draw.randrange(most_bytes))
            members[f"{key}.txt"] = f"of {key}".encode()
        paths.append(write_tar(folder / f"{shard:05}.tar", members, mode))
    return paths


def write_stats(paths, counts=COUNTS):
    for path, count in zip(paths, counts, strict=True):
        stats = {"count": count + 5, "successes": count, "failed_to_download": 5}
        write(path.with_name(f"{path.stem}_stats.json"), json.dumps(stats))


def keys_of(loader, batches=None):
    keys = []
    for batch in itertools.islice(loader, batches):
        assert batch["text"] == [f"of {key}" for key in batch["key"]]
        keys.append(batch["key"])
    return keys


def on_ranks(source, world_size, global_size, state=None, batches=None):
    """The global batches, and a state after them."""
    loaders = [
        fl.Loader(
            source,
            FIELDS,
            global_size // world_size,
            True,
            3,
            threads=1,
            rank=rank,
            world_size=world_size,
        )
        for rank in range(world_size)
    ]
    for loader in loaders if state else ():
        loader.load_state_dict(state)
    shares = zip(*(keys_of(loader, batches) for loader in loaders), strict=True)
    return [flat(each) for each in shares], loaders[0].state_dict()


def flat(batches):
    return [key for batch in batches for key in batch]


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    paths = make_shards(tmp_path_factory.mktemp("shards"))
    write_indexes(paths)
    write_stats(paths)
    return paths


@pytest.fixture
def url(shards, nginx):
    return f"{nginx.url}/{nginx.publish(shards[0].parent)}/{{00000..00007}}.tar"


@pytest.mark.parametrize("index", ["full", "sidecar"])
def test_an_index_gives_the_batches_and_states_of_a_local_copy(shards, url, index):
    local, remote = fl.webdataset(shards), fl.webdataset(url, index=index)
    assert (remote.identity, remote.columns) == (local.identity, local.columns)
    expected, _ = on_ranks(local, 1, 32)
    first, state = on_ranks(remote, 2, 32, batches=9)
    assert first + on_ranks(local, 1, 32, state)[0] == expected


@pytest.mark.parametrize("index", ["full", "sidecar", "counts"])
def test_the_members_are_those_that_tarfile_reads(shards, url, index):
    expected = [(key.encode(), each["bin"]) for key, each in samples_in(shards).items()]
    assert rows(fl.webdataset(url, index=index), "__key__", "bin") == expected


def test_with_sidecars_no_shard_is_read_at_the_start_and_no_byte_twice(shards, url, nginx):
    nginx.clear()
    storage = fl.Storage(hedge=False)
    source = fl.webdataset(url, storage=storage)
    assert source.index == "sidecar"
    assert nginx.traffic().to(".tar").body_bytes == len(shards)
    storage.reset_stats()
    loader = fl.Loader(source, FIELDS, 16, shuffle=True)
    assert len(set(flat(keys_of(loader, 20)))) == 320
    loader.close()
    stats = storage.stats()
    assert stats.network_bytes < 1.02 * sum(path.stat().st_size for path in shards)
    assert stats.requests < sum(COUNTS) / 20
    assert stats.connections <= storage.concurrency


@pytest.mark.parametrize("beside", ["stats", "sizes", "catalogue"])
def test_counts_give_each_sample_once_and_an_exact_resume(nginx, tmp_path, monkeypatch, beside):
    counts = COUNTS[:6]
    paths = make_shards(tmp_path, counts, "w:gz" if beside == "catalogue" else "w")
    if beside == "stats":
        write_stats(paths, counts)
    elif beside == "sizes":
        write(
            tmp_path / "sizes.json",
            json.dumps({p.name: n for p, n in zip(paths, counts, strict=True)}),
        )
    else:
        write_indexes(paths)
    monkeypatch.setattr(shard_plan, "MOST_INDEXED_BYTES", 1000)
    source = fl.webdataset(f"{nginx.url}/{nginx.publish(tmp_path)}/")
    assert (source.index, source.split, len(source)) == ("counts", "shard", sum(counts))
    whole, _ = on_ranks(source, 2, 18)
    assert sorted(flat(whole)) == sorted(samples_in(paths))
    assert whole == on_ranks(fl.webdataset(paths, split="shard"), 2, 18)[0]
    first, state = on_ranks(source, 2, 18, batches=7)
    assert first + on_ranks(source, 3, 18, state)[0] == whole


def test_by_shard_a_rank_fetches_about_its_share(nginx, tmp_path):
    counts = [40] * 64
    paths = make_shards(tmp_path, counts)
    write_stats(paths, counts)
    storage = fl.Storage(hedge=False)
    source = fl.webdataset(
        f"{nginx.url}/{nginx.publish(tmp_path)}/", storage=storage, index="counts"
    )
    storage.reset_stats()
    loader = fl.Loader(source, FIELDS, 16, shuffle=True, rank=1, world_size=4)
    epochs = [keys_of(loader) for _ in range(2)]
    loader.close()
    assert epochs[0] != epochs[1]
    assert all(len({key.split("-")[0] for key in batch}) == 16 for batch in epochs[0])
    # The loader has begun a third epoch.
    assert storage.stats().network_bytes < 3.1 / 4 * sum(path.stat().st_size for path in paths)


def test_sizes_are_read_as_open_clip_reads_them(tmp_path):
    make_shards(tmp_path, [3, 2])
    write(tmp_path / "sizes.json", '{"00000.tar": "3", "00001.tar": 2.0}')
    assert len(fl.webdataset(tmp_path, index="counts")) == 5
    write(tmp_path / "sizes.json", '{"00000.tar": 3, "00001.tar": 2.5}')
    with pytest.warns(UserWarning, match="no whole number for '00001"), pytest.raises(fl.Error):
        fl.webdataset(tmp_path, index="counts")


@pytest.mark.parametrize("said", [9, 11])
def test_a_wrong_count_is_an_error(nginx, tmp_path, said):
    write_stats(make_shards(tmp_path, [10]), [said])
    source = fl.webdataset(f"{nginx.url}/{nginx.publish(tmp_path)}/", index="counts")
    with pytest.raises(fl.Error, match=rf"00000\.tar holds (more|10) samples, .* says {said}"):
        keys_of(fl.Loader(source, FIELDS, 4))


def test_a_stream_starts_from_a_few_of_ten_thousand_shards(nginx, tmp_path, monkeypatch):
    (path,) = make_shards(tmp_path, [8])
    for number in range(1, 10_000):
        (tmp_path / f"{number:05}.tar").hardlink_to(path)
    monkeypatch.setattr(shard_plan, "MOST_INDEXED_BYTES", 1000)
    storage = fl.Storage()
    with pytest.warns(UserWarning, match="streamed"):
        source = fl.webdataset(
            f"{nginx.url}/{nginx.publish(tmp_path)}/{{00000..09999}}.tar", storage=storage
        )
    assert (source.index, len(source)) == ("stream", 80_000)
    assert storage.stats().network_bytes < 10_000 + 10 * path.stat().st_size


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_stream_loses_no_sample_and_resumes_exactly(nginx, tmp_path, monkeypatch, mode):
    paths = make_shards(tmp_path / "data", [400, 380, 0, 420, 390], mode, most_bytes=50)
    url = f"{nginx.url}/{nginx.publish(tmp_path / 'data')}/"
    source = fl.webdataset(url, index="stream")
    loader = fl.Loader(source, FIELDS, 100, shuffle=True, seed=3)
    epochs = [keys_of(loader) for _ in range(6)]
    assert {len(batch) for epoch in epochs for batch in epoch} == {100}
    assert len(epochs[0]) == len(loader) == len(source) // 100
    seen = collections.Counter(flat(flat(epochs)))
    assert set(seen) == set(samples_in(paths))
    assert max(seen.values()) - min(seen.values()) <= 3

    loader.set_epoch(4)
    keys_of(loader, 5)
    # As on nodes that have not counted any shard.
    monkeypatch.setenv("FEEDLINE_CACHE", str(tmp_path / "elsewhere"))
    for _ in range(2):
        assert (
            on_ranks(fl.webdataset(url, index="stream"), 2, 100, loader.state_dict())[0]
            == epochs[4][5:]
        )


def test_a_stream_gives_no_sample_twice_before_its_shards_come_round(nginx, tmp_path):
    paths = make_shards(tmp_path, [64] * 20, most_bytes=2)
    source = fl.webdataset(f"{nginx.url}/{nginx.publish(tmp_path)}/", index="stream")
    assert sorted(flat(on_ranks(source, 2, 80)[0])) == sorted(samples_in(paths))


def test_a_stream_is_refused_where_every_sample_must_be_counted(shards):
    source = fl.webdataset(shards, index="stream")
    with pytest.raises(fl.Error, match=r'shuffle=False needs.*index="full"'):
        fl.Loader(source, FIELDS, 4)
    with pytest.raises(fl.Error, match="whole batches of 5000"):
        fl.Loader(source, FIELDS, 5000, shuffle=True)
    with pytest.raises(fl.Error, match="Grouping and packing need"):
        fl.Loader(source, FIELDS, 4, shuffle=True, batching=fl.Group("text"))


@pytest.mark.parametrize("index", ["counts", "stream"])
def test_without_an_index_a_bad_sample_is_replaced(tmp_path, index):
    for shard in range(3):
        members = {
            f"{shard}-{n}.{'bin' if n == 20 else 'txt'}": f"of {shard}-{n}".encode()
            for n in range(64)
        }
        write_stats([write_tar(tmp_path / f"{shard}.tar", members)], [64])
    loader = fl.Loader(
        fl.webdataset(tmp_path, index=index), FIELDS, 8, shuffle=True, on_error="skip"
    )
    assert len(flat(keys_of(loader))) == len(loader) * 8
    assert loader.failures
    assert all("no column 'txt'" in each.cause for each in loader.failures)


@pytest.mark.parametrize("index", ["counts", "stream"])
def test_a_truncated_shard_is_not_read_again_and_again(nginx, tmp_path, index):
    counts = [32] * 32
    paths = make_shards(tmp_path, counts)
    write_stats(paths, counts)
    paths[1].write_bytes(paths[1].read_bytes()[:30_000])
    paths[2].write_bytes(b"<html>" * 1000)
    storage = fl.Storage()
    source = fl.webdataset(f"{nginx.url}/{nginx.publish(tmp_path)}/", storage=storage, index=index)
    loader = fl.Loader(source, FIELDS, 16, shuffle=True, on_error="skip", max_failure_rate=0.5)
    seen = {key for _ in range(3) for key in flat(keys_of(loader))}
    assert seen >= set(samples_in(paths[3:]))
    assert {re.search(r"\d+\.tar is \w+", each.cause)[0] for each in loader.failures} == {
        "00001.tar is truncated",
        "00002.tar is not",
    }
    if index == "stream":
        assert len(loader.failures) <= 8
        assert storage.stats().network_bytes < 5 * sum(path.stat().st_size for path in paths)


def test_a_caption_is_read_without_its_large_sample(nginx, tmp_path):
    members = {
        f"{n}.{kind}": content
        for n in range(3)
        for kind, content in (("mp4", bytes(2**21)), ("txt", b"a"))
    }
    write_indexes([write_tar(tmp_path / "0.tar", members)])
    storage = fl.Storage()
    assert (
        rows(fl.webdataset(f"{nginx.url}/{nginx.publish(tmp_path)}/", storage=storage), "txt")
        == [(b"a",)] * 3
    )
    assert storage.stats().network_bytes < 2**19


def test_a_state_is_refused_by_another_order_of_the_same_shards(shards):
    state = fl.Loader(fl.webdataset(shards), FIELDS, 4, shuffle=True).state_dict()
    for options in ({"split": "shard"}, {"index": "counts"}, {"index": "stream"}):
        with pytest.raises(fl.Error, match=r"was a webdataset source and is a webdataset \("):
            fl.Loader(fl.webdataset(shards, **options), FIELDS, 4, True).load_state_dict(state)


def test_stale_sidecars_are_noticed(nginx, tmp_path):
    paths = make_shards(tmp_path, [4, 4])
    write_indexes(paths)
    url = f"{nginx.url}/{nginx.publish(tmp_path)}/"
    sound = paths[0].read_bytes()
    paths[0].write_bytes(sound + bytes(512))
    with pytest.warns(UserWarning, match=r"00000\.tar has another size"):
        assert fl.webdataset(url).index == "full"

    for path in paths:
        write_tar(path, {f"{path.stem}{n}.txt": b"x" for n in range(4)})
    write_indexes(paths)
    paths[0].write_bytes(paths[1].read_bytes())
    with pytest.raises(fl.StorageError, match=r"00000\.tar: Its index is of other content"):
        keys_of(fl.Loader(fl.webdataset(url), FIELDS, 4))
    sidecar = tmp_path / "00001.tar.fli"
    for content in (sidecar.read_bytes()[:-1], sidecar.read_bytes()[:-1] + b"?", b""):
        sidecar.write_bytes(content)
        with pytest.raises(fl.StorageError, match=r"00001\.tar\.fli: It is damaged"):
            keys_of(fl.Loader(fl.webdataset(f"{url}00001.tar"), FIELDS, 4))


@pytest.mark.parametrize(
    "text", ["", "{", "[]", '{"format": 1}', '{"format": 1, "shards": [{"name": 1}]}']
)
def test_a_damaged_catalogue_is_left_aside(nginx, tmp_path, text):
    make_shards(tmp_path, [4])
    write(tmp_path / CATALOGUE, text)
    with pytest.warns(UserWarning, match="left aside"):
        assert len(fl.webdataset(f"{nginx.url}/{nginx.publish(tmp_path)}/")) == 4


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    make_shards(tmp_path, [4])
    write(tmp_path / CATALOGUE, '{"format": 2}')
    with pytest.raises(fl.StorageError, match=r"format 2.*Upgrade"):
        fl.webdataset(tmp_path, index="sidecar")


def test_shards_in_s3_are_indexed_where_they_lie(s3, tmp_path):
    paths = make_shards(tmp_path, [5, 6])
    prefix = s3.put_folder(tmp_path)
    for path in paths:
        write_indexes([f"{prefix}/{path.name}"])
    write_indexes(paths)
    for name in (CATALOGUE, "00001.tar.fli"):
        assert s3.get(f"{prefix}/{name}") == (tmp_path / name).read_bytes()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert fl.webdataset(prefix).index == "sidecar"
