"""The rules of tool advice, and each tool against built facts."""

import datetime
from dataclasses import replace

import pytest

from feedline.study import sources
from feedline.study.tools import TOOLS, Advice
from feedline.study.tools.facts import RESUME, Data, Facts, Pipeline
from feedline.study.tools.judge import judge
from feedline.study.tools.own_loader import NATIVE_TRANSFORMS

DALI, MOSAIC, ENERGON = "NVIDIA DALI", "MosaicML Streaming", "Megatron Energon"
STATEFUL, OWN = "StatefulDataLoader", "Feedline's loader"
VERSIONS = {"python": "3.11.7", "torch": "2.9.1+cu128", "numpy": "2.1.3", "PIL": "12.0.0"}
# JPEGs in folders on a GPU host: a job that rules nothing out.
PLAIN = Facts(
    versions=VERSIONS,
    has_nvidia_gpu=True,
    driver_cuda="12.8",
    ranks=8,
    data=Data(frozenset({"files"}), "local", samples=10**6, image_formats=frozenset({"jpeg"})),
    pipeline=Pipeline(
        "DataLoader",
        "dataloader",
        workers=4,
        transforms=("RandomResizedCrop", "ToTensor"),
        costliest_transform="RandomResizedCrop",
    ),
)
VIDEO = {"has_video": True, "image_formats": set(), "video_codecs": {"h264"}}
TARS = {"layouts": {"tar"}, "shards": 64, "image_formats": set(), "is_iterable": True}
WEBDATASET = {**TARS, "stages": {"SimpleShardList"}}
NATIVE = {"kind": "feedline", "loader_class": "Loader"}


def advice(needs, versions=None, **changes):
    def changed(record):
        return replace(record, **{k: v for k, v in changes.items() if hasattr(record, k)})

    assert all(any(hasattr(r, key) for r in (Facts(), Data(), Pipeline())) for key in changes)
    facts = replace(
        changed(PLAIN),
        needs=tuple(needs.split()),
        versions=VERSIONS | (versions or {}),
        data=changed(PLAIN.data),
        pipeline=changed(PLAIN.pipeline),
    )
    return judge(TOOLS, facts)


def suggestion(tool, needs, **changes):
    given = advice(needs, **changes)
    assert tool not in [each.tool for each in given.ruled_out], given.ruled_out
    (found,) = (each for each in given.compatible if each.tool == tool)
    return found


@pytest.mark.parametrize("needs", ["", "too_few_workers worker_restart", "user_code", "unheard_of"])
def test_no_tool_is_named_without_a_need_that_it_bears_on(needs):
    assert advice(needs, has_nvidia_gpu=False) == Advice([], [])


@pytest.mark.parametrize(
    ("need", "changes", "expected"),
    [
        ("decode", {}, [OWN, DALI, "FFCV"]),
        ("augment", {}, [OWN, DALI, "FFCV"]),
        ("video_decode", VIDEO, ["torchcodec", OWN, "SPDL", DALI]),
        ("ipc", {}, [OWN, "SPDL"]),
        ("storage", {}, [OWN, "SPDL", "WebDataset", "LitData", MOSAIC, ENERGON, "FFCV"]),
        ("storage", {**WEBDATASET, "place": "remote"}, [OWN, "SPDL", "LitData", MOSAIC]),
        ("uneven_shards", WEBDATASET, [OWN, MOSAIC, ENERGON]),
        (RESUME, {}, [STATEFUL, OWN, "LitData", MOSAIC, ENERGON]),
    ],
)
def test_the_tools_that_meet_a_need(need, changes, expected):
    compatible = advice(need, **changes).compatible
    assert [each.tool for each in compatible] == expected
    for each in compatible:
        assert each.causes == [need]
        assert each.caveats[-1] == "Its gain was not measured on this job."


