import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import feedline
from cells import reader, rows, tar_bytes, types, write
from feedline import _core
from feedline.loader.sources.manifest import manifest

TABLE = [
    ("a b.jpg", 'a "big", red\r\ncat'),
    ("b.jpg", " café; 猫|😀 "),
    ("c.jpg", ""),
    ("d.jpg", "d"),
]
OBJECTS = [{"file": file, "caption": caption} for file, caption in TABLE]


def saved(table=TABLE, header=("file", "caption"), **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows([header, *table] if header else table)
    return text.getvalue()


def texts(source, *names):
    return [tuple(cell.decode() for cell in row) for row in rows(source, *names)]


@pytest.fixture
def load(tmp_path):
    return lambda content, name="a.csv", **options: manifest(
        write(tmp_path / name, content), **options
    )


CSV = saved()
LINES = "".join(json.dumps(each) + "\n" for each in OBJECTS)
AS_PEOPLE_SAVE_IT = {
    "clean.csv": CSV,
    "bom.csv": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf16.txt": saved(delimiter="\t").encode("utf-16"),
    "utf16be.csv": ("\ufeff" + CSV).encode("utf-16-be"),
    "gzip.csv.gz": gzip.compress(CSV.encode()),
    "semicolons.csv": saved(delimiter=";"),
    "tabs.csv": saved(delimiter="\t"),
    "pipes.csv": saved(delimiter="|"),
    "declared.csv": "sep=:\r\n" + saved(delimiter=":"),
    "lf.csv": saved(lineterminator="\n"),
    "cr.csv": saved(lineterminator="\r"),
    "doubled-breaks.csv": saved(lineterminator="\r\r\n"),
    "blank-rows.csv": "\n,\n" + saved([TABLE[0], (), ("", ""), (" ",), *TABLE[1:]]) + ",\n\n",
    "title.csv": "Training set; part 1\n" + CSV,
    "padded-title.csv": "Training set,\n,\n" + CSV,
    "wide-title.csv": "Cats, March\n\n" + CSV,
    "close-title.csv": "Cats, March\n" + CSV,
    "wider-title.csv": "Cats, dogs, and birds\n" + CSV,
    "comments.csv": "# Cats, March\n" + CSV,
    "header-case.csv": saved(header=(" File ", " CAPTION")),
    "no-last-break.csv": CSV.rstrip(),
    "trailing-delimiters.csv": saved(lineterminator=",\r\n"),
    "pandas-index.csv": saved([(n, *row) for n, row in enumerate(TABLE)], ("", "file", "caption")),
    "joined.csv": saved(TABLE[:1]) + "\ufeff" + saved(TABLE[1:]),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2, ensure_ascii=False).encode("utf-16"),
    "held.json": json.dumps({"info": {"a": [{}]}, "ids": [1, 2], "data": OBJECTS, "n": 3}),
    "array.jsonl": json.dumps(OBJECTS, indent=1),
    "lines.jsonl": LINES,
    "lines.json": "\ufeff\n" + LINES.replace("\n", " \r\n\r\n").rstrip(),
    "lines.txt": LINES.replace("\n", "\r").replace('"file"', '"File"'),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_a_manifest_as_people_save_it_reads_as_a_clean_one(load, name):
    source = load(AS_PEOPLE_SAVE_IT[name], name)
    assert texts(source, "file", "caption") == TABLE
    assert texts(source, "__key__") == [("0",), ("1",), ("2",), ("3",)]


@pytest.mark.parametrize(
    ("encoding", "caption"),
    [("cp1252", "café “" + "€" * 99), ("latin-1", "é"), ("cp932", "表|猫"), ("cp1255", "שלום")],
)
def test_a_named_encoding_is_read_unless_a_byte_order_mark_says_otherwise(load, encoding, caption):
    table = f"file,caption\na.jpg,{caption}"
    lines = json.dumps({"file": "a.jpg", "caption": caption}, ensure_ascii=False)
    for content in (table.encode(encoding), table.encode("utf-8-sig"), lines.encode(encoding)):
        assert texts(load(content, encoding=encoding), "caption") == [(caption,)]


def test_each_encoding_has_its_own_index_and_a_wrong_one_is_refused(tmp_path):
    path = write(tmp_path / "a.csv", b"caption\n\xe9\x98\n")
    assert texts(manifest(path, encoding="cp1252"), "caption") == [("é\u02dc",)]
    with pytest.raises(feedline.Error, match="line 2: the text is not valid cp1251"):
        manifest(path, encoding="cp1251")
    with pytest.raises(ValueError, match="encoding must be"):
        manifest(path, encoding="excel")


def test_a_title_above_one_column_is_skipped_and_a_row_with_no_path_is_not(load):
    assert texts(load("My cats\nimage\na.jpg\n"), "image") == [("a.jpg",)]
    assert texts(load("image\nno_image\na.jpg\n"), "image") == [("no_image",), ("a.jpg",)]
    assert texts(load("src\nmissing\na.jpg\n"), "src") == [("missing",), ("a.jpg",)]


REFUSED = {
    "line 3: the text is not UTF-8.*encoding=": "file,caption\na.jpg,a\nb.jpg,café\n".encode(
        "cp1252"
    ),
    "starts with null bytes": CSV.encode("utf-16-le"),
    "line 2: the text holds a null byte": "file\na.jpg\0",
    "it is a tar file": tar_bytes([("a.jpg", b"")]),
    "holds 's3://...', so it is data": "s3://b/a.jpg?signature=SECRET,a cat\n",
    "line 3: the text is not valid UTF-16": "a\nb\n".encode("utf-16") + b"\0\xdc\n\0",
    "line 4: the row has 3 fields.* 2 columns": 'file,caption\na.jpg,"a\nb"\nb.jpg,a, b\nc.jpg,c\n',
    "line 2: the row has 3 fields": "file,caption,\na.jpg,a, b\nb.jpg,a, b\n",
    "line 3: the row has 1 fields": "file,caption\ra.jpg,a\rb\rc.jpg,c\r",
    "line 2: a quote is never closed": 'file,caption\na.jpg,"a\nb.jpg,b\n',
    "line 2: a field starts with a quote": 'file,caption\na.jpg,"a\nb.jpg,"b"\n',
    "line 2: a quote is closed only in.* later row": 'file,caption\na.jpg,"a\nb.jpg,5"\n',
    "line 3: a quote is never": 'file\tcaption\na.jpg\t"a ""b"""\nb.jpg\t"cut',
    "line 1: .*no header.*`columns`": saved(header=None),
    "holds no rows": "file,caption\n",
    "holds no rows. Check": "[]",
    "is not a manifest: it is a zip archive or a spreadsheet": b"PK\3\4" + bytes(40),
    "line 3: .*may be truncated": '[{"a": 1},\n{"a": 2},\n{"a": ',
    "line 2: .*expected ','": '[{"a": 1}\n{"a": 2}]',
    "line 2: a row must be a valid JSON object": '[{"a": 1},\n"a.jpg"]',
    "several arrays of objects: 'images', 'notes'": '{"images": [{}], "notes": [{}]}',
    "no array of objects": '{\n"a.jpg": "a cat"\n}',
    "no array of objects.*orient": '{"file": {"0": "a.jpg"}, "caption": {"0": "a cat"}}',
    "the object holds no array": '{"file": ["a.jpg", "b.jpg"], "caption": ["a", "b"]}\n',
    "line 2: .*text follows the end": '[{"a": 1}]\n[{"a": 2}]',
    "line 2: the text is not UTF-8": '{"a": 1}\n{"a": "é"}'.encode("cp1252"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_manifest_that_could_be_misread_is_refused_with_its_line(load, cause):
    with pytest.raises(feedline.Error, match=rf"a\.csv.*{cause}"):
        load(REFUSED[cause])


@pytest.mark.parametrize(
    "captions",
    [
        ['"Hello" she said', "a, b", '"whole"'],
        ['"never closed', "a, b", "c, d"],
        ['"opens', "between", 'closes at 5"'],
        ['"whole"', 'a 5" nail', "plain"],
    ],
)
def test_stray_quotes_in_tab_separated_captions_are_text(load, captions):
    table = [(f"{number}.jpg", caption) for number, caption in enumerate(captions)]
    text = "".join(f"{file}\t{caption}\n" for file, caption in [("filepath", "title"), *table])
    assert texts(load(text), "filepath", "title") == table


@settings(max_examples=60)
@given(
    st.lists(st.text(',;\t|"\r\n a#é', max_size=6), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, captions, delimiter, quoting):
    table = [(caption, f"{number}.jpg", caption) for number, caption in enumerate(captions)]
    text = saved(table, ("one", "file", "two"), delimiter=delimiter, quoting=quoting)
    assert texts(manifest(write(tmp_path / "a.csv", text)), "one", "file", "two") == table


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.json", "a.jsonl"])
def test_rows_that_cross_the_reads_of_a_large_file(load, name):
    table = [(f"{n}.jpg", '😀"\r\n\\' * (60_000 if n == 2500 else n % 9)) for n in range(5000)]
    objects = [json.dumps({"file": file, "caption": caption}) for file, caption in table]
    content = {"a.json": f"[{','.join(objects)}]", "a.jsonl": "\r\n".join(objects)}.get(name)
    source = load(content or saved(table).encode("utf-16" if name == "a.txt" else "utf-8"), name)
    assert texts(source, "file", "caption") == table
    line = {"a.json": "1, item 4999", "a.jsonl": 5000}.get(name, saved(table[:-1]).count("\n") + 1)
    assert source.native().describe(4999).endswith(f"{name}, line {line}")


def test_options_settle_what_the_text_cannot(load):
    named = {"columns": ["file", "caption"]}
    assert texts(load(saved(header=None, delimiter=";"), **named), "file", "caption") == TABLE
    assert len(load(CSV, **named)) == len(TABLE)
    assert texts(load('a b\n1 "2"\n', delimiter=" ", quotes=False), "b") == [('"2"',)]
    assert texts(load('a,b\n1.jpg,"x\n2.jpg,y"\n', quotes=True), "b") == [("x\n2.jpg,y",)]
    assert texts(load('file, text\na.jpg, "a, b"\nb.jpg, c\n'), "text") == [("a, b",), ("c",)]
    assert texts(load("file\na;b.jpg\nc.jpg\n"), "file") == [("a;b.jpg",), ("c.jpg",)]


def test_columns_by_name(load):
    assert len(load("word\ncat\nword\n")) == 2
    source = load("__key__,Text,text,twice,twice,a1,a2,\nk,upper,lower,1,2,,x,\n")
    assert source.columns == ("__key__", "Text", "text", "twice", "a1", "a2")
    assert rows(source, "__key__", "Text", "text", "a0;a1;a2", "a*") == [
        (b"k", b"upper", b"lower", b"x", [b"", b"x"])
    ]
    assert types(source, "__key__", "a1") == ["STRING", "UNTYPED"]
    for name in ["twice", "TEXT"]:
        with pytest.raises(_core.BadData, match="more than one column"):
            reader(source, name)
    with pytest.raises(_core.BadData, match=r"no column 'caption'\. It has '__key__', 'Text'"):
        reader(source, "caption")


def test_json_values_keep_their_text_and_a_bad_line_fails_alone(load):
    lines = [
        '{"__key__": 7, "text": "1", "n": 123456789012345678901234, "box": [1.50], "no": null}',
        '{"text": "cut',
        '{"text": "fine", "n": NaN, "box": [1 2], "late": true}',
    ]
    source = load("\n".join(lines), "a.jsonl")
    assert source.columns == ("__key__", "text", "n", "box", "no", "late")
    assert reader(source, "__key__", "n", "box")(0) == (
        b"7",
        b"123456789012345678901234",
        b"[1.50]",
    )
    assert types(source, "__key__", "text", "n", "no") == ["STRING", "STRING", "JSON", "NULL"]
    assert reader(source, "text", "n")(2) == (b"fine", b"NaN")
    for name, sample, cause in [
        ("text", 1, "valid JSON"),
        ("box", 2, "valid JSON"),
        ("no", 2, "'late'"),
    ]:
        with pytest.raises(_core.BadData, match=cause):
            reader(source, name)(sample)


def test_media_columns_read_the_files_that_they_name(tmp_path, monkeypatch):
    one, _ = write(tmp_path / "data/a b.jpg", "A"), write(tmp_path / "data/b.jpg", "B")
    write(tmp_path / "other/b.jpg", "other")
    good = ["b.jpg", str(one), one.as_uri(), ["b.jpg", "a b.jpg"], []]
    bad = {"is empty": " ", "empty, where": None, "holds '3'": 3, "No such file.*`root`": "c.jpg"}
    bad |= {"null byte": "b.jpg\0", "^gs://b/k: Feedline reads only": "gs://b/k?signature=SECRET"}
    path = write(tmp_path / "data/a.json", json.dumps([{"f": f} for f in [*good, *bad.values()]]))
    monkeypatch.chdir(tmp_path)
    read = reader(manifest("data/a.json"), "f", media=["f"])
    monkeypatch.chdir("other")
    assert [read(n)[0] for n in range(len(good))] == [b"B", b"A", b"A", [b"B", b"A"], []]
    for sample, cause in enumerate(bad, len(good)):
        with pytest.raises((_core.BadData, _core.StorageError), match=cause):
            read(sample)
    assert reader(manifest(path, "."), "f", media=["f"])(0) == (b"other",)
    with pytest.raises(feedline.StorageError, match="not a folder"):
        manifest(path, "absent")


def test_the_identity_follows_the_rows_and_their_order(load):
    assert load(CSV).identity == load("Title\n" + saved(lineterminator="\n"), "b.csv").identity
    others = [CSV, saved(TABLE[::-1]), CSV.replace("red", "tan"), saved(header=("caption", "file"))]
    assert len({load(text).identity.digest for text in others}) == len(others)
