import collections
import datetime
import decimal
import io
import json
import math
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pictures
from feedline import _core
from feedline._core import CellType
from feedline.errors import DecodeError, Error, StorageError
from feedline.loader.sources.parquet import groups, index, parquet, rows


def write(path, columns, group_rows=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=group_rows, **options)
    return path


def value(cell):
    kind, content, _ = cell
    if kind == CellType.LIST:
        return [value(item) for item in content]
    if kind in (CellType.JSON, CellType.UNTYPED):
        return json.loads(content)
    return {CellType.NULL: None, CellType.BYTES: content}.get(
        kind, content.decode("utf8", "replace")
    )


def cells(source, name, media=False):
    reader = source.native().select([(name, media)])
    return [reader.read(sample)[0] for sample in range(len(source))]


def column(source, name, media=False):
    return [value(cell) for cell in cells(source, name, media)]


def blob(number):
    return random.Random(number).randbytes(1000)


def decoders():
    return {thread for thread in threading.enumerate() if thread.name == "feedline-parquet"}


@pytest.fixture
def large(tmp_path, monkeypatch):
    """40 groups of 10 rows, which count as too many to keep."""
    monkeypatch.setattr(rows, "SMALL_BYTES", 0)
    monkeypatch.setattr(rows, "LEAST_CACHE_BYTES", 0)
    blobs = {"blob": [blob(number) for number in range(400)], "number": range(400)}
    return write(tmp_path / "large.parquet", blobs, 10, write_page_checksum=True)


