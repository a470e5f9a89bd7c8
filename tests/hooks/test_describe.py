import functools
import importlib.util
import json
import multiprocessing
import random
import sys
import time
import types
from pathlib import Path

import numpy as np
import PIL.features
import pytest
import torch
import webdataset as wds
from torch.utils import data
from torchdata.stateful_dataloader import StatefulDataLoader
from torchvision import datasets, transforms

from feedline.hooks.describe import dataset_of, describe_dataset, describe_loader
from feedline.hooks.versions import loaded_versions


class Numbers(data.Dataset):
    def __len__(self):
        return 10


def collate(batch, pad):
    return batch


def recipe():
    return transforms.Compose([transforms.Resize(8), transforms.Compose([lambda image: image])])


def test_a_loader_is_described_in_full(photos):
    dataset = datasets.ImageFolder(photos, recipe())
    loader = data.DataLoader(
        dataset,
        batch_size=4,
        sampler=data.DistributedSampler(dataset, num_replicas=2, rank=1, seed=7),
        num_workers=np.int64(1),
        collate_fn=functools.partial(collate, pad=0),
        worker_init_fn=print,
        multiprocessing_context="spawn",
        timeout=2.5,
        drop_last=True,
    )
    assert json.loads(json.dumps(describe_loader(loader))) == {
        "class": "DataLoader",
        "dataset": "ImageFolder",
        "dataset_kind": "map",
        "samples": 24,
        "sampler": "DistributedSampler",
        "sampler_settings": {
            "class": "DistributedSampler",
            "shuffle": True,
            "seed": 7,
            "replicas": 2,
            "replacement": None,
        },
        "batch_sampler": {"class": "BatchSampler", "batch_size": 4, "drop_last": True},
        "batch_size": 4,
        "drop_last": True,
        "num_workers": 1,
        "prefetch_factor": 2,
        "persistent_workers": False,
        "pin_memory": False,
        "in_order": True,
        "timeout_s": 2.5,
        "start_method": "spawn",
        "collate_fn": "partial(collate)",
        "worker_init_fn": "print",
        "transforms": ["Resize", "<lambda>"],
    }


@pytest.mark.parametrize("kind", [data.DataLoader, StatefulDataLoader])
def test_equal_loaders_are_described_equally(kind):
    first, second = (
        describe_loader(kind(Numbers(), 2, shuffle=True, collate_fn=lambda batch: batch))
        for _ in range(2)
    )
    assert first == second
    assert first["sampler_settings"]["shuffle"] is True


def test_accelerate_is_seen_through():
    from accelerate.data_loader import prepare_data_loader

    plain = data.DataLoader(Numbers(), 2, shuffle=True)
    loader = prepare_data_loader(plain, num_processes=2, process_index=1)
    described = describe_loader(loader)
    assert (described["class"], described["samples"]) == ("DataLoaderShard", 10)
    assert described["batch_sampler"]["batch_size"] == 2
    assert described["sampler_settings"]["replicas"] == 2
    assert described["sampler_settings"]["shuffle"] is True
    assert dataset_of(loader) is plain.dataset


def test_a_plain_iterable_has_the_same_keys():
    batches = (batch for batch in range(3))
    described = describe_loader(batches)
    assert described.keys() == describe_loader(data.DataLoader(Numbers())).keys()
    assert (described["sampler"], described["num_workers"]) == ("none", 0)
    assert describe_dataset(batches)["samples"] is None
    assert next(batches) == 0


def test_the_start_method_is_left_open(monkeypatch):
    monkeypatch.setattr(multiprocessing.context._default_context, "_actual_context", None)
    described = describe_loader(data.DataLoader(Numbers(), num_workers=1))
    assert multiprocessing.get_start_method(allow_none=True) is None
    assert described["start_method"] == multiprocessing.get_start_method()


