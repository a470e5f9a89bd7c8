import collections
import io
import json
import random
import time

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from torchvision.transforms import functional as F
from torchvision.transforms import v2

import corpus
import feedline as fl
import pictures
from corpus import plain

CENTRE = T.Compose([T.Resize(20), T.CenterCrop(16), *corpus.CROP.transforms[2:]])
HALF = v2.Compose([v2.Resize((9, 7)), v2.ToImage(), v2.ToDtype(torch.bfloat16, scale=True)])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return corpus.shards(tmp_path_factory.mktemp("shards"), 9)


def first(source, batch_size=4, *, collate=None, **fields):
    return next(iter(fl.Loader(source, fields, batch_size, threads=2, collate=collate)))


def stored(number):
    return Image.open(io.BytesIO(corpus.members_of(number)[0][1]))


@pytest.mark.parametrize(
    "transform", [CENTRE, HALF, T.Compose([T.Resize((9, 9)), lambda i: i.rotate(5), T.ToTensor()])]
)
def test_batches_equal_a_data_loaders(photos, transform):
    fields = {"image": fl.Image("file", transform), "label": fl.Value("label")}
    ours = fl.Loader(fl.folder(photos), fields, 10)
    theirs = DataLoader(ImageFolder(photos, transform), 10)
    for batch, (images, labels) in zip(ours, theirs, strict=True):
        assert batch["image"].dtype == images.dtype
        assert batch["image"].is_contiguous()
        assert torch.equal(batch["image"], images)
        assert torch.equal(batch["label"], labels)


def test_formats_that_pillow_decodes_take_their_place_in_the_batch(tmp_path):
    formats = ["JPEG", "GIF", "PNG", "BMP", "WEBP", "TIFF"]
    files = [pictures.encode(corpus.picture(n), format) for n, format in enumerate(formats)]
    corpus.write_tar(tmp_path / "a.tar", [(f"{n}.jpg", file) for n, file in enumerate(files)])
    expected = torch.stack([CENTRE(Image.open(io.BytesIO(file)).convert("RGB")) for file in files])
    for batch_size in 6, 1:
        each = fl.Loader(
            fl.webdataset(tmp_path / "a.tar"), {"i": fl.Image("jpg", CENTRE)}, batch_size
        )
        assert torch.equal(torch.cat([batch["i"] for batch in each]), expected)


def test_with_no_transform_images_are_bytes_in_a_list_or_padded(source):
    batch = first(source, image=fl.Image("jpg"), padded=fl.Image("jpg", pad=7))
    assert plain(batch["image"]) == [F.pil_to_tensor(stored(n)).tolist() for n in range(4)]
    assert batch["padded"].shape == (4, 3, 44, 64)
    for image, padded, shape in zip(*batch.values(), strict=True):
        _, height, width = shape.tolist()
        assert torch.equal(padded[:, :height, :width], image)
        assert (padded[:, height:] == 7).all() and (padded[:, :, width:] == 7).all()


def test_several_crops_come_from_one_field(source):
    small = T.Compose([T.RandomCrop(8), T.PILToTensor()])
    views = first(source, crops=fl.Image("jpg", [CENTRE, small, small]))["crops"]
    assert torch.equal(views[0], torch.stack([CENTRE(stored(n)) for n in range(4)]))
    assert views[1].shape == views[2].shape == (4, 3, 8, 8)
    assert not torch.equal(views[1], views[2])
    as_python = first(source, crops=fl.Image("jpg", lambda image: [CENTRE(image), small(image)]))
    assert [view.shape[2] for view in as_python["crops"]] == [16, 8]


@pytest.mark.parametrize("transform", [CENTRE, lambda image: CENTRE(image)])
def test_a_sample_may_hold_several_images_or_none(tmp_path, transform):
    for n in range(3):
        corpus.picture(n).save(tmp_path / f"{n}.png")
    source = corpus.rows(tmp_path, [{"all": [f"{n}.png" for n in range(k)]} for k in (3, 0, 1)])
    batch = first(source, a=fl.Image("all", transform), b=fl.Image("all", transform, pad=0))
    expected = torch.stack([CENTRE(corpus.picture(n)) for n in range(3)])
    assert plain(batch["a"]) == [expected.tolist(), [], expected[:1].tolist()]
    assert batch["b"].shape == (3, 3, 3, 16, 16)
    assert batch["b_lengths"][:, 0].tolist() == [3, 0, 1]
    assert torch.equal(batch["b"][0], expected)