@pytest.fixture
def decoded(monkeypatch):
    """How often pyarrow was asked for each row group."""
    counts = collections.Counter()
    real = pq.ParquetFile.iter_batches

    def counting(self, batch_size, row_groups, columns, **options):
        assert columns == ["blob"]
        counts.update(row_groups)
        return real(self, batch_size, row_groups, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", counting)
    return counts


def test_what_hugging_face_writes_reads_as_it_reads_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    images = [pictures.textured(20 + number, 16, seed=number) for number in range(7)]
    features = {
        "image": datasets.Image(),
        "pages": [datasets.Image()],
        "label": datasets.ClassLabel(names=["cat", "dog"]),
        "caption": datasets.Value("string"),
        "score": datasets.Value("float32"),
        "objects": {"box": [[datasets.Value("float32")]], "name": [datasets.Value("string")]},
        "grid": datasets.Array2D((2, 2), "int32"),
    }
    samples = [
        {
            "image": None if n == 3 else image,
            "pages": images[: n % 3],
            "label": ["cat", "dog"][n % 2],
            "caption": f'a "{n}",\né',
            "score": n / 10,
            "objects": {"box": [[0.1, n]] * n, "name": ["x"] * n},
            "grid": [[n, 1], [2, 3]],
        }
        for n, image in enumerate(images)
    ]
    oracle = datasets.Dataset.from_list(samples, datasets.Features(features))
    for part in range(2):
        oracle.shard(2, part, contiguous=True).to_parquet(
            tmp_path / f"{part}.parquet", batch_size=2
        )
    source = parquet(tmp_path)
    assert source.columns == (*features, "__key__")
    assert (len(source), source.identity.parts) == (7, 2)
    for name in ("label", "caption", "score", "objects", "grid"):
        assert column(source, name) == [sample[name] for sample in oracle]

    def pixels(image):
        image = Image.open(io.BytesIO(image)) if isinstance(image, bytes) else image
        return image and image.tobytes()

    assert [*map(pixels, column(source, "image", True))] == [pixels(s["image"]) for s in oracle]
    pages = [[*map(pixels, each)] for each in column(source, "pages", True)]
    assert pages == [[*map(pixels, sample["pages"])] for sample in oracle]


FLOATS = [0.1, 1.0, -0.0, 1e300, 5e-324, 1e15, 1e22, None, math.nan, math.inf, -math.inf]
TEXTS = ["", None, "12", 'é"\\\n\0\x1f', "12"]
LISTS = [[1, None], None, [3, 4], [5, 6]]
VALUES = {
    "int64": pa.array([-(2**63), None, 7]),
    "uint64": pa.array([2**64 - 1], pa.uint64()),
    "bool": pa.array([True, None, False]),
    "double": pa.array(FLOATS),
    "float": pa.array(FLOATS[:3] + FLOATS[7:], pa.float32()),
    "half": pa.array([0.1, 2.0, None]).cast(pa.float16()),
    "null": pa.nulls(3),
    "string": pa.array(TEXTS),
    "large_string": pa.array(TEXTS, pa.large_string()),
    "string_view": pa.array(TEXTS, pa.string_view()),
    "dictionary": pa.array(TEXTS).dictionary_encode(),
    "binary": pa.array([b"\xff", None, b""]),
    "large_binary": pa.array([b"\xff", None, b""], pa.large_binary()),
    "binary_view": pa.array([b"\xff" * 20, None, b""], pa.binary_view()),
    "fixed_binary": pa.array([b"ab", None, b"cd"], pa.binary(2)),
    "large_list": pa.array(LISTS, pa.large_list(pa.int8())),
    "list_view": pa.array(LISTS, pa.list_view(pa.int8())),
    "fixed_list": pa.array(LISTS[2:] * 2, pa.list_(pa.int8(), 2)),
    "list of floats": pa.array([FLOATS, []]),
    "list of text": pa.array([TEXTS, None, []]),
    "list of nothing": pa.array([[], [None]]),
    "list of a dictionary": pa.array([TEXTS], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
    "struct": pa.array([{'a"': 1, "b": [{"c": "x"}, None]}, None, {'a"': None, "b": None}]),
    "map": pa.array([[("k", 1), ("l", None)], None, []], pa.map_(pa.string(), pa.int8())),
}


@pytest.mark.parametrize("name", VALUES)
def test_values_are_pyarrow_s(tmp_path, name):
    path = write(tmp_path / "a.parquet", {"x.y": VALUES[name]}, 3)
    expected = VALUES[name].to_pylist()
    if name == "map":
        expected = json.loads(json.dumps(expected))
    # Unlike ==, this tells 1 from 1.0, and finds NaN equal to itself.
    assert repr(column(parquet(path), "x.y")) == repr(expected)


@settings(max_examples=15)
@given(
    st.lists(
        st.none()
        | st.fixed_dictionaries(
            {"t": st.lists(st.none() | st.text()), "f": st.none() | st.floats()}
        ),
        min_size=1,
    ),
    st.integers(1, 4),
)
def test_any_nested_value_survives_in_pieces_of_any_size(tmp_path_factory, values, piece_rows):
    kind = pa.struct({"t": pa.list_(pa.string()), "f": pa.float64()})
    array = pa.array(values, kind)
    path = write(tmp_path_factory.mktemp("nested") / "a.parquet", {"x": array}, 5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "_MOST_PIECE_ROWS", piece_rows)
        assert repr(column(parquet(path), "x")) == repr(array.to_pylist())


def test_cells_say_what_they_are(tmp_path):
    columns = {
        "float": [1.5, math.nan, -math.inf],
        "text": ["NaN"] * 3,
        "day": [datetime.date(2020, 1, 2)] * 3,
        "wait": [datetime.timedelta(seconds=1)] * 3,
        "price": [decimal.Decimal("1.50")] * 3,
        "json": pa.array(['{"a": 1}'] * 3, pa.json_()),
    }
    source = parquet(write(tmp_path / "a.parquet", columns))
    assert [cell[:2] for cell in cells(source, "float")] == [
        (CellType.JSON, b"1.5"),
        (CellType.UNTYPED, b"NaN"),
        (CellType.UNTYPED, b"-Infinity"),
    ]
    assert [cells(source, name)[0][:2] for name in list(columns)[1:]] == [
        (CellType.STRING, b"NaN"),
        (CellType.STRING, b"2020-01-02"),
        (CellType.JSON, b"1000000"),
        (CellType.JSON, b"1.50"),
        (CellType.JSON, b'{"a": 1}'),
    ]


def test_media_comes_from_the_row_or_from_beside_the_file(tmp_path, monkeypatch):
    beside = tmp_path / "data" / "a b.jpg"
    pairs = [{"bytes": b"in", "path": "x.jpg"}, {"bytes": None, "path": "a b.jpg"}, None]
    columns = {
        "pair": pairs,
        "pairs": [pairs, None, []],
        "path": ["a b.jpg", f"file://{beside}", ""],
        "paths": pa.array([[str(beside), None], [], None], pa.large_list(pa.string())),
        "bad": ["gone.jpg", "gs://bucket/a.jpg?token=secret", "\0"],
    }
    write(tmp_path / "data" / "a.parquet", columns)
    beside.write_bytes(b"out")
    monkeypatch.chdir(tmp_path)
    source = parquet("data/a.parquet")
    monkeypatch.chdir("/")
    assert [cell[1:] for cell in cells(source, "pair", True)[:2]] == [
        (b"in", "x.jpg"),
        (b"out", str(beside)),
    ]
    assert column(source, "pair") == [b"in", "a b.jpg", None]
    assert column(source, "pairs", True) == [[b"in", b"out"], None, []]
    assert column(source, "path", True) == [b"out", b"out", None]
    assert column(source, "paths", True) == [[b"out"], [], None]
    reader = source.native().select([("bad", True)])
    with pytest.raises(_core.StorageError, match=r"data/gone\.jpg: No such file.*file's folder"):
        reader.read(0)
    with pytest.raises(_core.StorageError, match=r"^(?!.*secret).*reads only files"):
        reader.read(1)
    with pytest.raises(_core.BadData, match="not a path"):
        reader.read(2)


def test_columns_are_found_by_case_alternative_and_pattern(tmp_path):
    columns = {
        "Image_1": [b"a", None],
        "image_id": [1, 2],
        "image_0": [[b"b", b"c"], [b"d"]],
        "PNG": [b"e", b"f"],
        "png": [b"g", b"h"],
        "deep": [{"a": b"x"}] * 2,
    }
    source = parquet(write(tmp_path / "a.parquet", columns))
    assert column(source, "IMAGE_ID") == [1, 2]
    assert column(source, "jpg;image_1;png", True) == [b"a", b"h"]
    assert column(source, "image_*", True) == [[b"a", b"b", b"c"], [b"d"]]
    assert column(source, "*_id;*1") == [[b"a", 1], [2]]
    for name, media, message in [
        ("label", False, "no column 'label'. The columns are: Image_1, image_id, .*__key__"),
        ("label*", False, "no column"),
        ("Png", True, "could be PNG or png"),
        ("image_id", True, "holds numbers.*fl.Value"),
        ("image_0", False, "holds lists of bytes.*fl.Image"),
        ("deep", False, "column of their own"),
    ]:
        with pytest.raises(_core.BadData, match=message):
            source.native().select([(name, media)])


def test_keys_are_stored_or_name_the_file_and_row(tmp_path):
    for folder in ("a", os.fsdecode(b"b\xff")):
        (tmp_path / folder).mkdir()
        write(tmp_path / "new", {"x": [1, 2]}, 1).rename(tmp_path / folder / "0.parquet")
    source = parquet(tmp_path)
    keys = [b"a/0.parquet:0", b"a/0.parquet:1", b"b\xff/0.parquet:0", b"b\xff/0.parquet:1"]
    assert [cell[1] for cell in cells(source, "__key__")] == keys
    assert column(source, "x") == [1, 2, 1, 2]
    assert source.native().describe(1) == f"{tmp_path}/a/0.parquet, row 1"
    stored = parquet(write(tmp_path / "k.parquet", {"__key__": [17, None]}))
    assert column(stored, "__key__") == ["17", "k.parquet:1"]


def test_files_may_differ_in_how_they_store_the_same_columns(tmp_path):
    write(tmp_path / "0.parquet", {"a": pa.nulls(1), "b": pa.array([1], pa.int8())})
    write(tmp_path / "1.parquet", {"c": pa.array([], pa.int8())})
    table = pa.table({"b": [2.5], "a": pa.array(["x"], pa.large_string())})
    with pq.ParquetWriter(tmp_path / "2.parquet", table.schema) as writer:
        writer.write_table(table.slice(0, 0))
        writer.write_table(table)
    source = parquet(tmp_path / "{0..2}.parquet")
    assert (column(source, "a"), column(source, "b")) == ([None, "x"], [1, 2.5])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"a": ["1"]}, r"'a' holds numbers in .*0\.parquet, but text in .*1\.parquet"),
        ({"a": [1], "b": [1]}, r"1\.parquet has a column 'b', and .*0\.parquet does not"),
        (pa.table([[1], [2]], ["a", "a"]), "two columns named 'a'"),
    ],
)
def test_differing_schemas_are_refused(tmp_path, other, message):
    with pytest.raises(DecodeError, match=message):
        parquet([write(tmp_path / "0.parquet", {"a": [1]}), write(tmp_path / "1.parquet", other)])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:-30], "is cut short"),
        (lambda data: b"a,b\n1,2\n", "is not a Parquet file: it starts with b'a,b"),
        (lambda data: b"<html>Not found</html>", "is an HTML"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"),
        (lambda data: data[:-8] + b"\xff\xff\xff\x7fPAR1", "has a damaged footer"),
        (lambda data: data[:20] + bytes(len(data) - 28) + data[-8:], "has a damaged footer"),
    ],
)
def test_a_bad_file_is_named(tmp_path, spoil, message):
    path = write(tmp_path / "bad.parquet", {"a": [1]})
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(DecodeError, match=f"bad.parquet {message}"):
        parquet(path)


