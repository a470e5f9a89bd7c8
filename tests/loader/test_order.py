import random
from collections import Counter

import numpy as np
import pytest
import torch
from torchvision import transforms as T

import corpus
import feedline as fl
from corpus import joined, loader, numbers, plain


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return corpus.shards(tmp_path_factory.mktemp("shards"), 50)


def drawing_everywhere(image):
    noise = [*torch.rand(2).tolist(), random.random(), np.random.rand()]
    return torch.cat([corpus.CROP(image).flatten()[:8], torch.tensor(noise)])


def test_each_pass_is_a_new_epoch_with_every_sample_once(source):
    each = loader(source)
    first, second = list(each), list(each)
    assert len(first) == len(each) == 9
    assert sorted(numbers(first)) == sorted(numbers(second)) == list(range(50))
    assert numbers(first) != numbers(second)
    assert each.epoch == 2
    each.set_epoch(0)
    assert plain(list(each)) == plain(first)
    assert numbers(loader(source, seed=1)) != numbers(first)
    assert numbers(loader(source, batch_size=7)) == numbers(first)


def test_stored_order_is_kept_and_draws_differ_by_sample_and_epoch(tmp_path):
    same = corpus.members_of(0)[0][1]
    corpus.write_tar(tmp_path / "a.tar", [m for n in range(9) for m in corpus.members_of(n, same)])
    each = loader(fl.webdataset(tmp_path / "a.tar"), shuffle=False)
    batches = [*each, *each]
    assert numbers(batches) == [*range(9)] * 2
    assert len({image.numpy().tobytes() for batch in batches for image in batch["image"]}) == 18


def test_a_pass_that_was_given_up_is_followed_by_the_next_epoch(source):
    whole = loader(source)
    list(whole)
    each = loader(source)
    iter(each)
    stale = iter(each)
    next(stale)
    assert plain(list(each)) == plain(list(whole))
    with pytest.raises(RuntimeError, match="another pass"):
        next(stale)


@pytest.mark.parametrize("transform", [corpus.CROP, drawing_everywhere])
def test_threads_and_ranks_change_no_global_batch(source, transform):
    expected = joined([loader(source, 12, transform, threads=1)])
    assert joined([loader(source, 12, transform, threads=5, prefetch_bytes=0)]) == expected
    for ranks in (2, 4):
        each = [
            loader(source, 12 // ranks, transform, rank=r, world_size=ranks) for r in range(ranks)
        ]
        assert joined(each) == expected


def test_the_trainers_random_streams_are_left_alone(source):
    def draws(between):
        torch.manual_seed(1), random.seed(1), np.random.seed(1)
        return [(torch.rand(()).item(), random.random(), np.random.rand()) for _ in between]

    assert draws(loader(source, transform=drawing_everywhere)) == draws(range(9))


def test_another_field_changes_no_draw(source):
    image = fl.Image("jpg", corpus.CROP)
    alone = next(iter(fl.Loader(source, {"image": image}, 4)))
    beside = next(iter(fl.Loader(source, {"other": image, "image": image}, 4)))
    assert torch.equal(alone["image"], beside["image"])
    assert not torch.equal(beside["other"], beside["image"])


@pytest.mark.parametrize(
    ("count", "ranks", "batch_size", "padded"), [(21, 2, 5, 1), (21, 2, 4, 0), (2, 5, 3, 3)]
)
def test_one_shard_gives_every_rank_as_many_batches_and_flags_padding(
    tmp_path, count, ranks, batch_size, padded
):
    source = corpus.shards(tmp_path, count, parts=1)
    loaders = [loader(source, batch_size, rank=r, world_size=ranks) for r in range(ranks)]
    each = [list(one) for one in loaders]
    assert {len(batches) for batches in each} == {len(one) for one in loaders} == {len(each[0])}
    batches = [batch for batches in each for batch in batches]
    assert all(("__padding__" in batch) == bool(padded) for batch in batches)
    assert len(numbers(batches)) == count + padded
    assert sorted(n for batch in joined(each) for n in batch["number"]) == list(range(count))


def test_drop_last_leaves_only_full_batches(source):
    each = loader(source, 4, drop_last=True, rank=1, world_size=3)
    assert [len(batch["number"]) for batch in each] == [4] * 4 == [4] * len(each)
    assert list(loader(source, 51, drop_last=True)) == []


def test_a_mixture_keeps_its_weights_in_every_batch_and_goes_through_each_source(tmp_path, photos):
    small, large = corpus.shards(tmp_path, 10), fl.folder(photos)
    fields = {
        "image": fl.Image("jpg;file", T.Compose([T.Resize((8, 8)), T.PILToTensor()])),
        "key": fl.Text("__key__"),
        "source": fl.Value("__source__"),
    }
    each = fl.Loader(fl.mix([small, large], [3, 1], samples=16), fields, 4, shuffle=True)
    batches = [batch for _ in range(6) for batch in each]
    assert all(sorted(batch["source"].tolist()) == [0, 0, 0, 1] for batch in batches)
    counts = Counter(key for batch in batches for key in batch["key"])
    assert sorted(counts.values()) == [1] * 24 + [7] * 8 + [8] * 2


def test_mixtures_nest_and_refuse_bad_weights(source):
    assert fl.mix([fl.mix([source, source], [1, 3]), source], [2, 1]).shares == (25, 75, 50)
    for weights, cause in ([1], "2 sources"), ([0, 0], "not all 0"), ([1, 1e-9], "no sample"):
        with pytest.raises(ValueError, match=cause):
            fl.mix([source, source], weights)
