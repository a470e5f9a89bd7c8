"""What each kind of data becomes, as the webdataset library, GNU tar and fl.webdataset read it."""

import io
import json
import os
import subprocess
import tarfile
import warnings

import pytest
import webdataset
from PIL import Image

import feedline as fl
import pictures
from feedline.cli.main import main
from feedline.pack import PackOptions, pack
from tars import samples_in, write_tar


def encoded(seed, kind="JPEG"):
    pictures.textured(24 + seed, 20, seed=seed).save(stored := io.BytesIO(), kind)
    return stored.getvalue()


def test_a_folder_is_read_back_by_three_programs(photos, tmp_path):
    packed = pack([photos], tmp_path / "out", PackOptions(shard_samples=7))
    assert (packed.samples, packed.shard_samples) == (24, [6, 6, 6, 6])
    assert packed.total_bytes == sum(path.stat().st_size for path in packed.shards)
    classes = json.loads((tmp_path / "out/feedline-pack.json").read_text())["classes"]
    sizes = json.loads((tmp_path / "out/sizes.json").read_text())
    assert sizes == {path.name: len(samples_in([path])) for path in packed.shards}

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shards = webdataset.WebDataset(list(map(str, packed.shards)), shardshuffle=False)
        read = list(shards.decode("pil"))
    assert len({each["__key__"] for each in read}) == 24
    for each in read:
        original = photos / each["source_key"].decode()
        assert classes[each["cls"]] == original.parent.name
        assert each["jpg"].tobytes() == Image.open(original).tobytes()

    for shard in packed.shards:
        assert (
            subprocess.run(["tar", "xf", shard, "-C", tmp_path], capture_output=True).stderr == b""
        )
    for each in read:
        original = photos / each["source_key"].decode()
        assert (tmp_path / f"{each['__key__']}.jpg").read_bytes() == original.read_bytes()

    fields = {"key": fl.Text("source_key"), "label": fl.Value("cls")}
    (batch,) = fl.Loader(fl.webdataset(tmp_path / "out"), fields, batch_size=24)
    assert batch["key"] == [each["source_key"].decode() for each in read]
    assert batch["label"].tolist() == [each["cls"] for each in read]


def test_names_with_dots_and_odd_bytes_are_kept_and_never_become_keys(tmp_path):
    names = ["a.b.JPEG", "a.b.png", os.fsdecode(b"caf\xe9\n" + b"x" * 200 + b".webp"), "c.bmp"]
    (data := tmp_path / "data").mkdir()
    for seed, (name, kind) in enumerate(zip(names, ["JPEG", "PNG", "WEBP", "BMP"], strict=True)):
        (data / name).write_bytes(encoded(seed, kind))
    for out, given in {"folder": [data], "files": [data / name for name in names]}.items():
        read = samples_in(pack(given, tmp_path / out).shards).values()
        assert len(read) == 4
        for each in read:
            original = data / os.fsdecode(each["source_key"])
            assert each[original.suffix[1:].lower()] == original.read_bytes()


def test_a_csv_keeps_every_column(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(0))
    (tmp_path / "bare").write_bytes(encoded(1, "PNG"))
    (tmp_path / "bitmap").write_bytes(encoded(2, "BMP"))
    text = 'File,Caption,label,id,junk\na.jpg,"Say ""hi""\n\\ é",3,007,x\n'
    text += "bare,,cat,8,y\nbitmap,b,1,9,z\n"
    (tmp_path / "rows.csv").write_text(text)
    arguments = [tmp_path / "rows.csv", tmp_path / "out", "--media", "file", "--drop", "junk"]
    assert main(["pack", *map(str, arguments), "--no-shuffle"]) == 0
    first, second, third = samples_in((tmp_path / "out").glob("*.tar")).values()
    caption = 'Say "hi"\n\\ é'
    row = {"File": "a.jpg", "Caption": caption, "label": "3", "id": "007"}
    assert json.loads(first.pop("json")) == row
    assert first == {"jpg": encoded(0), "txt": caption.encode(), "cls": b"3", "source_key": b"0"}
    assert (second["png"], second["txt"], "cls" in second) == (encoded(1, "PNG"), b"", False)
    assert third["bmp"] == encoded(2, "BMP")