def test_no_rows_no_file_and_no_pyarrow_are_explained(tmp_path, monkeypatch):
    with pytest.raises(DecodeError, match="no rows in"):
        parquet(write(tmp_path / "a.parquet", {"a": pa.nulls(0)}))
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(StorageError, match="not a regular file"):
        parquet(tmp_path / "pipe")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(Error, match="pip install pyarrow"):
        parquet(tmp_path)


def test_a_damaged_group_fails_only_its_own_rows(large, decoded):
    data = large.read_bytes()
    large.write_bytes(data.replace(blob(25)[:50], bytes(50), 1))
    reader = parquet(large).native().select([("blob", True)], 2)
    for sample in range(10, 40):
        if 20 <= sample < 30:
            with pytest.raises(_core.BadData, match=r"Row group 2 of .*large\.parquet is damaged"):
                reader.read(sample)
        else:
            assert value(reader.read(sample)[0]) == blob(sample)
    assert decoded == {1: 1, 2: 1, 3: 1}


def test_a_changed_file_is_noticed_and_a_touched_or_restored_one_is_read(large):
    original = large.read_bytes()
    reader = parquet(large).native().select([("number", False)], 2)
    os.utime(large, (1, 1))
    assert value(reader.read(0)[0]) == 0
    write(large, {"number": range(400, 800)}, 10)
    with pytest.raises(_core.StorageError, match=r"large\.parquet has changed"):
        reader.read(10)
    large.unlink()
    with pytest.raises(_core.StorageError, match="No such file"):
        reader.read(10)
    large.write_bytes(original)
    assert value(reader.read(10)[0]) == 10


