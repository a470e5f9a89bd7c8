"""Each kind of source gives from a store what it gives from a disk."""

import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import feedline as fl
import pictures
from cells import rows, write
from feedline.loader.sources.patterns import expand
from feedline.storage.storage import StoredObject
from servers import Fault
from tars import write_tar

NAMES = ["plain", "a b", "a+b", "50%25", "é=ü&x", "no#1"]


@pytest.fixture(params=["s3", "http"])
def publish(request):
    """Gives the URL of a folder."""
    server = request.getfixturevalue("s3" if request.param == "s3" else "nginx")
    if request.param == "s3":
        return server.put_folder
    return lambda folder: f"{server.url}/{server.publish(folder)}"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for number, name in enumerate(NAMES):
        write(root / f"class {number % 2}" / name / f"{name}.jpg", f"content {number}")
    write(root / "class 1" / "empty.jpg")
    write(root / "class 1" / ".hidden.jpg", "hidden")
    write(root / "class 0" / "notes.txt", "other")
    return root


def test_a_folder(publish, tree):
    local, remote = fl.folder(tree), fl.folder(publish(tree))
    assert (remote.identity, remote.classes) == (local.identity, local.classes)
    columns = ("file", "label", "__key__")
    assert rows(remote, *columns, media=["file"]) == rows(local, *columns, media=["file"])
    assert rows(pickle.loads(pickle.dumps(remote)), "__key__") == rows(local, "__key__")


def test_a_folder_is_listed_anew(s3, tree):
    url = s3.put_folder(tree)
    before = fl.folder(url)
    s3.put(f"{url}/class 0/new.jpg", b"new")
    assert len(fl.folder(url)) == len(before) + 1


def test_a_listing_has_pages(s3, tmp_path):
    prefix, storage = f"{s3.new_prefix()}/nested/a+b", fl.Storage()
    names = [f"{number:04}.jpg" for number in range(999)] + [
        "d/0.jpg",
        "d/1.jpg",
        "d0.jpg",
        "e/0.jpg",
        "z.jpg",
    ]
    one = write(tmp_path / "one", "1")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: storage.upload(one, f"{prefix}/{name}"), names))
    storage.reset_stats()
    assert storage.list(prefix) == [StoredObject(f"{prefix}/{name}", 1) for name in names]
    assert storage.stats().requests == 2
    assert expand(f"{prefix}/*.jpg") == [f"{prefix}/{name}" for name in names if "/" not in name]
    with pytest.warns(UserWarning, match=r"\(1001\) are left out"):
        assert fl.folder(prefix).classes == ["d", "e"]


def test_a_cached_file_that_has_changed_is_fetched_again(nginx, tmp_path):
    image = write(tmp_path / "served/a.jpg", "old" * 1000)
    table = write(tmp_path / "a.csv", f"image\n{nginx.url}/{nginx.publish(image.parent)}/a.jpg\n")

    def read():
        storage = fl.Storage(cache=tmp_path / "cache")
        ((content,),) = rows(fl.manifest(table, storage=storage), "image", media=["image"])
        return content, storage.stats().network_bytes

    assert [read(), read()] == [(b"old" * 1000, 3000), (b"old" * 1000, 1)]
    image.write_text("new")
    assert [read(), read()] == [(b"new", 4), (b"new", 1)]


def test_a_dead_address_in_a_table_is_soon_given_up(nginx_proxy, tmp_path):
    nginx_proxy.inject(Fault("refuse", status=500))
    source = fl.manifest(write(tmp_path / "a.csv", f"image\n{nginx_proxy.url}/a.jpg\n"))
    with pytest.raises(fl.StorageError, match=r"a\.jpg: .* 500.*, at the last of 4 tries"):
        next(iter(fl.Loader(source, {"image": fl.Image("image")}, 1)))


def test_a_manifest_and_its_files(publish, tree, tmp_path):
    shutil.copytree(tree, tmp_path / "images")
    paths = [f"../images/class {n % 2}/{name}/{name}.jpg" for n, name in enumerate(NAMES)]
    write(tmp_path / "lists/a.jsonl", "\n".join(json.dumps({"f": path}) for path in paths))
    url = publish(tmp_path)
    local, remote = fl.manifest(tmp_path / "lists/a.jsonl"), fl.manifest(f"{url}/lists/a.jsonl")
    expected = rows(local, "f", media=["f"])
    assert remote.identity == local.identity
    assert rows(remote, "f", media=["f"]) == expected
    rooted = fl.manifest(tmp_path / "lists/a.jsonl", root=f"{url}/lists")
    assert rows(rooted, "f", media=["f"]) == expected


def test_a_remote_manifest_names_no_local_file(nginx, tmp_path):
    secret = write(tmp_path / "private.jpg", "private")
    write(tmp_path / "served/a.csv", f"image\n{secret}\n{secret.as_uri()}\n")
    source = fl.manifest(f"{nginx.url}/{nginx.publish(tmp_path / 'served')}/a.csv")
    loader = iter(fl.Loader(source, {"image": fl.Image("image")}, 1))
    for _ in range(2):
        with pytest.raises(fl.Error, match="give a local `root`"):
            next(loader)