@pytest.mark.parametrize(
    ("tool", "needs", "changes", "reason"),
    [
        (DALI, "decode", {"has_nvidia_gpu": False}, "the job ran with none"),
        (DALI, "decode", {"driver_cuda": "11.8"}, "a host's is for 11.8"),
        (DALI, "decode", {"image_formats": {"jpeg", "avif"}}, "does not decode avif"),
        (DALI, "decode", {"image_formats": {"png", "webp"}}, "png and webp on the CPU"),
        (DALI, "video_decode", {**VIDEO, "video_codecs": {"prores"}}, "does not decode prores"),
        (DALI, "augment", {"costliest_transform": "warp"}, "no native form of warp"),
        (DALI, "decode", {"versions": {"nvidia.dali": "2.4.0"}, "kind": "other"}, "already"),
        ("FFCV", "video_decode", VIDEO, "no field for video"),
        ("FFCV", "augment", VIDEO, "no field for video"),
        ("FFCV", "decode", {"place": "remote"}, "reads from a server"),
        ("FFCV", "decode resume", {}, "restarts repeated or skipped"),
        ("FFCV", "decode", {"loader_class": STATEFUL}, "can today with StatefulDataLoader"),
        ("FFCV", "storage", TARS, "packed already"),
        ("FFCV", "decode", {"layouts": {"beton"}}, "uses it already"),
        ("SPDL", "ipc resume", {}, "cannot resume"),
        ("SPDL", "ipc", {"versions": {"python": "3.9.18"}}, "the job has 3.9.18"),
        ("SPDL", "storage", NATIVE, "native threads"),
        ("torchcodec", "video_decode", {"video_readers": {"torchcodec"}}, "already"),
        ("torchcodec", "video_decode", {"versions": {"torch": "2.4.1"}}, "torch 2.5 or later"),
        ("torchcodec", "video_decode", NATIVE, "fl.Loader has none"),
        (
            "torchcodec",
            "video_decode",
            {"versions": {"torch": "2.5.1", "python": "3.13.0"}},
            "torchcodec 0.1, which has no build for Python 3.13.0",
        ),
        (
            "torchcodec",
            "video_decode",
            {
                "is_accelerated": True,
                "video_readers": {"feedline"},
                "versions": {"torchcodec": "1"},
            },
            "already",
        ),
        ("WebDataset", "storage", WEBDATASET, "uses it already"),
        ("WebDataset", "storage", {**TARS, "shards": 31}, "has 32 for 31 shards"),
        ("WebDataset", "storage", {"samples": 24}, "has 32 for 24 samples"),
        ("WebDataset", "storage", {"own_sampler": "Weighted"}, "draws with Weighted"),
        ("WebDataset", "storage resume", {}, "cannot resume"),
        ("WebDataset", "storage slow_start", {"layouts": {"parquet"}}, "no listing is saved"),
        (MOSAIC, RESUME, {"versions": {"numpy": "2.2.0"}}, "numpy before 2.2"),
        (MOSAIC, RESUME, {"versions": {"transformers": "5.0.0rc1"}}, "transformers before 5.0"),
        (MOSAIC, RESUME, {"own_sampler": "Weighted"}, "takes no sampler"),
        (MOSAIC, "storage", TARS, "in local tar files"),
        (MOSAIC, "storage", {"versions": {"streaming": "0.13.0"}, **TARS}, "uses it already"),
        (ENERGON, RESUME, {"own_sampler": "Weighted"}, "takes no sampler"),
        (ENERGON, "storage", {**TARS, "place": "mounted"}, "packed already"),
        (ENERGON, RESUME, {"loader_class": "SavableDataLoader"}, "uses it already"),
        ("LitData", RESUME, {"versions": {"torch": "2.3.1"}}, "torch 2.4 or later"),
        ("LitData", "storage", {"own_sampler": "Weighted"}, "takes no sampler"),
        ("LitData", RESUME, {"versions": {"litdata": "0.2.78"}, **TARS}, "uses it already"),
        (STATEFUL, RESUME, {"in_order": False}, "in_order=False"),
        (STATEFUL, RESUME, {"kind": "other", "loader_class": "Pool"}, "the job has Pool"),
        (STATEFUL, RESUME, {"loader_class": STATEFUL}, "uses it already"),
        (OWN, "decode", {"layouts": {"files", "lmdb"}}, "does not read lmdb"),
        (OWN, "decode", {"image_formats": {"tiff"}}, "leaves tiff to Pillow"),
        (OWN, "decode", {"own_sampler": "Weighted"}, "takes no sampler"),
        (OWN, "decode", {"versions": {"PIL": "9.5.0"}}, "Pillow 10.1 or later"),
        (OWN, "decode", {"versions": {"torch": "2.4.0"}}, "torch 2.5 or later"),
        (OWN, "decode", {"is_accelerated": True}, "the same decoders"),
        (OWN, "augment", {"costliest_transform": "warp"}, "no native form of warp"),
        (OWN, "decode", NATIVE, "uses it already"),
    ],
)
def test_an_incompatible_tool_is_only_ruled_out(tool, needs, changes, reason):
    given = advice(needs, **changes)
    assert tool not in [each.tool for each in given.compatible]
    (found,) = (each for each in given.ruled_out if each.tool == tool)
    assert reason in found.reason


