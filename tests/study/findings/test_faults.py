"""The faults that are reported whatever the throughput, and healthy habits that resemble them."""

import random
from dataclasses import replace

import pytest

from built_jobs import MIB, blank, causes, first, job, level, process, start
from feedline import _core
from feedline.study.findings import find
from feedline.study.host_use import SharedMemory
from feedline.study.inputs import Field, Inputs, Shape
from feedline.study.sharding import Ends, Sharding, Sharing

HEALTHY = ["compute_bound"]
STREAM = {"dataset_kind": "iterable"}


def sharing(*streams):
    raw = _core.measure_sharing([list(each) for each in streams])
    return Sharing(raw.streams, raw.samples, raw.repeated, raw.copies, raw.in_lockstep)


def shuffled(seed, count=200):
    return random.Random(seed).sample(range(count), count)


def drawn(seed):
    return random.Random(seed).choices(range(200), k=200)


def of_workers(*streams, **options):
    return causes(loader=STREAM, sharding=blank(Sharding, workers=sharing(*streams)), **options)


def of_ranks(*streams, **options):
    return causes(ranks=len(streams), sharding=blank(Sharding, ranks=sharing(*streams)), **options)


def test_sharing_is_counted():
    assert sharing([1, 2, 2, 3], [3, 4], [3, 1, 5]) == Sharing(3, 9, 1, 3, 0)
    assert sharing(range(20), range(20), range(1, 21)).in_lockstep == 2
    assert _core.measure_sharing([[1, 2], []]) is None


def test_workers_that_give_the_same_samples():
    assert of_workers(range(200), range(200)) == ["duplicate_samples", *HEALTHY]
    assert of_workers(shuffled(1), shuffled(2), wait=0.5) == ["duplicate_samples", "decode"]
    assert of_workers([*range(20)] * 9, [*range(20)] * 9)[0] == "duplicate_samples"


def test_workers_that_split_draw_or_cycle_are_healthy():
    assert of_workers(range(0, 200, 2), range(1, 200, 2)) == HEALTHY
    assert of_workers(drawn(1), drawn(2)) == HEALTHY
    assert of_workers(shuffled(1, 20) * 9, shuffled(2, 20) * 9) == HEALTHY
    assert of_workers([7] * 200, [7] * 200) == HEALTHY
    assert of_workers(range(200), range(200), data={"stages": ["ResampledShards"]}) == HEALTHY


def test_ranks_that_give_the_same_samples():
    assert of_ranks(*map(shuffled, range(4)))[0] == "duplicate_samples"
    one_rank_for_all = {"sampler_settings": {"class": "DistributedSampler", "replicas": 2}}
    assert of_ranks(range(99), range(99), loader=one_rank_for_all)[0] == "duplicate_samples"


def test_padding_model_parallel_ranks_and_repeated_augmentation_are_healthy():
    assert of_ranks([0, 2, 4, 6], [1, 3, 5, 0]) == HEALTHY
    assert of_ranks(range(99), range(99), workload={"sync": "all_reduce over nccl"}) == HEALTHY
    assert of_ranks(range(99), range(99), range(100, 199), range(100, 199)) == HEALTHY
    repeating = {"sampler_settings": {"class": "RASampler", "replicas": 3}}
    assert of_ranks(*[range(99)] * 3, loader=repeating) == HEALTHY


def test_uneven_shards():
    finding = first(
        "uneven_shards", ranks=4, sharding=blank(Sharding, rank_ends=Ends(3, 80, 0, 100))
    )
    assert finding.evidence.startswith("Rank 3 ran out after 80 batches")
    assert causes(sharding=blank(Sharding, worker_ends=Ends(1, 0, 0, 9)))[0] == "uneven_shards"
    nearly = blank(Sharding, rank_ends=Ends(1, 9, 0, 10), worker_ends=Ends(1, 95, 0, 100))
    assert causes(ranks=2, sharding=nearly) == HEALTHY


def test_repeated_order_needs_a_shuffle_and_the_scripts_own_epochs():
    same = blank(Sharding, compared_passes=2, repeated_passes=2)
    shuffles = {"sampler_settings": {"shuffle": True, "replicas": 2}}
    assert "set_epoch" in first("repeated_order", loader=shuffles, sharding=same).remedy
    assert causes(loader={"sampler_settings": {"shuffle": False}}, sharding=same) == HEALTHY
    assert causes(loader=shuffles, sharding=replace(same, repeated_passes=1)) == HEALTHY
    assert "repeated_order" not in causes(loader=shuffles, sharding=same, mode="data_only")


def forked(private_mib, rss_mib):
    use = process(private_bytes=level(private_mib * MIB), rss_bytes=level(rss_mib * MIB))
    return {"inherited_bytes": 900 * MIB, "resources": use}