def test_a_group_past_the_limit_is_refused(large, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "LARGEST_GROUP_BYTES", 5000)
    with pytest.raises(_core.BadData, match=r"Row group 0 .* past the limit.*row_group_size"):
        parquet(large).native().select([("blob", True)])
    assert column(parquet(large), "number") == list(range(400))
    repeated = parquet(write(tmp_path / "repeated.parquet", {"blob": [blob(0)] * 10}))
    with pytest.raises(_core.BadData, match="past the limit"):
        column(repeated, "blob")


def test_the_identity_follows_the_data_and_not_its_place(tmp_path):
    options = {"compression": None, "write_statistics": False}
    one, two = (write(tmp_path / f"{n}.parquet", {"x": [blob(n)]}, **options) for n in (1, 2))
    (tmp_path / "copy").mkdir()
    copies = [shutil.copy(path, tmp_path / "copy") for path in (one, two)]
    assert parquet(copies).identity == parquet([one, two]).identity
    assert len({parquet(urls).identity.digest for urls in (one, two, [one, two], [two, one])}) == 4
    assert column(pickle.loads(pickle.dumps(parquet(one))), "x") == [blob(1)]


def test_reopening_reads_only_the_footers_that_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE", str(tmp_path / "cache"))
    paths = [write(tmp_path / f"{n:02}.parquet", {"x": [n]}) for n in range(20)]
    first = parquet(paths).identity
    opened, real = [], index.read_footer
    monkeypatch.setattr(
        index, "read_footer", lambda f, access: opened.append(f.location) or real(f, access)
    )
    assert (parquet(paths).identity, opened) == (first, [])
    write(paths[19], {"x": [19, 20]})
    assert (column(parquet(paths), "x"), opened) == (list(range(21)), [str(paths[19])])
    (kept,) = (tmp_path / "cache").iterdir()
    kept.write_bytes(kept.read_bytes().replace(b"[1]", b"[9]"))
    assert len(parquet(paths)) == 21