def test_json_rows_of_several_kinds(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number in (1, 2, 10):
        (frames / f"{number}.jpg").write_bytes(encoded(number))
    rows = [
        {"Left.Eye": "frames/1.jpg", "more": ["frames/10.jpg", "frames/2.jpg"], "n": {"a": [1.5]}},
        {"more": "frames", "__key__": "clip.7"},
        {"text": "alone", "more": None},
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = PackOptions(shuffle=False, media=["Left.Eye", "more"])
    read = list(
        samples_in(pack(tmp_path / "rows.jsonl", tmp_path / "out", options).shards).values()
    )
    assert [each.pop("source_key") for each in read] == [b"0", b"clip.7", b"2"]
    del rows[1]["__key__"]
    assert [json.loads(each.pop("json")) for each in read] == rows
    assert [each.pop("txt") for each in read] == [b"", b"", b"alone"]
    assert read == [
        {"left_eye.jpg": encoded(1), "more.0000.jpg": encoded(10), "more.0001.jpg": encoded(2)},
        {"more.0000.jpg": encoded(1), "more.0001.jpg": encoded(2), "more.0002.jpg": encoded(10)},
        {},
    ]


def test_shards_with_clashing_keys_keep_their_members_through_two_packs(tmp_path):
    long = "y" * 150 + ".npy"
    stored = [
        {"0.jpg": encoded(0), "0.txt": b"one", f"0.{long}": b"\x93NUMPY"},
        {"0.seg.PNG": encoded(1, "PNG"), "0.json": b"{}", "./d.e/1.jpg": encoded(2)},
    ]
    paths = [
        write_tar(tmp_path / "0.tar", stored[0]),
        write_tar(tmp_path / "1.tgz", stored[1], "w:gz"),
    ]
    once = pack(paths, tmp_path / "once", PackOptions(shuffle=False))
    twice = pack(tmp_path / "once", tmp_path / "twice", PackOptions(shuffle=False))
    assert list(samples_in(once.shards).values()) == [
        {"jpg": encoded(0), "txt": b"one", long: b"\x93NUMPY", "source_key": b"0"},
        {"seg.png": encoded(1, "PNG"), "json": b"{}", "source_key": b"0"},
        {"jpg": encoded(2), "source_key": b"./d.e/1"},
    ]
    assert samples_in(twice.shards) == samples_in(once.shards)
    listed = subprocess.run(["tar", "tf", once.shards[0]], capture_output=True, text=True).stdout
    assert f"000000000.{long}" in listed.split()
    assert long in fl.webdataset(once.shards).columns


def test_parquet(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    columns = {
        "image": [
            {"bytes": encoded(0), "path": "a.JPEG"},
            {"bytes": encoded(1, "PNG"), "path": None},
        ],
        "frames": [[encoded(2), encoded(3)], None],
        "vector": [b"\0\1", b"\2"],
        "caption": ["one", None],
        "label": [4, 5],
        "tags": [["a"], []],
        "nested": [{"blob": b"x"}, None],
    }
    parquet.write_table(pyarrow.table(columns), path := tmp_path / "part.parquet")
    with pytest.raises(fl.Error, match=r"'nested' holds bytes inside.*--drop"):
        pack(path, tmp_path / "out", PackOptions(media=["image", "frames"]))
    options = PackOptions(shuffle=False, media=["image", "frames"], drop=["nested"])
    first, second = samples_in(pack(path, tmp_path / "out", options).shards).values()
    assert json.loads(first.pop("json")) == {"caption": "one", "label": 4, "tags": ["a"]}
    assert first == {
        "image.jpeg": encoded(0),
        "frames.0000.jpg": encoded(2),
        "frames.0001.jpg": encoded(3),
        "vector.bin": b"\0\1",
        "txt": b"one",
        "cls": b"4",
        "source_key": b"part.parquet:0",
    }
    assert (second["image.png"], second["txt"]) == (encoded(1, "PNG"), b"")


@pytest.mark.parametrize("length", [1, 100, 101, 988, 989, 990, 991])
@pytest.mark.parametrize("size", [0, 2**33 - 1, 2**33])
def test_headers_at_the_limits_of_ustar(length, size):
    header = fl._core.tar_header("n" * length, size)
    with tarfile.open(fileobj=io.BytesIO(header), mode="r|") as tar:
        member = tar.next()
    assert (member.name, member.size, member.offset_data) == ("n" * length, size, len(header))