def test_none_of_the_users_code_runs():
    calls = []

    def note(*arguments):
        calls.append(arguments)
        raise RuntimeError

    methods = ("__getattr__", "__getitem__", "__iter__", "__len__", "__repr__", "__bool__")
    body = dict.fromkeys((*methods, "__call__", "__eq__", "__fspath__"), note)
    body |= dict.fromkeys(("root", "classes", "datasets", "__class__"), property(note))
    touchy = type("Touchy", (data.IterableDataset,), body)
    dataset, loader = touchy(), data.DataLoader(Numbers())
    dataset.samples = type("Files", (list,), body)(["a.jpg", touchy()])
    dataset.transform = dataset.dataset = dataset.urls = dataset.data_dir = touchy()
    vars(loader).update(dataset=dataset, sampler=touchy(), collate_fn=touchy())
    states = random.getstate(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    assert describe_loader(loader)["transforms"] == ["Touchy"]
    assert describe_loader(dataset)["class"] == "Touchy"
    assert describe_dataset(dataset)["files"]["suffixes"] == {".jpg": 1}
    assert len(calls) == 0
    now = random.getstate(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    assert now == states


def test_a_failing_length_is_unknown():
    broken = type("Broken", (data.Dataset,), {"__len__": lambda self: 1 // 0})()
    assert describe_dataset(broken)["samples"] is None


def test_parts_are_described(photos):
    folder = datasets.ImageFolder(Path(photos), recipe())
    stack = data.StackDataset(image=Numbers(), text=Numbers())
    whole = data.ConcatDataset([data.Subset(folder, range(5)), stack])
    described = describe_dataset(whole)
    assert (described["samples"], described["part_count"]) == (15, 2)
    subset, stacked = described["parts"]
    assert [part["name"] for part in stacked["parts"]] == ["image", "text"]
    (inner,) = subset["parts"]
    assert (inner["samples"], inner["classes"], inner["roots"]) == (24, 2, [str(photos)])
    assert inner["files"] == {"listed": 24, "sampled": 24, "suffixes": {".jpg": 24}}
    assert describe_loader(data.DataLoader(whole))["transforms"] == ["Resize", "<lambda>"]


def test_a_mixture_of_shards():
    signed = "pipe:curl -u me:s3cr3t https://example.com/{000..099}.tar?sig=s3cr3t"
    first = wds.WebDataset(signed, shardshuffle=False).decode("pil").map_dict(jpg=recipe())
    second = wds.DataPipeline(wds.ResampledShards("/data/{0..4}.tar"), wds.tarfile_to_samples())
    loader = wds.WebLoader(wds.RandomMix([first, second], [0.75, 0.25]))
    described = describe_dataset(loader)
    assert "s3cr3t" not in json.dumps(described)
    first, second = described["parts"][0]["parts"][0]["parts"]
    assert (first["weight"], first["shards"]["count"], first["samples"]) == (0.75, 100, None)
    assert "https://example.com/000.tar" in first["shards"]["example"]
    assert first["transforms"] == ["Decoder", "Resize", "<lambda>"]
    assert second["shards"] == {"count": 5, "example": "/data/0.tar"}


def test_a_stand_in_for_a_hugging_face_dataset():
    def theirs(name, **body):
        return type(name, (), {"__module__": "datasets.any", **body})()

    dataset = theirs("Dataset", __len__=lambda self: 5, __getitem__=print)
    features = {"image": theirs("Image"), "text": theirs("Value", dtype="string")}
    dataset._info = types.SimpleNamespace(features=features, dataset_size=99)
    described = describe_dataset(dataset)
    assert described["features"] == {"image": "Image", "text": "string"}
    assert (described["samples"], described["size_bytes"]) == (5, 99)


def test_suffixes_are_sampled_from_the_whole_list():
    dataset = Numbers()
    dataset.samples = [{"id": 1, "image": "a.JPG"}] * 3000 + [(Path("b.png"), 0)] * 1000
    assert describe_dataset(dataset)["files"]["suffixes"] == {".jpg": 192, ".png": 64}


def test_time_and_size_are_bounded():
    huge = Numbers()
    huge.samples = np.broadcast_to(np.array("a.jpg"), 100_000_000)
    huge.transform = transforms.Compose([])
    huge.transform.transforms += [huge.transform, print]
    whole = data.ConcatDataset([data.ConcatDataset([huge] * 10_000)] * 10_000)
    huge.dataset = whole
    start_s = time.process_time()
    described = describe_dataset(whole)
    describe_loader(data.DataLoader(whole))
    assert time.process_time() - start_s < 1
    assert described["part_count"] == 10_000
    assert described["parts"][0]["parts"][0]["files"]["listed"] == 100_000_000
    assert len(json.dumps(described)) < 50_000


def test_versions_are_those_that_the_libraries_report():
    import av

    before = set(sys.modules)
    versions = loaded_versions()
    assert set(sys.modules) == before
    assert versions["torch"] == torch.__version__
    assert versions.get("cuda") == torch.version.cuda
    assert versions.get("PIL.libjpeg-turbo") == PIL.features.version("libjpeg_turbo")
    assert versions["av.libavcodec"] == "{}.{}.{}".format(*av.library_versions["libavcodec"])
    assert all(type(version) is str for version in versions.values())


def test_a_lazy_module_stays_unloaded(tmp_path, monkeypatch):
    (tmp_path / "lazy.py").write_text("open(__file__ + '.ran', 'w').close()")
    spec = importlib.util.spec_from_file_location("deepspeed", tmp_path / "lazy.py")
    spec.loader = importlib.util.LazyLoader(spec.loader)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "deepspeed", module)
    spec.loader.exec_module(module)
    assert "deepspeed" not in loaded_versions()
    assert not (tmp_path / "lazy.py.ran").exists()