def test_small_data_is_read_in_any_order_and_stays(large, decoded, monkeypatch):
    monkeypatch.setattr(rows, "SMALL_BYTES", 2**20)
    native = parquet(large).native()
    assert (native.locality.run, native.locality.least_run, native.locality.place_bytes) == (
        1,
        1,
        0,
    )
    reader = native.select([("blob", True)])
    order = random.Random(0).sample(list(range(400)) * 2, 800)
    with ThreadPoolExecutor(8) as pool:
        assert [value(cell) for (cell,) in pool.map(reader.read, order)] == [*map(blob, order)]
    assert decoded == dict.fromkeys(range(40), 1)


@pytest.mark.parametrize(("places", "step"), [(1, 1), (8, 1), (8, 2)])
def test_places_that_take_turns_decode_each_group_once_an_epoch(large, decoded, places, step):
    """With a step of 2, another rank reads the last row of each group."""
    native = parquet(large).native()
    assert (native.locality.run, native.locality.least_run) == (80, 20)
    assert 10_000 < native.locality.place_bytes < 15_000
    reader = native.select([("blob", True)], places)
    run = 400 // places
    for epoch in (1, 2):
        for sample in (place * run + at for at in range(0, run, step) for place in range(places)):
            assert value(reader.read(sample)[0]) == blob(sample)
        assert max(decoded.values()) == epoch
    # No more than the cache has room for can have stayed from the first epoch.
    assert decoded.total() >= 80 - (places + 2)


def test_a_group_outlives_its_last_row_only_briefly(large, decoded):
    reader = parquet(large).native().select([("blob", True)], 8)
    for sample in (9, 8):
        reader.read(sample)
    assert decoded[0] == 1
    for sample in [20] * 300 + [8]:
        reader.read(sample)
    assert decoded[0] == 2


def test_cancelling_wakes_those_who_wait(large, monkeypatch):
    entered, release = threading.Event(), threading.Event()

    def slow(*_, **__):
        entered.set()
        release.wait(30)
        return []

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", slow)
    reader = parquet(large).native().select([("blob", True)])
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(reader.read, sample) for sample in (0, 1, 50)]
        assert entered.wait(30)
        reader.cancel()
        assert ["cancelled" in str(each.exception(20)) for each in waiting] == [True] * 3
    release.set()


def test_threads_end_with_their_reader(large):
    before = decoders()
    reader = parquet(large).native().select([("blob", True)])
    reader.read(0)
    started = decoders() - before
    del reader
    for thread in started:
        thread.join(30)
    assert started and not started & decoders()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_makes_its_own_reader(large):
    native = parquet(large).native()
    reader = native.select([("blob", True)])
    reader.read(0)
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            with pytest.raises(_core.StorageError, match="before a fork"):
                reader.read(100)
            del reader
            status = int(value(native.select([("blob", True)]).read(100)[0]) != blob(100))
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert value(reader.read(200)[0]) == blob(200)


def test_the_interpreter_exits_cleanly_while_groups_are_being_decoded(large):
    script = """if True:
        import contextlib, itertools, sys, threading
        from feedline import _core
        from feedline.loader.sources.parquet import parquet, rows
        rows.SMALL_BYTES = rows.LEAST_CACHE_BYTES = 0
        reader = parquet(sys.argv[1]).native().select([("blob", True), ("number", False)], 4)
        def read(first):
            with contextlib.suppress(_core.StorageError):
                for sample in itertools.cycle(range(first, 400, 30)):
                    reader.read(sample)
        for first in (0, 10, 20):
            threading.Thread(target=read, args=(first,), daemon=True).start()
        print(len([reader.read(sample) for sample in range(400)]), "pandas" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", script, large], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"400 False\n", b"")
