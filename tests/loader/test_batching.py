import itertools
import json

import pytest
from torchvision import transforms as T

import corpus
import feedline as fl
from corpus import joined, numbers, plain
from feedline import _core

PATCHES = T.Compose([fl.PatchBudget(6, patch_size=8), T.ToTensor()])
FIELDS = {
    "image": fl.Image("jpg", PATCHES),
    "text": fl.Text("txt", corpus.tokenize, pad=-1),
    "number": fl.Value("cls"),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return corpus.shards(tmp_path_factory.mktemp("shards"), 60)


def loader(source, batch_size, batching, fields=FIELDS, **options):
    return fl.Loader(source, fields, batch_size, True, batching=batching, threads=2, **options)


def test_images_are_grouped_by_the_shape_that_they_come_out_in(source):
    each = loader(source, 8, fl.Group("image"))
    batches = list(each)
    assert len(batches) == len(each)
    assert sorted(numbers(batches)) == list(range(60))
    for batch in batches:
        shapes = {PATCHES(corpus.picture(n)).shape for n in batch["number"].tolist()}
        assert shapes == {batch["image"].shape[1:]}
    assert sum(len(batch["number"]) < 8 for batch in batches) <= 3


def test_texts_are_grouped_by_length_and_values_by_equality(source):
    for batch in loader(source, 4, fl.Group("text", multiple=4)):
        assert len({(length + 3) // 4 for length in batch["text_lengths"].tolist()}) == 1
    fields = {"odd": fl.Value("cls", lambda number: number % 2)}
    odd = [batch["odd"].tolist() for batch in loader(source, 10, fl.Group("odd"), fields)]
    assert sorted(odd) == [[0] * 10] * 3 + [[1] * 10] * 3


def test_rows_are_packed_to_the_budget_with_segments_and_positions(source):
    each = loader(source, 3, fl.Pack(24, "text"))
    batches = list(each)
    assert len(batches) == len(each)
    assert sorted(numbers(batches)) == list(range(60))
    for batch in batches:
        assert len(batch["image"]) == len(batch["number"])
        for row, ids in enumerate(batch["text"].tolist()):
            inside = batch["number"][batch["__row__"] == row].tolist()
            tokens = [corpus.tokenize(corpus.caption(n)) for n in inside]
            room = 24 - sum(map(len, tokens))
            assert ids == [i for each in tokens for i in each] + [-1] * room
            segments = [n + 1 for n, each in enumerate(tokens) for _ in each]
            assert batch["text_segments"][row].tolist() == segments + [0] * room
            positions = [i for each in tokens for i in range(len(each))]
            assert batch["text_positions"][row].tolist() == positions + [0] * room
    used = sum(int(batch["text_lengths"].sum()) for batch in batches)
    assert sum(len(batch["text"]) for batch in batches) <= used // 24 + 2


def test_an_images_patches_count_against_the_budget(source):
    totals = []
    for batch in loader(source, 1, fl.Pack(40, ["image", "text"])):
        patches = sum(image[0].numel() // 64 for image in batch["image"])
        totals.append(patches + int(batch["text_lengths"].sum()))
    assert max(totals) == 40
    with pytest.raises(ValueError, match="PatchBudget"):
        len(loader(source, 1, fl.Pack(40, "image"), {"image": fl.Image("jpg")}))


@pytest.mark.parametrize("batching", [fl.Group("image"), fl.Pack(24, "text")])
def test_ranks_and_a_resume_change_no_global_batch(source, batching):
    def essence(ranks):
        return [(batch["number"], batch["image"]) for batch in joined(ranks)]

    whole = loader(source, 4, batching)
    expected = essence([whole])
    whole.set_epoch(0)
    next(iter(whole))
    ranks = [loader(source, 1, batching, rank=r, world_size=4) for r in range(4)]
    for each in ranks:
        each.load_state_dict(json.loads(json.dumps(whole.state_dict())))
    assert essence(ranks) == expected[1:]


def test_a_state_is_refused_where_the_batches_would_differ(source):
    next(iter(grouped := loader(source, 4, fl.Group("image"))))
    with pytest.raises(fl.Error, match="groups are of 4 samples"):
        loader(source, 5, fl.Group("image")).load_state_dict(grouped.state_dict())
    shorter = {"text": fl.Text("txt", lambda text: corpus.tokenize(text)[:3])}
    state = loader(source, 4, fl.Pack(24, "text")).state_dict()
    with pytest.raises(fl.Error, match="shapes or lengths differ"):
        loader(source, 4, fl.Pack(24, "text"), shorter).load_state_dict(state)


def test_columns_of_lengths_and_sizes_save_the_measuring(tmp_path):
    for n in range(3):
        corpus.picture(n).save(tmp_path / f"{n}.png")
    records = [
        {
            "file": f"{n % 3}.png",
            "w": w,
            "h": h,
            "one": 1,
            "ids": [n] * (1 + n % 4),
            "length": 1 + n % 4,
        }
        for n, (w, h) in enumerate(corpus.SIZES * 5)
    ]
    source = corpus.rows(tmp_path, records)
    fields = {"image": fl.Image("file", PATCHES), "ids": fl.Value("ids")}
    for given, found in [
        (fl.Group("image", sizes=("w", "h")), fl.Group("image")),
        (fl.Pack(6, "ids", lengths="length"), fl.Pack(6, "ids")),
    ]:
        assert plain(list(loader(source, 2, given, fields))) == plain(
            list(loader(source, 2, found, fields))
        )
    with pytest.raises(fl.Error, match="not as they were measured"):
        list(loader(source, 2, fl.Group("image", sizes=("one", "one")), fields))


def _probed(count):
    order = _core.Order([_core.OrderPart(count, 1024, _core.Lanes(64, 1, 1))], 0)
    return [index for _, index in order.samples(0, 0, 1024)]


def test_measures_are_kept_and_dropped_when_they_prove_stale(tmp_path):
    source = corpus.rows(tmp_path, [{"n": n} for n in range(1500)])
    calls = []

    def make(longer):
        def tokens(n):
            calls.append(n)
            return [1] * (3 if n == longer else 2)

        return loader(source, 8, fl.Pack(8, "n"), {"n": fl.Value("n", tokens)})

    assert len(make(None)) == 47
    calls.clear()
    assert len(make(None)) == 47
    assert len(calls) < 1500 + 1024
    unprobed = min(set(range(1500)) - set(_probed(1500)))
    with pytest.raises(fl.Error, match="not as they were measured"):
        list(make(unprobed))
    assert sum(len(batch["n_lengths"]) for batch in make(unprobed)) == 1500


def test_broken_and_overlong_samples_follow_on_error(tmp_path):
    source = corpus.shards(tmp_path, 30, broken={4})
    with pytest.raises(fl.DecodeError, match="00004"):
        list(loader(source, 4, fl.Group("image")))
    grouped = loader(source, 4, fl.Group("image"), on_error="skip")
    assert len(numbers(grouped)) == 30 and len(grouped.failures) == 1

    fields = {key: FIELDS[key] for key in ("text", "number")}
    with pytest.raises(fl.Error, match="11 tokens, which is past the budget of 10"):
        list(loader(source, 2, fl.Pack(10, "text"), fields))
    packed = loader(source, 2, fl.Pack(10, "text"), fields, on_error="skip")
    assert set(range(30)) - set(numbers(packed)) == {3, 14, 25}
    assert len(packed.failures) == 3


def test_a_bad_sample_with_no_equal_still_gets_a_substitute(tmp_path):
    source = corpus.rows(tmp_path, [{"n": n, "size": 1 if n == 3 else 2} for n in range(9)])
    fields = {"number": fl.Value("n", lambda n: n + 0 // (n - 3)), "size": fl.Value("size")}
    fields["ids"] = fl.Value("size", lambda size: [7] * size)
    for batching in fl.Group("size"), fl.Pack(4, "ids"):
        found = numbers(loader(source, 2, batching, fields, on_error="skip"))
        assert len(found) == 9 and set(found) == set(range(9)) - {3}


def test_groups_of_values_are_checked_too(tmp_path):
    source = corpus.rows(tmp_path, [{"n": n} for n in range(8)])
    divisor = [4]
    each = loader(source, 4, fl.Group("n"), {"n": fl.Value("n", lambda n: n // divisor[0])})
    assert len(each) == 2
    divisor[0] = 2
    with pytest.raises(fl.Error, match="one group holds"):
        list(each)


def test_stopping_at_another_epochs_length_is_warned_of(tmp_path):
    source = corpus.rows(tmp_path, [{"n": [1] * n} for n in (1, 4) * 4])
    each = loader(fl.mix([source], samples=4), 1, fl.Pack(4, "n"), {"n": fl.Value("n")})
    lengths = []
    for epoch in range(8):
        each.set_epoch(epoch)
        lengths.append(len(each))
    each.set_epoch(lengths.index(max(lengths)))
    assert len(list(itertools.islice(each, min(lengths)))) < max(lengths)
    with pytest.warns(UserWarning, match="left batches out"):
        iter(each)