@pytest.mark.parametrize(
    ("tool", "needs", "changes", "caveat"),
    [
        (DALI, "decode", {"has_nvidia_gpu": None, "driver_cuda": None}, "are not known"),
        (DALI, "decode", TARS, "format is not known"),
        (DALI, "decode", {"own_sampler": "Weighted"}, "do not take Weighted"),
        (DALI, "decode resume", {}, "enable_checkpointing"),
        ("FFCV", "storage", {}, "one rank only"),
        ("FFCV", "decode", {"transforms": ("RandAugment",)}, "RandAugment would have to be"),
        ("SPDL", "ipc user_code", {}, "GIL"),
        ("SPDL", "ipc collate", {"has_own_collate": True}, "GIL"),
        ("SPDL", "ipc", {"kind": "other"}, "SPDL already is not known"),
        ("torchcodec", "video_decode", {}, "takes torchcodec 0.9 and no later"),
        ("torchcodec", "video_decode resume", {"has_nvidia_gpu": False}, "on the CPU"),
        ("WebDataset", "storage", {}, "the job has 32."),
        ("WebDataset", "storage", {"layouts": set()}, "may be packed already"),
        (MOSAIC, "storage", {**TARS, "place": "mounted"}, "filters or weights samples"),
        (ENERGON, RESUME, {}, "32 today"),
        ("LitData", RESUME, {"versions": {"torch": "nightly"}}, "version is not known"),
        (STATEFUL, RESUME, WEBDATASET, "reads the epoch again"),
        (STATEFUL, RESUME, {"own_sampler": "Weighted"}, "Weighted must have state_dict()"),
        (OWN, "decode", {}, "never run on a machine with a GPU"),
        (OWN, "decode", {"place": "remote"}, "reads S3 and HTTP"),
        (OWN, "decode", {"place": None}, "is not known"),
        (OWN, "decode", {"relieved_by": {"decode": "accelerate=exact"}}, "Try accelerate=exact"),
    ],
)
def test_what_is_unknown_or_would_change_is_a_caveat(tool, needs, changes, caveat):
    assert caveat in " ".join(suggestion(tool, needs, **changes).caveats)


@pytest.mark.parametrize(
    ("tool", "layout", "start"),
    [
        (ENERGON, "tar", "Index"),
        (ENERGON, "tar.gz", "Decompress"),
        (ENERGON, "files", "Pack"),
        ("LitData", "parquet", "Replace"),
        ("LitData", "tar", "Convert"),
        (MOSAIC, "mds", "Replace"),
    ],
)
def test_the_effort_follows_the_data(tool, layout, start):
    assert suggestion(tool, RESUME, layouts={layout}).effort.startswith(start)


def test_a_tool_is_suggested_for_the_needs_that_it_meets_and_says_which_it_does_not():
    found = suggestion(DALI, "decode storage augment", image_formats={"png"})
    assert (found.causes, found.why) == (["augment"], "It transforms whole batches on the GPU.")
    assert found.caveats[0] == "It decodes png on the CPU."


def test_the_costliest_need_orders_the_tools_and_feedlines_has_no_favour():
    compatible = advice("augment storage", transforms=(), costliest_transform=None).compatible
    assert [each.tool for each in compatible[:4]] == [OWN, "FFCV", DALI, "SPDL"]
    compatible = advice("decode storage", is_accelerated=True).compatible
    assert [each.tool for each in compatible[:3]] == ["FFCV", DALI, OWN]


def test_a_job_of_which_nothing_is_known_rules_nothing_out():
    needs = tuple({need: None for tool in TOOLS for need in tool.means if need != RESUME})
    given = judge(TOOLS, Facts(needs))
    assert (given.ruled_out, len(given.compatible)) == ([], len(TOOLS) - 1)
    assert all("not known" in " ".join(each.caveats) for each in given.compatible)


def test_every_transform_that_the_loader_translates_counts_as_native():
    from feedline.loader.recipes import timm_steps, vision_steps

    names = {*vision_steps.TRANSLATORS, *timm_steps.TRANSLATORS}
    assert {name.partition(".")[2] for name in names} <= NATIVE_TRANSFORMS


def test_every_source_is_dated_and_cited():
    causes = ("compute_bound", "too_few_workers", "oversubscription", "storage", "decode", "ipc")
    causes += ("video_decode", "augment", "transfer", "slow_start", "slow_samples", "memory_leak")
    cited = {key for tool in TOOLS for key in tool.sources}
    for cause in (*causes, "copy_on_write"):
        assert sources.for_cause(cause)
        cited |= {source.key for source in sources.for_cause(cause)}
    assert cited == set(sources.SOURCES)
    assert sources.for_cause("unheard_of") == []
    for source in sources.SOURCES.values():
        assert datetime.date.fromisoformat(f"{source.date}-01-01"[:10]).year >= 2018