def test_copied_pages_are_told_from_a_workers_own():
    finding = first("copy_on_write", worker=forked(500, 950))
    assert (finding.tests, finding.measure) == (["compact_index=true"], "memory")
    assert "450 MiB" in finding.evidence and finding.max_gain is None
    assert causes(worker=forked(500, 1400)) == HEALTHY
    assert causes(worker=forked(500, 950) | {"inherited_bytes": None}) == HEALTHY
    assert causes(workers=1, worker=forked(500, 950)) == HEALTHY


def test_a_leak_names_its_process_its_rate_and_the_time_left():
    growing = process(anonymous_bytes=level(*(n * 10 * MIB for n in range(20))))
    room = {"memory_available_bytes": level(8000 * MIB)}
    finding = first("memory_leak", worker={"resources": growing}, use=room)
    assert "Worker 0 of rank 0" in finding.evidence and "20 MiB a second" in finding.evidence
    assert (finding.status, finding.cost[-8:]) == ("hypothesis", "100.0 s.")
    # A few videos of different sizes raise the allocator's high-water mark in the same way.
    assert "memory_leak" not in causes(worker={"resources": growing}, rank={"samples": 24})
    opened = process(descriptors=level(*range(0, 200, 10)))
    assert "descriptors" in first("memory_leak", rank={"resources": opened}).evidence


@pytest.mark.parametrize(
    "mib",
    [
        [min(n * 40, 400) for n in range(20)],
        [400 * (1 - 0.85**n) for n in range(20)],
        [0] * 10 + [400] * 10,
        [n % 5 * 100 for n in range(20)],
        list(range(20)),
        [0, 100, 200, 300],
    ],
    ids=["buffer", "warm-up", "step", "restarts", "slight", "brief"],
)
def test_growth_that_is_no_leak(mib):
    use = process(anonymous_bytes=level(*(n * MIB for n in mib)))
    assert causes(worker={"resources": use}) == HEALTHY


def test_a_mapped_file_that_is_read_through_is_no_leak():
    use = process(rss_bytes=level(*(n * 99 * MIB for n in range(20))), anonymous_bytes=level(MIB))
    assert causes(worker={"resources": use}) == HEALTHY


def mounted(size_mib, used_mib, added_mib):
    return {"shared_memory": SharedMemory(size_mib * MIB, None, used_mib * MIB, added_mib * MIB)}


def test_shared_memory():
    finding = first("shared_memory", use=mounted(64, 60, 60))
    assert (finding.tests, finding.measure) == (
        ["prefetch_factor=1", "num_workers=2"],
        "shared_memory",
    )
    assert causes(use=mounted(640, 60, 60)) == causes(use=mounted(640, 600, 10)) == HEALTHY


def test_queues_that_are_empty_now_count_as_full():
    batch = Field("0", "float32", "image", 1, [Shape([2, MIB], 1)])
    options = {"wait": 0.5, "workload": {"inputs": blank(Inputs, fields=[batch])}}
    assert causes(use=mounted(64, 16, 16), **options) == ["shared_memory", "decode"]
    assert causes(use=mounted(64, 0, 0), **options) == ["decode"]


def starting(whole_s, **parts):
    return {"start": start(**parts), "time_to_first_batch_s": whole_s}


def test_slow_start():
    finding = first("slow_start", rank=starting(24, building_s=20, builder="glob"))
    assert "glob.glob" in finding.remedy and (finding.tests, finding.measure) == ([], "start")
    spawned = first("slow_start", loader={"start_method": "spawn"}, rank=starting(24, iterate_s=20))
    assert "compact_index=true" in spawned.tests
    assert causes(wait=0.8, rank=starting(9, building_s=5)) == ["decode", "slow_start"]


def test_imports_and_a_models_set_up_are_no_slow_start():
    assert causes(rank=starting(90, building_s=4, iterate_s=0.1)) == HEALTHY
    assert causes(loader={"start_method": "spawn"}, rank=starting(13, first_wait_s=7)) == HEALTHY


def test_a_short_profile_does_not_put_the_start_before_the_wait():
    assert causes(wait=0.4, rank=starting(9, building_s=5)) == ["decode", "slow_start"]
    assert causes(wait=0.4, rank=starting(50, building_s=45)) == ["slow_start", "decode"]


def test_a_shuffle_buffer_that_is_still_filling_is_no_leak():
    growing = {"resources": process(anonymous_bytes=level(*(n * 10 * MIB for n in range(20))))}
    shuffling = {"worker": growing, "data": {"stages": ["tarfile_samples", "shuffle"]}}
    assert causes(rank={"samples": 3_000}, **shuffling) == HEALTHY
    assert causes(rank={"samples": 90_000}, **shuffling)[0] == "memory_leak"


def test_more_workers_are_not_tried_where_each_gives_every_sample():
    same = blank(Sharding, workers=sharing(range(200), range(200)))
    found = find(job(wait=0.9, cores=16, loader=STREAM, sharding=same))
    assert [(each.cause, each.tests) for each in found[:2]] == [
        ("duplicate_samples", []),
        ("too_few_workers", []),
    ]
