import bz2
import gzip
import itertools
import lzma
import os
import random
import resource
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from webdataset.tariterators import group_by_keys, tar_file_expander

import feedline
from cells import reader, rows, tar_bytes, types, write
from feedline import _core
from feedline.loader.sources.webdataset import webdataset

PAIR = [("a.jpg", b"A" * 700), ("a.cls", b"1"), ("b.jpg", b"B" * 700), ("b.cls", b"2")]


@pytest.fixture
def shard(tmp_path):
    return lambda members: webdataset(write(tmp_path / "a.tar", tar_bytes(members)))


def special(name, kind, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


def by_the_library(path, *names):
    with open(path, "rb") as stream:
        samples = group_by_keys(tar_file_expander([{"url": path, "stream": stream}]))
        return [(os.fsencode(each["__key__"]), *map(each.get, names)) for each in samples]


def reads_by(action):
    """The number of read calls, and their bytes, as the kernel counts them."""

    def count():
        with open("/proc/self/io", "rb", buffering=0) as file:
            counters = dict(line.split(b": ") for line in file.read(4096).splitlines())
        return int(counters[b"syscr"]), int(counters[b"rchar"])

    before = count()
    action()
    calls, size = (now - then for now, then in zip(count(), before, strict=True))
    return calls - 1, size


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_samples_are_those_of_the_webdataset_library(tmp_path, dialect, pack):
    stems = ["./0", "v1.0/é 猫", "deep/" * 25 + "k", os.fsdecode(b"\xff")]
    stems += [] if dialect == tarfile.USTAR_FORMAT else ["long" * 90]
    members = [special("v1.0", tarfile.DIRTYPE), ("__meta__/a.json", b"{}"), ("LICENSE", b"MIT")]
    for number, stem in enumerate(stems):
        image = random.Random(number).randbytes([0, 512, 513, 70_000, 5][number])
        members += [(f"{stem}.JPG", image), (f"{stem}.seg.png", b"mask"), (f"{stem}.txt", b"a\r\n")]
    path = write(tmp_path / "a.tar", pack(tar_bytes(members, dialect)))
    source = webdataset(path)
    assert source.columns == ("jpg", "seg.png", "txt", "__key__")
    for names in [("jpg", "seg.png", "txt"), ("txt",), ()]:
        assert rows(source, "__key__", *names) == by_the_library(str(path), *names)


@pytest.mark.parametrize("dialect", ["v7", "ustar", "oldgnu", "gnu", "posix"])
def test_the_tar_program_with_hard_links_and_files_from_macos(tmp_path, dialect):
    for name, content in [*PAIR, ("._a.jpg", b"fork"), ("__MACOSX/a.jpg", b""), ("c.cls", b"3")]:
        write(tmp_path / "in" / name, content)
    os.link(tmp_path / "in/a.jpg", tmp_path / "in/c.jpg")
    for name in ["a.tar", "a.tgz"]:
        command = ["tar", f"--format={dialect}", "--sort=name", "-caf", name, "-C", "in", "."]
        subprocess.run(command, cwd=tmp_path, check=True)
        assert rows(webdataset(tmp_path / name), "__key__", "jpg", "cls") == [
            (b"./a", b"A" * 700, b"1"),
            (b"./b", b"B" * 700, b"2"),
            (b"./c", b"A" * 700, b"3"),
        ]


@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_member_too_large_for_an_octal_size(tmp_path, dialect):
    huge = tarfile.TarInfo("a.mp4")
    huge.size = 9 << 30
    with open(tmp_path / "a.tar", "wb") as file:
        file.write(huge.tobuf(dialect))
        file.seek(huge.size, os.SEEK_CUR)
        file.write(tar_bytes(PAIR))
    source = webdataset(tmp_path)
    assert rows(source, "cls") == [(b"1",), (b"2",)]
    assert source.native().locality.run == 1
    with pytest.raises(_core.BadData, match="limit of 2 GiB"):
        rows(source, "mp4")


def test_columns_by_alternative_pattern_and_type(shard):
    names = ["a.png", "a.JPG", "a.1.jpg", "a.0.jpg", "a.txt", "a.cls", "a.json", "b.png"]
    source = shard((name, name.encode()) for name in names)
    assert rows(source, "jpg;png") == [(b"a.JPG",), (b"b.png",)]
    assert reader(source, "*.jpg")(0) == ([b"a.1.jpg", b"a.0.jpg"],)
    kinds = types(source, "TXT", "cls", "json", "png", "*.jpg", "txt", media=["txt"])
    assert kinds == ["STRING", "UNTYPED", "JSON", "BYTES", "LIST", "BYTES"]
    assert source.native().select([("jpg", True)]).read(0)[0][2].endswith("a.tar:a.JPG")
    assert source.native().describe(1).endswith("a.tar, sample b")
    with pytest.raises(_core.BadData, match=r"no column 'txt'\. It has 'png'"):
        rows(source, "txt")
    with pytest.raises(_core.BadData, match=r"a\.tar has no column 'webp'\. It has 'png', 'jpg'"):
        reader(source, "webp")


def test_a_dot_in_a_key_is_explained(shard):
    dotted = [("shot 2.0.jpg", b"image"), ("shot 2.0.cls", b"7")]
    for members in [dotted, PAIR + dotted]:
        with pytest.raises(_core.BadData, match=r"first dot.*'0\.jpg'"):
            rows(shard(members), "jpg")
    assert rows(shard(dotted), "*.jpg", "*.cls") == [([b"image"], [b"7"])]


def test_scattered_repeated_and_linked_members(shard):
    with pytest.raises(feedline.Error, match=r"'a' are not next to each other.*--sort=name"):
        shard(PAIR[::2] + PAIR[1::2])
    assert len(shard(PAIR + PAIR)) == 4
    with pytest.raises(_core.BadData, match="more than one member 'jpg'"):
        rows(shard([*PAIR, ("b.jpg", b"again")]), "jpg")
    with pytest.raises(_core.BadData, match="hard link to a file that the shard lacks"):
        rows(shard([special("a.jpg", tarfile.LNKTYPE, "gone.jpg")]), "jpg")
    with pytest.raises(feedline.Error, match=r"holds no sample\. Symbolic links"):
        shard([special("a.jpg", tarfile.SYMTYPE, "b.jpg")])


def test_joined_and_empty_shards(tmp_path):
    write(tmp_path / "0.tar", tar_bytes([]))
    write(tmp_path / "1.tar", tar_bytes(PAIR[:2]) + tar_bytes(PAIR[2:]))
    write(tmp_path / "2.tar", gzip.compress(tar_bytes(PAIR[2:])) + bytes(100))
    source = webdataset(tmp_path)
    assert rows(source, "cls") == [(b"1",), (b"2",), (b"2",)]
    assert source.identity.parts == 3


WHOLE = tar_bytes(PAIR)
DAMAGED = {
    "it is empty": b"",
    "first header, at byte 0": WHOLE[:300],
    "truncated.*'a.jpg', which starts at byte 0": WHOLE[:1000],
    "truncated.*'a.cls', which starts at byte 1536": WHOLE[:2560],
    "truncated.*'b.jpg', which starts at byte 2560": gzip.compress(WHOLE[:3100]),
    "at byte 2560, a header's checksum": WHOLE[:2560] + b"x" + WHOLE[2561:],
    "at byte 3072, what follows": WHOLE[:2560] + bytes(512) + WHOLE[3072:],
    "gzip data breaks off at byte 90": gzip.compress(WHOLE)[:90],
    "damaged gzip file: incorrect data check": gzip.compress(WHOLE)[:-8] + bytes(8),
    "not a tar file.*HTML": b"<html>Access denied</html>",
    "not a tar file.*no valid header": b"text\n" * 500,
    "bzip2": bz2.compress(WHOLE),
    "with xz": lzma.compress(WHOLE),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_shard_is_named_with_the_cause(tmp_path, cause):
    write(tmp_path / "0.tar", WHOLE)
    write(tmp_path / "1.tar", DAMAGED[cause])
    with pytest.raises(feedline.Error, match=rf"1\.tar .*{cause}"):
        webdataset(tmp_path)


def test_a_sample_is_one_read_and_large_unwanted_members_are_passed_over(shard):
    sizes = {"cls": 1, "mp4": 300_000, "txt": 9}
    source = shard((f"{key}.{end}", bytes(size)) for key in "ab" for end, size in sizes.items())
    everything, text = reader(source, *sizes), reader(source, "txt")
    everything(0), text(0)
    assert reads_by(lambda: everything(1))[0] == 1
    assert reads_by(lambda: text(1))[1] < 20_000


def test_more_shards_than_descriptors(tmp_path):
    for number in range(150):
        write(tmp_path / f"{number:03}.tar", tar_bytes([("a.cls", b"%d" % number)]))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir("/proc/self/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest * 2 + 50, limits[1]))
    try:
        labels = rows(webdataset(tmp_path), "cls")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert labels == [(b"%d" % number,) for number in range(150)]


@pytest.fixture(scope="module")
def large_gzip(tmp_path_factory):
    """17 MB of tar in gzip members of uneven sizes, whose blocks do not end on whole bytes."""
    draw = random.Random(0)
    images = [draw.randbytes(4000).hex().encode() * 7 for _ in range(300)]
    tar = tar_bytes((f"{number}.jpg", image) for number, image in enumerate(images))
    cuts = [0, 5_000_001, *range(5_000_001, 8_000_000, 30_000), len(tar)]
    packed = b"".join(gzip.compress(tar[a:b], 1) for a, b in itertools.pairwise(cuts))
    path = write(tmp_path_factory.mktemp("gzip") / "a.tar", packed)
    return webdataset(path), images, len(packed)


def test_a_seek_in_gzip_starts_from_a_checkpoint(large_gzip):
    source, images, stored_bytes = large_gzip
    read = reader(source, "jpg")
    for sample in [*range(299, 0, -9), 88, 89, 90, 0]:
        assert read(sample) == (images[sample],)
    assert reads_by(lambda: reader(source, "jpg")(290))[1] < stored_bytes / 5
    locality = source.native().locality
    assert 1 < locality.least_run <= locality.run


def test_threads_that_read_gzip_forwards_at_several_places_read_it_about_once(large_gzip):
    source, images, stored_bytes = large_gzip
    read = reader(source, "jpg", places=3)
    # Neighbours are swapped, as when one thread overtakes another.
    order = [(place + step) ^ 1 for step in range(100) for place in (0, 100, 200)]
    found = []
    with ThreadPoolExecutor(4) as threads:
        _, size = reads_by(lambda: found.extend(threads.map(read, order)))
    assert found == [(images[sample],) for sample in order]
    assert size < 1.5 * stored_bytes


def test_the_identity_follows_samples_and_order_and_not_the_packing(tmp_path):
    def digest(*packed):
        paths = [write(tmp_path / f"{n}.tar", each) for n, each in enumerate(packed)]
        return webdataset(paths).identity.digest

    assert digest(WHOLE) == digest(gzip.compress(tar_bytes(PAIR, tarfile.GNU_FORMAT)))
    one, other = tar_bytes(PAIR[:2]), tar_bytes(PAIR[2:])
    relabelled = tar_bytes([*PAIR[:3], ("b.cls", b"3")])
    assert len({digest(WHOLE), digest(relabelled), digest(one, other), digest(other, one)}) == 4