def test_a_patch_budget_and_tiles_give_lists_even_of_one(source):
    for step in fl.PatchBudget(6, patch_size=8), fl.Tiles(8, 4, thumbnail=True):
        transform = T.Compose([step, v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
        for batch_size in 1, 3:
            images = first(source, batch_size, image=fl.Image("jpg", transform))["image"]
            assert type(images) is list
            assert plain(images) == [transform(stored(n)).tolist() for n in range(batch_size)]


def test_text_numbers_and_json(source):
    batch = first(
        source,
        key=fl.Text("__key__"),
        text=fl.Text("txt"),
        number=fl.Value("cls"),
        half=fl.Value("cls", dtype=torch.float16),
        json=fl.Value("json"),
        inner=fl.Value("json", lambda record: {"twice": 2.0 * record["number"]}),
        file=fl.Value("jpg"),
    )
    assert batch["key"] == ["00000", "00001", "00002", "00003"]
    assert batch["text"] == [corpus.caption(n) for n in range(4)]
    assert batch["number"].dtype == torch.int64 and batch["half"].dtype == torch.float16
    assert batch["number"].tolist() == batch["half"].tolist() == [0, 1, 2, 3]
    assert batch["json"] == [json.loads(corpus.members_of(n)[3][1]) for n in range(4)]
    assert batch["inner"]["twice"].tolist() == [0, 2, 4, 6]
    assert batch["file"] == [corpus.members_of(n)[0][1] for n in range(4)]


def test_values_keep_their_meaning(tmp_path):
    (tmp_path / "a.csv").write_text(
        f'real,word,gap,huge,id\n1,cat,,{2**70},007\n" -2.5e1 ",1x,+3,1,1e3\n'
    )
    fields = {name: fl.Value(name) for name in ("real", "word", "gap", "huge")}
    batch = first(fl.manifest(tmp_path / "a.csv"), **fields, id=fl.Text("id"))
    assert batch["real"].dtype == torch.float64
    assert plain(batch) == {
        "real": [1, -25],
        "word": ["cat", "1x"],
        "gap": [None, 3],
        "huge": [str(2**70), 1],
        "id": ["007", "1e3"],
    }

    array = io.BytesIO()
    np.save(array, np.arange(6, dtype=">f4").reshape(2, 3).T)
    members = [("0.npy", array.getvalue()), ("0.json", b'{"score": NaN, "big": 1%030d}' % 0)]
    corpus.write_tar(tmp_path / "a.tar", members)
    batch = first(fl.webdataset(tmp_path / "a.tar"), array=fl.Value("npy"), json=fl.Value("json"))
    assert batch["array"].tolist() == [[[0, 3], [1, 4], [2, 5]]]
    assert np.isnan(batch["json"][0]["score"]) and batch["json"][0]["big"] == 10**30


def test_tokens_are_stacked_or_padded_with_their_lengths(source):
    tokens = [corpus.tokenize(corpus.caption(n)) for n in range(4)]
    batch = first(
        source,
        fixed=fl.Text("txt", lambda text: torch.full((1, 5), len(text))),
        ragged=fl.Text("txt", corpus.tokenize),
        padded=fl.Text("txt", corpus.tokenize, pad=-1),
        wide=fl.Text("txt", corpus.tokenize, pad=0, pad_to=20),
    )
    assert batch["fixed"].shape == (4, 5)
    assert plain(batch["ragged"]) == tokens
    assert batch["padded"].tolist() == [ids + [-1] * (11 - len(ids)) for ids in tokens]
    assert batch["padded_lengths"].tolist() == list(map(len, tokens))
    assert batch["wide"].shape == (4, 20)


def test_a_hugging_face_tokenizer_pads_as_it_does_itself(source):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    inner = Tokenizer(models.WordLevel({"word": 3, "[PAD]": 9, "[UNK]": 1}, "[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, pad_token="[PAD]")
    for kind in None, "pt":
        field = fl.Text(
            "txt",
            lambda t, kind=kind: tokenizer(t, truncation=True, max_length=9, return_tensors=kind),
            pad=9,
        )
        texts = [corpus.caption(n) for n in range(9)]
        expected = tokenizer(texts, truncation=True, max_length=9, padding=True)
        assert plain(first(source, 9, text=field)["text"]) == dict(expected)


def test_callables_that_share_a_tokenizer_take_turns(source):
    from tokenizers import Tokenizer, models

    holder = type("Holder", (), {})()
    holder._tokenizer, inside = Tokenizer(models.WordLevel({})), []

    def call(text):
        inside.append(holder)
        time.sleep(0.001)
        count = len(inside)
        inside.pop()
        return [count]

    batch = first(source, 9, short=fl.Text("txt", call), long=fl.Text("txt", lambda t: call(t)))
    assert batch["short"].tolist() == batch["long"].tolist() == [[1]] * 9


def test_a_transforms_lists_stay_with_their_samples_and_its_tuples_are_joined(source):
    pair = collections.namedtuple("Pair", "number word")
    batch = first(
        source,
        2,
        lists=fl.Value("cls", lambda n: [n, 5]),
        pairs=fl.Value("cls", lambda n: pair(n, "a")),
        ids=fl.Text("txt", lambda text: tuple(np.arange(2))),
    )
    assert batch["lists"] == [[0, 5], [1, 5]]
    assert (batch["pairs"].number.tolist(), batch["pairs"].word) == ([0, 1], ["a", "a"])
    assert batch["ids"].tolist() == [[0, 1], [0, 1]]


def test_collate_gets_the_samples_and_draws_repeatably(source):
    def collate(samples):
        return random.random(), samples

    fields = {"image": fl.Image("jpg", CENTRE), "number": fl.Value("cls")}
    draw, samples = first(source, 2, collate=collate, **fields)
    assert plain(samples) == [{"image": CENTRE(stored(n)).tolist(), "number": n} for n in (0, 1)]
    assert first(source, 2, collate=collate, **fields)[0] == draw
    with pytest.raises(ZeroDivisionError):
        first(source, collate=lambda samples: 1 / 0, **fields)
    with pytest.raises(fl.Error, match="StopIteration"):
        first(source, collate=lambda samples: next(iter([])), **fields)


def test_tensors_move_to_the_device(source):
    fields = {"crops": fl.Image("jpg", [CENTRE] * 2), "text": fl.Text("txt")}
    batch = next(iter(fl.Loader(source, fields, 2, device="meta")))
    assert batch["crops"][1].is_meta and batch["text"] == ["word", corpus.caption(1)]
    with pytest.raises(fl.Error, match="CUDA devices"):
        fl.Loader(source, fields, 2, device=f"cuda:{torch.cuda.device_count()}")


def test_explain_tells_native_steps_from_pythons(source):
    assert corpus.loader(source).explain().native
    transform = T.Compose([T.Resize(20), T.Lambda(lambda image: image), T.ToTensor()])
    fields = {"image": fl.Image("jpg", transform), "text": fl.Text("txt", corpus.tokenize)}
    explanation = fl.Loader(source, fields, 2).explain()
    assert not explanation.native
    assert [line.native for line in explanation.fields["image"]] == [True, True, False, True]
    assert "Python  tokenize" in str(explanation)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "photos"}, "fl.folder"),
        ({"fields": {"image": "jpg"}}, "fl.Image"),
        ({"batch_size": 0}, "batch_size"),
        ({"threads": 1.5}, "threads"),
        ({"rank": 2, "world_size": 2}, "rank"),
        ({"world_size": 2}, "both rank and world_size"),
        ({"on_error": "ignore"}, "on_error"),
        ({"batching": fl.Group("other")}, "other"),
    ],
)
def test_bad_arguments_are_named(source, options, cause):
    given = {"source": source, "fields": {"n": fl.Value("cls")}, "batch_size": 1} | options
    with pytest.raises((TypeError, ValueError), match=cause):
        fl.Loader(**given)
