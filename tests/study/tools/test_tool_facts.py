"""The facts behind tool advice, from the hooks' descriptions of real loaders."""

import io
import json
import tarfile
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch.utils.data as tud
import webdataset as wds
from torchdata.stateful_dataloader import StatefulDataLoader
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

import feedline as fl
from feedline.hooks import describe
from feedline.study.descriptions import LoaderDescription
from feedline.study.findings.finding import Finding
from feedline.study.manifest import host
from feedline.study.manifest.gpus import Gpu, Gpus
from feedline.study.manifest.storage import storage_under
from feedline.study.restarts import Restart
from feedline.study.tools import Advice, advise
from feedline.study.tools.facts import Data, Pipeline
from feedline.study.tools.reading import facts_of
from feedline.study.workload import Workload

HOST = host.Host("node", 2, 2)


def summary(loader=None, *, findings=(), restarts=(), hosts=(HOST,), stages=(), paths=(), **line):
    if loader is not None:
        line["settings"] = describe.describe_loader(loader)
        line["data"] = describe.describe_dataset(describe.dataset_of(loader))
    return SimpleNamespace(
        main_loaders=[LoaderDescription("training", 0, **json.loads(json.dumps(line)))]
        if line
        else [],
        workload=Workload(loader="training", world_size=4),
        findings=findings,
        metrics=SimpleNamespace(
            restarts=SimpleNamespace(job_restarts=restarts),
            stages=[SimpleNamespace(name=name) for name in stages],
            storage=None,
            video=None,
        ),
        nodes=[SimpleNamespace(host=each) for each in hosts],
        storage=[storage_under(paths, [])],
        data=[],
        versions={},
        record=SimpleNamespace(settings={"accelerate": "off"}),
    )


def restart(repeated, skipped):
    return Restart(1.0, 2.0, repeated, skipped, 2.0, {})


def test_only_what_was_measured_is_a_need():
    findings = [
        Finding("storage", "hypothesis", ""),
        Finding("decode", "confirmed", "", experiment="accelerate=exact"),
        Finding("ipc", "refuted", "", experiment="num_workers=0"),
        Finding("augment", "observed", ""),
    ]
    facts = facts_of(summary(findings=findings, restarts=[restart(0, 0), restart(None, None)]))
    assert facts.needs == ("decode", "augment")
    assert facts.relieved_by == {"decode": "accelerate=exact"}
    for lossy in (restart(16, None), restart(0, 3)):
        assert facts_of(summary(restarts=[lossy])).needs == ("resume",)


def test_a_healthy_job_gets_no_advice():
    assert advise(summary(findings=[Finding("compute_bound", "observed", "")])) == Advice([], [])


def test_a_folder_of_jpegs(photos):
    dataset = ImageFolder(photos, T.Compose([T.Resize(8), T.ToTensor()]))
    stages = ["decode", "transform:Resize", "video_open:decord", "transform:ToTensor"]
    facts = facts_of(summary(tud.DataLoader(dataset, 4, True, num_workers=2), stages=stages))
    assert facts.data == Data(frozenset({"files"}), samples=24, image_formats=frozenset({"jpeg"}))
    assert facts.pipeline == Pipeline(
        "DataLoader",
        "dataloader",
        workers=2,
        transforms=("Resize", "ToTensor"),
        costliest_transform="Resize",
        video_readers=frozenset({"decord"}),
    )
    assert facts.readers == 8


class Buckets(tud.BatchSampler):
    pass


@pytest.mark.parametrize("loader", [tud.DataLoader, StatefulDataLoader])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, None),
        ({"shuffle": True}, None),
        ({"sampler": tud.DistributedSampler(range(8), 2, 0)}, None),
        ({"sampler": tud.WeightedRandomSampler([1, 2], 8)}, "WeightedRandomSampler"),
        ({"sampler": tud.RandomSampler(range(8), True)}, "RandomSampler with replacement"),
        ({"batch_sampler": Buckets(tud.RandomSampler(range(8)), 2, False)}, "Buckets"),
    ],
)
@pytest.mark.filterwarnings("ignore:'set_vital'")
def test_samplers_that_do_more_than_shuffle(loader, options, expected):
    assert facts_of(summary(loader(range(8), **options))).pipeline.own_sampler == expected


@pytest.mark.parametrize(
    ("pattern", "layout", "place"),
    [
        ("/data/v1.zip/a-{0..5}.tar", "tar", None),
        ("file:///data/a-{0..5}.tgz", "tar.gz", None),
        ("https://data.example/a-{0..5}.tar.gz?version=2", "tar.gz", "remote"),
        ("pipe:cat s3://bucket/a-{0..5}.tar | pv", "tar", "remote"),
    ],
)
def test_webdatasets_shards(pattern, layout, place):
    facts = facts_of(summary(tud.DataLoader(wds.WebDataset(pattern, shardshuffle=False))))
    assert (facts.data.layouts, facts.data.place, facts.data.shards) == ({layout}, place, 6)
    assert facts.pipeline.is_iterable and facts.pipeline.stages
    assert facts.pipeline.own_sampler is None


def test_feedlines_loader_over_a_mixture(photos, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("0.txt"), io.BytesIO())
    source = fl.mix([fl.folder(photos), fl.webdataset(str(tmp_path / "a.tar"))])
    facts = facts_of(summary(fl.Loader(source, {"key": fl.Text("__key__")}, 2)))
    assert (facts.data.layouts, facts.data.shards) == ({"files", "tar"}, 1)
    assert (facts.pipeline.kind, facts.pipeline.own_sampler) == ("feedline", None)


def test_a_url_that_was_opened_is_remote():
    assert facts_of(summary(paths=["https://data.example/1.jpg"])).data.place == "remote"


def test_a_gpu_is_absent_only_where_the_manifest_proves_it(tmp_path):
    def with_driver(version):
        return replace(HOST, gpus=Gpus((Gpu(0),), cuda_driver_version=version))

    def seen(*hosts):
        facts = facts_of(summary(hosts=hosts))
        return facts.has_nvidia_gpu, facts.driver_cuda

    unasked = replace(HOST, not_measured={"gpus": "nvidia-ml-py is not installed"})
    assert seen(with_driver("12.10"), with_driver("12.4")) == (True, "12.4")
    assert seen(with_driver(None), unasked) == (None, None)
    assert seen(with_driver("13.0"), host.collect(tmp_path))[0] is False


def test_a_damaged_description_is_unknown():
    settings = {"class": 3, "num_workers": "many", "transforms": [None], "sampler_settings": []}
    data = {"shards": {"count": "9", "example": 1}, "parts": [7, {"files": []}], "roots": "x"}
    facts = facts_of(summary(settings=settings, data=data))
    assert (facts.data, facts.pipeline) == (Data(), Pipeline())
