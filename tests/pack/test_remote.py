"""scan, pack and index on a real S3 server and nginx, against the same data on disk."""

import json
import shutil
from dataclasses import replace

import pytest

import feedline as fl
from feedline.cli.main import main
from feedline.pack import PackOptions, pack
from feedline.scan.data import Data
from feedline.scan.survey import scan
from tars import samples_in, write_tar
from videos import make_video

OPTIONS = PackOptions(shards=2)


@pytest.fixture(scope="module")
def data(photos, tmp_path_factory):
    root = tmp_path_factory.mktemp("remote")
    paths = sorted(photos.glob("*/*"))[::4]
    for path in paths:
        (folder := root / "loose" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    make_video(root / "loose/class 0/clip.mp4", frames=4)
    rows = [f"loose/{path.relative_to(photos)},a photo of {path.stem}" for path in paths]
    (root / "rows.csv").write_text("\n".join(["file,caption", *rows]))
    pack(root / "rows.csv", root / "indexed", OPTIONS)
    (root / "bare").mkdir()
    write_tar(root / "bare/0.tar", {f"{path.stem}.jpg": path.read_bytes() for path in paths[:4]})
    write_tar(root / "bare/1.tgz", {"a.jpg": paths[4].read_bytes()}, "w:gz")
    return root


def facts(name):
    found = scan(Data([name]))
    shards = found.shards and [(each.samples, each.size_bytes) for each in found.shards.each]
    videos = found.videos and replace(found.videos, open_s=None)
    return found.kind, found.images, videos, found.captions, shards, found.total_bytes, found.broken


@pytest.fixture(scope="module")
def prefix(data, seaweed):
    return seaweed.put_folder(data)


@pytest.mark.parametrize("name", ["loose", "rows.csv", "indexed", "bare/", "bare/{0.tar,1.tgz}"])
def test_remote_data_gives_what_local_data_does(data, prefix, s3, nginx, tmp_path, name):
    local = pack(f"{data}/{name}", tmp_path / "local", OPTIONS)
    for out, top in {
        "s3": prefix,
        "web": f"{nginx.url}/{nginx.publish(data)}",
    }.items():
        assert facts(f"{top}/{name}") == facts(f"{data}/{name}")
        remote = pack(f"{top}/{name}", tmp_path / out, OPTIONS)
        assert [*map(type(data).read_bytes, remote.shards)] == [
            *map(type(data).read_bytes, local.shards)
        ]


def test_no_secret_of_a_signed_address_is_stored(data, prefix, s3, tmp_path, capsys):
    url = s3.presign(f"{prefix}/loose/class 0/0.jpg")
    (sample,) = samples_in(pack(url, tmp_path).shards).values()
    assert sample["jpg"] == (data / "loose/class 0/0.jpg").read_bytes()
    assert main(["scan", url, "--json"]) == 0
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"Signature" not in written + capsys.readouterr().out.encode()


def test_a_remote_manifest_cannot_name_a_local_file(data, s3, tmp_path):
    s3.put(url := f"{s3.new_prefix()}/rows.csv", f"file\n{data}/loose/class 0/0.jpg\n".encode())
    found = scan(Data([url]))
    assert (found.images, len(found.broken)) == (None, 1)
    with pytest.raises(fl.DecodeError, match="no path below the remote root"):
        pack(url, tmp_path)


def test_index_writes_what_a_pack_does_and_changes_no_shard(data, s3, tmp_path, capsys):
    shards = [shutil.copy(path, tmp_path) for path in sorted((data / "indexed").glob("*.tar"))]
    prefix = s3.put_folder(tmp_path)
    assert main(["index", str(tmp_path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["samples"] == len(samples_in(shards)) == 6
    assert main(["index", prefix]) == 0
    written = list(tmp_path.iterdir())
    assert len(written) == 5
    for path in written:
        assert path.read_bytes() == (data / "indexed" / path.name).read_bytes()
        assert path.read_bytes() == s3.get(f"{prefix}/{path.name}")
    assert fl.webdataset(prefix).index == "sidecar"
    assert main(["index", str(shutil.copy(data / "bare/1.tgz", tmp_path))]) == 0
    assert "Only the count is kept of 1 shard" in capsys.readouterr().out