def test_the_urls_of_a_local_manifest_are_fetched_side_by_side(
    nginx, nginx_proxy, photos, tmp_path
):
    url = f"{nginx_proxy.url}/{nginx.publish(photos)}"
    paths = sorted(path.relative_to(photos) for path in photos.rglob("*.jpg")) * 2
    table = write(
        tmp_path / "a.csv", "\n".join(["image", *(f"{url}/{quote(str(p))}" for p in paths)])
    )
    nginx_proxy.inject(Fault("delay", seconds=0.3))
    source = fl.manifest(table, storage=fl.Storage(concurrency=20, hedge=False))
    (batch,) = fl.Loader(source, {"image": fl.Image("image")}, len(paths), threads=1)
    assert all(
        torch.equal(got, fl.load_image(photos / p))
        for got, p in zip(batch["image"], paths, strict=True)
    )
    assert 8 < nginx_proxy.most_in_flight() <= 20


def test_parquet_fetches_only_the_wanted_columns(publish, tmp_path):
    for part in range(2):
        blobs = [os.urandom(30_000) for _ in range(40)]
        table = pa.table(
            {"n": range(40 * part, 40 * part + 40), "blob": blobs, "f": ["x.jpg"] * 40}
        )
        pq.write_table(table, tmp_path / f"{part}.parquet", row_group_size=16)
    write(tmp_path / "x.jpg", "beside")
    storage = fl.Storage()
    local, remote = fl.parquet(tmp_path), fl.parquet(publish(tmp_path), storage=storage)
    assert remote.identity == local.identity
    storage.reset_stats()
    assert rows(remote, "n", "__key__") == rows(local, "n", "__key__")
    assert storage.stats().network_bytes < 40 * 30_000 / 4
    assert rows(remote, "blob", "f", media=["blob", "f"]) == rows(
        local, "blob", "f", media=["blob", "f"]
    )


def test_a_folder_of_frames(publish, tmp_path):
    for number in range(12):
        path = write(tmp_path / "jump" / "clip" / f"{number}.png")
        pictures.textured(24, 16, seed=number).save(path)
    fields = {"clip": fl.Video("file", fl.Uniform(4))}
    (local,), (remote,) = (
        fl.Loader(fl.folder(root, frame_folders=True), fields, 1)
        for root in (tmp_path, publish(tmp_path))
    )
    assert torch.equal(remote["clip"], local["clip"])


@pytest.mark.parametrize(
    "pattern", ["", "/", "/a/*.tar", "/**/*.tar", "/*/1.tar", "/a/{0..1}.tar", "/a/[01].tar", "/a"]
)
def test_patterns_name_what_they_name_on_a_disk(publish, tmp_path, pattern):
    for name in ("a/0.tar", "a/1.tar", "a/2.tar", "a/.3.tar", "a/4.txt", "b/1.tar", "b/c/0.tar"):
        write(tmp_path / name, "x")
    url = publish(tmp_path)
    remote = [name.removeprefix(url) for name in expand(url + pattern, [".tar"])]
    assert remote == [
        os.path.normpath(name).removeprefix(str(tmp_path))
        for name in expand(f"{tmp_path}{pattern}", [".tar"])
    ]


def test_what_is_missing_is_named(publish, tmp_path):
    write_tar(tmp_path / "0.tar", {"a.txt": b"a"})
    url = publish(tmp_path)
    for name, message in {
        "{0..1}.tar": r"/1\.tar: It does not exist",
        "*.tgz": "No object matches",
        "none/": "holds no .tar|does not exist",
    }.items():
        with pytest.raises(fl.StorageError, match=message):
            fl.webdataset(f"{url}/{name}")


def test_a_signed_url_is_used_and_never_shown(s3, tmp_path, monkeypatch):
    write_tar(tmp_path / "0.tar", {"a.txt": b"a", "b.txt": b"b"})
    url = s3.presign(f"{s3.put_folder(tmp_path)}/0.tar")
    monkeypatch.setenv("FEEDLINE_CACHE", str(tmp_path / "indexes"))
    source = fl.webdataset(url, storage=fl.Storage(cache=tmp_path / "cache"))
    assert rows(source, "txt") == [(b"a",), (b"b",)]
    with pytest.raises(fl.Error) as caught:
        next(iter(fl.Loader(source, {"image": fl.Image("txt")}, 1)))
    written = [path.read_bytes().decode("latin-1") for path in tmp_path.glob("*/*")]
    assert len(written) > 2
    query = url.partition("?")[2]
    assert not any(query in text for text in [*written, str(caught.value), repr(source)])


def test_a_forked_child_opens_its_own_connections(nginx, tree):
    storage = fl.Storage()
    url = f"{nginx.url}/{nginx.publish(tree)}/class 0/plain/plain.jpg"
    assert storage.read(url) == b"content 0"
    nginx.clear()
    if (child := os.fork()) == 0:
        try:
            os._exit(storage.read(url, 2, 3) != b"nte")
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert storage.read(url, 8, 100) == b"0"
    assert storage.read(url, 9) == b""
    assert nginx.traffic().connections == 2
