"""Drawing from each kind of DATA, and telling a copy of it from an empty place."""

import shutil

import pyarrow
import pytest
import torch
from pyarrow import parquet

import feedline as fl
from feedline.pack import PackOptions, pack
from feedline.scan.data import Data, open_data
from feedline.study.comparison import places
from feedline.study.comparison.draw import Draw
from feedline.study.comparison.original import original, shard_samples

STORAGE = {"cache": False, "retries": 0}


def drawn(data, scratch, samples=16, most_bytes=1 << 30):
    data = Data([str(data)])
    opened, _ = open_data(data)
    scratch.mkdir()
    draw = Draw(opened, scratch / "loose", seed=0)
    stored = draw.fill(samples, most_bytes, batch_size=2)
    return draw, stored, original(data, opened, draw, 16, scratch, fl.Storage(**STORAGE))


@pytest.fixture(scope="module")
def kinds(photos, tmp_path_factory):
    """For each kind: DATA, and the folder that a copy has to mirror."""
    shards, listed = tmp_path_factory.mktemp("shards"), tmp_path_factory.mktemp("listed") / "set"
    pack([str(photos)], shards, PackOptions(shard_samples=10))
    shutil.copytree(photos, listed)
    names = sorted(str(path.relative_to(listed)) for path in listed.rglob("*.jpg"))
    (listed / "list.csv").write_text("image\n" + "\n".join(names))
    tables = tmp_path_factory.mktemp("tables")
    rows = {"image": [(listed / name).read_bytes() for name in names]}
    parquet.write_table(pyarrow.table(rows), tables / "part 0.parquet", row_group_size=5)
    return {
        "parquet": (tables / "part 0.parquet", tables),
        "folder": (photos, photos),
        "shards": (shards / "*.tar", shards),
        "manifest": (listed / "list.csv", listed),
    }


def pixels(feed):
    source = feed.open(fl.Storage(**STORAGE))
    (batch,) = fl.Loader(source, {"image": fl.Image(feed.column)}, len(source))
    return batch["image"]


@pytest.mark.parametrize("kind", ["folder", "shards", "manifest", "parquet"])
def test_copies_are_found_and_give_the_same_samples(kinds, kind, photos, s3, nginx, tmp_path):
    data, root = kinds[kind]
    draw, _, found = drawn(data, tmp_path / "scratch")
    contents = {path.read_bytes() for path in draw.folder.iterdir()}
    assert len(contents) == 16 and contents < {p.read_bytes() for p in photos.rglob("*.jpg")}
    shutil.copytree(root, tmp_path / "copy")
    copies = [str(tmp_path / "copy"), s3.put_folder(root), f"{nginx.url}/{nginx.publish(root)}"]
    empty = [str(tmp_path / "new"), s3.new_prefix()]
    own, *others = places.find([*copies, str(root), *empty], found, fl.Storage(**STORAGE))
    assert [each.use for each in others] == ["copy"] * 3 + ["trial"] * 2
    assert len({each.name for each in others}) == 5
    expected = pixels(found.at(own.address))
    for each in others[:3]:
        theirs = pixels(found.at(each.address))
        assert len(theirs) == len(expected) and all(map(torch.equal, theirs, expected))


@pytest.mark.parametrize("kind", ["folder", "shards", "manifest"])
@pytest.mark.parametrize("server", ["s3", "http"])
def test_remote_data_is_drawn_from_and_has_local_copies(kinds, kind, server, s3, nginx, tmp_path):
    data, root = kinds[kind]
    web = nginx.url.replace("://", "://user:hunter2@")
    base = s3.put_folder(root) if server == "s3" else f"{web}/{nginx.publish(root)}"
    draw, _, found = drawn(str(data).replace(str(root), base), tmp_path / "scratch")
    assert len(draw.drawn) == 16
    own, copy = places.find([str(root)], found, fl.Storage(**STORAGE))
    assert (own.address, copy.use) == (base, "copy")
    pairs = zip(*(pixels(found.at(each.address)) for each in (own, copy)), strict=True)
    assert all(torch.equal(*pair) for pair in pairs)


def test_a_place_that_holds_something_else_is_refused(photos, s3, nginx, tmp_path):
    _, _, found = drawn(photos, tmp_path / "scratch")
    other = tmp_path / "other"
    (other / found.files[0]).parent.mkdir(parents=True)
    (other / found.files[0]).write_text("another file of that name")
    with_secret = nginx.url.replace("://", "://user:hunter2@") + f"/{nginx.publish(other)}"
    for location in (str(other), s3.put_folder(other), with_secret):
        with pytest.raises(fl.Error, match="differs from DATA's") as refusal:
            places.find([location], found, fl.Storage(**STORAGE))
        assert "hunter2" not in str(refusal.value)


def test_a_shelf_removes_its_own_and_nothing_else(photos, tmp_path):
    place, said = places.Place("folder", str(tmp_path / "a" / "b"), "trial"), []
    with places.shelf(place, "1", None, said.append) as shelf:
        assert len(fl.folder(shelf.put(photos))) == 24
        (tmp_path / "a" / "theirs").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["a", "theirs"]
    assert all(shelf.address in line for line in said) and len(said) == 2


def test_the_trial_set_is_bounded_and_passes_over_broken_files(photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    (data / "class 0" / "0.jpg").write_bytes(b"broken")
    draw, stored, _ = drawn(data, tmp_path / "all", samples=51)
    assert (len(stored), len(draw.drawn), draw.left_out) == (50, 23, 1)
    assert len(fl.folder(draw.folder)) == 50
    assert all(f"class {each.label}" in each.name for each in stored)
    most_bytes = sum(each.size_bytes for each in stored[:7])
    draw, few, _ = drawn(data, tmp_path / "few", most_bytes=most_bytes)
    assert [each.name for each in few] == [each.name for each in stored[:6]]
    assert len(list(draw.folder.iterdir())) == 6


def test_the_shards_of_data_are_counted(kinds):
    assert sum(counts := shard_samples(open_data(Data([str(kinds["shards"][0])]))[0])) == 24
    assert len(counts) == 3
