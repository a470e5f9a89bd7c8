import pytest
import torch

import corpus
import feedline as fl
from corpus import joined, loader, numbers


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return corpus.shards(tmp_path_factory.mktemp("shards"), 40, broken={7, 8, 30})


def test_the_first_bad_sample_is_named_after_the_batches_before_it(source):
    each = loader(source, 5, shuffle=False)
    batches = iter(each)
    assert numbers([next(batches)]) == [0, 1, 2, 3, 4]
    with pytest.raises(fl.DecodeError, match=r"0\.tar.*00007.*HTML page.*Replace the file"):
        next(batches)
    assert each.state_dict()["position"] == 5
    assert numbers([next(batches)]) == [10, 11, 12, 13, 14]


def test_a_missing_file_or_column_is_named(tmp_path, source):
    rows = corpus.rows(tmp_path, [{"file": "gone.jpg"}])
    with pytest.raises(fl.StorageError, match=r"rows\.jsonl, line 1.*gone\.jpg"):
        list(fl.Loader(rows, {"image": fl.Image("file")}, 1))
    with pytest.raises(fl.Error, match=r"caption.*txt"):
        fl.Loader(source, {"text": fl.Text("caption")}, 1)


@pytest.mark.parametrize(
    ("member", "field", "cause"),
    [
        (("0.txt", b"caf\xe9"), fl.Text("txt"), "not UTF-8"),
        (("0.json", b'{"a": '), fl.Value("json"), "JSON is malformed"),
        (("0.json", b"[" * 100_000), fl.Value("json"), "JSON is malformed"),
        (("0.json", b"null"), fl.Text("json"), "null"),
        (("0.cls", b"cat"), fl.Value("cls", dtype=torch.int64), "'cat', which makes no tensor"),
        (("0.cls", b"1.7"), fl.Value("cls", dtype=torch.int64), "1.7, which makes no tensor"),
        (("0.cls", b"-1"), fl.Value("cls", dtype=torch.uint8), "no tensor of torch.uint8"),
        (("0.npy", b"\x93NUMPY"), fl.Value("npy"), "no plain NumPy array"),
        (("0.txt", b"a b"), fl.Text("txt", corpus.tokenize, pad=0, pad_to=1), "past pad_to=1"),
    ],
)
def test_a_bad_value_names_its_sample(tmp_path, member, field, cause):
    corpus.write_tar(tmp_path / "a.tar", [member])
    with pytest.raises(fl.DecodeError, match=rf"a\.tar.*{cause}"):
        list(fl.Loader(fl.webdataset(tmp_path / "a.tar"), {"it": field}, 1))


def test_an_error_in_a_transform_keeps_its_traceback(source):
    fields = {"inverse": fl.Value("cls", lambda n: 1 / (n - 3))}
    with pytest.raises(fl.Error, match=r'00003.*"inverse" raised ZeroDivisionError') as caught:
        list(fl.Loader(source, fields, 2))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_an_exit_in_a_transform_is_never_skipped(source):
    def leave(number):
        raise SystemExit(3)

    with pytest.raises(SystemExit):
        list(fl.Loader(source, {"n": fl.Value("cls", leave)}, 2, on_error="skip"))


def test_skip_substitutes_alike_on_any_ranks_and_records_every_failure(source, caplog):
    each = loader(source, 8, on_error="skip", threads=4)
    expected = joined([each])
    found = [number for batch in expected for number in batch["number"]]
    assert len(found) == 40 and set(found) == set(range(40)) - {7, 8, 30}
    assert sorted(failure.sample[-5:] for failure in each.failures) == ["00007", "00008", "00030"]
    assert all("HTML" in failure.cause for failure in each.failures)
    assert caplog.text.count("Skipped") == 3
    ranks = [loader(source, 2, on_error="skip", threads=1, rank=r, world_size=4) for r in range(4)]
    assert joined(ranks) == expected


def test_substitutes_can_be_told(source):
    fields = {"image": fl.Image("jpg"), "stand_in": fl.Value("__substituted__")}
    batch = next(iter(fl.Loader(source, fields, 40, on_error="skip")))
    assert batch["stand_in"].nonzero().flatten().tolist() == [7, 8, 30]


def test_skip_stops_past_the_failure_rate(tmp_path):
    source = corpus.rows(tmp_path, [{"n": n} for n in range(2000)])

    def make(every, **options):
        fields = {"number": fl.Value("n", lambda n: n // min(n % every, 1))}
        return fl.Loader(source, fields, 50, shuffle=True, on_error="skip", **options)

    assert len(numbers(make(40))) == len(numbers(make(8, max_failure_rate=0.2))) == 2000
    with pytest.raises(fl.Error, match=r"more often than max_failure_rate=0\.05"):
        list(make(8))
    with pytest.raises(fl.Error, match="25 samples in a row failed"):
        list(make(1, max_failure_rate=1))
