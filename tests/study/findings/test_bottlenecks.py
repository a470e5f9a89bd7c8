"""Each cause of a wait, on built values: when it is named, and what looks like it and is not."""

import pytest

from built_jobs import DURATION_S, blank, causes, first, job, process, rate, spread, start, threads
from feedline.accelerate.ledger import Account
from feedline.settings import SETTINGS
from feedline.study.counters import Rate
from feedline.study.experiments.records import Change, Experiment
from feedline.study.findings import CAUSES, find
from feedline.study.host_use import Throttling
from feedline.study.inputs import Field, Inputs, Shape
from feedline.study.work import Line, SlowSample, SlowTail, StorageUse


def test_a_healthy_job_gets_no_advice():
    (finding,) = find(job())
    assert finding.cause == "compute_bound"
    assert (finding.tests, finding.remedy, finding.hypothesis) == ([], None, None)
    assert len(set(CAUSES)) == 22


def test_a_wait_that_the_gpus_backlog_hides_costs_nothing():
    assert causes(wait=0.4, rank={"gpu_idle_fraction": 0.01}) == ["compute_bound"]


def test_nothing_is_said_of_a_wait_that_is_unknown_or_for_another_loader():
    assert causes(wait=0.5, data_wait_fraction=None) == []
    assert causes(wait=0.5, other_loaders_wait_fraction=0.48) == []


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("read:network", "storage"),
        ("decode", "decode"),
        ("video_decode:pyav", "video_decode"),
        ("transform:Blur", "augment"),
        ("collate", "collate"),
        ("other", "user_code"),
    ],
)
def test_a_stage_is_named_from_a_tenth_of_the_work(stage, cause):
    rest = "other" if cause != "user_code" else "decode"
    finding = first(cause, wait=0.9, stages={stage: 0.75, rest: 0.25})
    assert (finding.status, finding.share, finding.max_gain) == ("observed", 0.75, 4)
    assert finding.cost and finding.remedy and finding.hypothesis not in finding.evidence
    assert cause not in causes(wait=0.9, stages={stage: 0.09, rest: 0.91})


def test_a_gain_ends_at_the_models_rate_and_at_the_cores():
    stages = {"read": 0.9, "other": 0.1}
    assert first("storage", wait=0.2, stages=stages).max_gain == 1.25
    # A model on the CPU also gains the time for which the workers keep it off its core.
    crowded_out = {"resources": process(run_delay_fraction=rate(0.3))}
    assert first("storage", wait=0.2, stages=stages, rank=crowded_out).max_gain == 2
    # The model takes 3 of the 4 cores, and the workers only block.
    assert first("storage", wait=0.9, stages=stages, used=3.2, worker={"cpu_s": 0}).max_gain == 1.25
    # The workers block on threads of their own, which fill the cores.
    helped = process(cpu_cores=blank(Rate, mean=1, total=DURATION_S))
    found = first("storage", wait=0.9, stages=stages, worker={"cpu_s": 0, "resources": helped})
    assert found.max_gain == 10
    # With no workers, half of a wait of 40% is a fifth of the time.
    found = find(job(wait=0.4, workers=0, stages={"decode": 0.5, "other": 0.5}))
    assert [each.max_gain for each in found if each.cause == "decode"] == [1.25]


def test_the_larger_share_comes_first_where_the_model_caps_both():
    assert causes(wait=0.1, stages={"decode": 0.3, "other": 0.7}) == ["user_code", "decode"]


def test_the_line_is_named():
    lines = [Line("data.py:12 in parse", "other", 1, None)]
    assert "data.py:12" in first("user_code", wait=0.5, stages={"other": 1}, lines=lines).remedy


@pytest.mark.parametrize(
    ("options", "tests"),
    [
        ({}, ["accelerate=exact", "accelerate=fast"]),
        ({"stages": {"video_decode:decord": 1}}, ["accelerate=exact", "accelerate=fast"]),
        ({"stages": {"video_decode:pyav": 1}}, []),
        ({"stages": {"decode:opencv": 1}}, []),
        ({"stages": {"decode": 0.8, "transform:fused transforms": 0.2}}, []),
        ({"workers": 0, "used": 4, "threads": threads(4)}, []),
        ({"settings": {"accelerate": "fast"}}, []),
        ({"settings": {"accelerate": "exact"}, "account": blank(Account, pillow_images=9)}, []),
        (
            {"settings": {"accelerate": "exact"}, "account": blank(Account, native_images=9)},
            ["accelerate=fast"],
        ),
    ],
)
def test_acceleration_is_proposed_only_where_it_can_serve(options, tests):
    assert find(job(wait=0.5, **options))[0].tests == tests


def test_a_cold_page_cache_is_tested():
    for cached, tests in ((0.1, ["page_cache=warm"]), (1, [])):
        use = blank(StorageUse, page_cache_fraction=cached)
        assert first("storage", wait=0.5, stages={"read": 1}, storage=use).tests == tests


def test_too_few_workers_leads_while_cores_idle():
    finding = first("too_few_workers", wait=0.9, workers=2, cores=6)
    assert (finding.status, finding.tests[0], finding.max_gain) == (
        "hypothesis",
        "num_workers=6",
        3,
    )
    assert first("too_few_workers", wait=0.2, workers=4, cores=64).tests[0] == "num_workers=6"
    assert first("too_few_workers", wait=0.9, workers=0, cores=2).tests == ["num_workers=2"]
    native = first("too_few_workers", wait=0.9, workers=0, used=2, threads=threads(2))
    assert native.tests == ["worker_threads=4"]


def test_more_workers_are_no_answer_on_full_cores_or_with_idle_workers():
    assert causes(wait=0.5) == ["decode"]
    assert causes(wait=0.5, cores=16, idle=0.6) == ["decode"]
    assert causes(wait=0.5, workers=0, cores=1, used=1) == ["decode"]
    # A neighbour takes half of the cores that the job would fill.
    assert causes(wait=0.5, used=2, use={"runnable_threads": rate(4)}) == ["decode"]


def test_what_workers_block_on_comes_before_adding_more():
    options = {"wait": 0.8, "cores": 16, "used": 0.4, "stages": {"read": 0.7, "decode": 0.3}}
    assert causes(**options) == ["storage", "too_few_workers", "decode"]


def test_oversubscription():
    crowded = {"wait": 0.5, "use": {"runnable_threads": rate(32)}}
    finding = first("oversubscription", workers=32, **crowded)
    assert (finding.status, finding.tests) == ("hypothesis", ["num_workers=4"])
    pools = {"resources": process(cpu_cores=rate(1), run_delay_fraction=rate(7))}
    assert first("oversubscription", worker=pools, **crowded).tests == ["worker_threads=1"]
    videos = first("oversubscription", worker=pools, stages={"video_decode:decord": 1}, **crowded)
    assert (videos.tests, "num_threads=1" in videos.remedy) == ([], True)
    assert causes(wait=0.5, workers=8, use={"runnable_threads": rate(9)}) == ["decode"]
    assert causes(workers=32, use={"runnable_threads": rate(32)}) == ["compute_bound"]


def test_a_collapsed_affinity_mask_is_no_call_for_more_workers():
    waiting = {"resources": process(cpu_cores=rate(0.25), run_delay_fraction=rate(0.75))}
    options = {"wait": 0.9, "cores": 16, "used": 1, "worker": waiting}
    assert causes(worker_cores=1, **options) == ["oversubscription", "decode"]
    assert "oversubscription" not in causes(worker_cores=8, **options)


def test_cpu_quota():
    def under(fraction):
        held = Throttling(2, 100, 100 * fraction, fraction, None)
        use = {"throttling": held, "runnable_threads": rate(8)}
        return {"workers": 8, "cores": 64, "used": 2, "host": {"cpu_limit": 2}, "use": use}

    finding = first("cpu_quota", wait=0.9, **under(0.9))
    assert (finding.tests, finding.max_gain) == (["num_workers=2"], 4)
    assert causes(wait=0.9, **under(0.02)) == ["decode"]
    assert causes(**under(0.9)) == ["compute_bound"]


def test_ipc_needs_idle_workers():
    handing = {"wait": 0.6, "queue": {"hand_over_wait_fraction": 0.9}}
    assert causes(idle=0.8, **handing) == ["ipc"]
    assert causes(idle=0.1, **handing) == ["decode"]


def test_transfer_is_the_time_that_the_gpu_loses():
    copying = {"rank": {"exposed_transfer_fraction": 0.2}}
    assert causes(**copying) == ["transfer"]
    finding = first("transfer", **copying)
    assert (finding.tests, finding.max_gain) == (["pin_memory=true", "non_blocking=true"], 1.25)
    assert first("transfer", loader={"pin_memory": True}, **copying).tests == ["non_blocking=true"]
    assert first("transfer", workers=0, threads=threads(4, 0.7), **copying).tests == []
    assert causes(rank={"exposed_transfer_fraction": 0.01}) == ["compute_bound"]


def test_worker_restart():
    stalls = {"wait": 0.2, "idle": 0.8, "rank": {"start": start(epochs=4, epoch_stall_s=2)}}
    (finding,) = find(job(**stalls))
    assert (finding.cause, finding.tests) == ("worker_restart", ["persistent_workers=true"])
    assert finding.max_gain == 1.25
    assert first("worker_restart", loader={"persistent_workers": True}, **stalls).tests == []
    # Each stall is only the making of the epoch's first batch.
    assert causes(batch_time_s=spread(0.5), **stalls) == ["decode"]


def test_slow_samples_come_before_their_stage_and_are_named():
    def having(share, fraction=0.01):
        return {
            "wait": 0.7,
            "idle": 0.4,
            "stages": {"other": 1},
            "slow_tail": SlowTail(0.04, 9, fraction, share, 1),
            "sample_time_s": spread(0.002),
            "slowest_samples": [SlowSample("/data/huge.png", 2, 1), SlowSample("ok.png", 0.01, 1)],
            "queue": {"stuck_wait_fraction": 0.9},
        }

    assert causes(**having(0.6)) == ["slow_samples", "user_code"]
    finding = first("slow_samples", **having(0.6))
    assert finding.tests == ["prefetch_factor=8", "in_order=false"]
    assert "/data/huge.png" in finding.remedy and "ok.png" not in finding.remedy
    assert causes(**having(0.1)) == causes(**having(0.9, fraction=0.3)) == ["user_code"]


def test_one_straggler_among_1024_ranks_is_found_with_its_own_stage():
    found = find(job(wait=0.6, ranks=1024, slow_rank=700, stages={"read": 1}))
    assert [each.cause for each in found] == ["rank_straggler", "storage"]
    assert "Rank 700 on node700" in found[0].evidence
    assert "read takes longer on rank 700" in found[0].remedy
    assert found[0].max_gain == 2.5


def test_ranks_that_are_equally_slow_or_independent_have_no_straggler():
    assert causes(wait=0.6, ranks=4) == ["decode"]
    assert causes(wait=0.6, ranks=4, slow_rank=1, worker={"busy_s": 10}) == ["decode"]
    assert "rank_straggler" not in causes(wait=0.6, ranks=4, slow_rank=1, synchronised=False)


def experiment(setting, low, high, baseline="2", **others):
    verdict = "faster" if low > 1 else "slower" if high < 1 else "inconclusive"
    factor, candidate = setting.split("=")
    values = {"factor": factor, "baseline": baseline, "candidate": candidate, "verdict": verdict}
    values |= {"ratio": (low * high) ** 0.5, "ci95": [low, high], "correctness": "identical"}
    return blank(Experiment, **values | others)


def statuses(*experiments):
    found = find(job(wait=0.9, workers=2, cores=6), experiments)
    return [(each.cause, each.status, each.experiment) for each in found]


def test_an_experiment_confirms_what_it_tests():
    assert statuses(experiment("num_workers=5", 1.5, 2)) == [
        ("too_few_workers", "confirmed", "num_workers=5"),
        ("decode", "observed", None),
    ]
    assert statuses(experiment("accelerate=exact", 1.5, 2, "off"))[1][1] == "confirmed"


@pytest.mark.parametrize(
    "tried",
    [
        experiment("num_workers=1", 1.5, 2),
        experiment("num_workers=6", 1.5, 2, correctness="different"),
        experiment("num_workers=6", 0.5, 0.6, problems=["A run failed."]),
        experiment("num_workers=6", 0.8, 1.4),
        experiment("accelerate=exact", 0.9, 1.01, "off"),
    ],
)
def test_an_experiment_that_proves_nothing_changes_nothing(tried):
    assert statuses(tried) == statuses()


def test_a_refuted_hypothesis_goes_last():
    assert statuses(experiment("num_workers=6", 0.9, 1.01)) == [
        ("decode", "observed", None),
        ("too_few_workers", "refuted", "num_workers=6"),
    ]


def test_a_slow_start_is_confirmed_by_its_own_measure():
    slow = job(
        loader={"start_method": "spawn"},
        rank={"start": start(iterate_s=20), "time_to_first_batch_s": 24},
    )
    quicker = Change(24, 5, 0.2, [0.15, 0.3])
    tried = experiment("compact_index=true", 0.98, 1.02, "false", first_batch_s=quicker)
    assert find(slow, [tried])[0].status == "confirmed"


def beside_a_neighbour(runnable, got, cores=4):
    return {"used": got, "use": {"runnable_threads": rate(runnable), "busy_cores": rate(cores)}}


def test_a_busy_neighbour_is_named_and_is_no_oversubscription():
    (finding,) = find(job(wait=0.8, workers=12, **beside_a_neighbour(13, got=2)))
    assert finding.cause == "decode"
    assert "use 2.0 of the 4 cores, and the job gets 50%" in finding.evidence
    # With all four cores it would not wait.
    assert causes(wait=0.2, workers=32, **beside_a_neighbour(32, got=3)) == ["decode"]
    assert causes(wait=0.8, workers=32, **beside_a_neighbour(32, got=3))[0] == "oversubscription"
    assert "Other" not in first("compute_bound", **beside_a_neighbour(2, got=1)).evidence


def test_what_a_neighbour_takes_is_no_room_for_workers():
    finding = first("too_few_workers", wait=0.9, workers=2, **beside_a_neighbour(2, got=0.5))
    assert (finding.tests, finding.max_gain) == (["num_workers=4"], 2)


def test_samples_that_waited_behind_a_neighbour_are_not_slow():
    def lasting(mean_s):
        tail = {"slow_tail": SlowTail(0.04, 9, 0.01, 0.6, mean_s), "sample_time_s": spread(0.002)}
        return causes(wait=0.7, **tail, **beside_a_neighbour(4, got=2))

    assert (lasting(0.07), lasting(1)) == (["decode"], ["slow_samples", "decode"])


def test_a_start_that_a_neighbour_stretched_is_not_slow():
    rank = {"start": start(building_s=5), "time_to_first_batch_s": 15}
    assert causes(rank=rank)[0] == "slow_start"
    assert causes(rank=rank, **beside_a_neighbour(1.5, got=0.5)) == ["compute_bound"]


def test_a_wait_that_only_a_neighbour_makes_gets_no_advice():
    crowded = {"idle": 0.8, "queue": {"hand_over_wait_fraction": 0.9}}
    (finding,) = find(job(wait=0.12, **crowded, **beside_a_neighbour(1, got=0.25)))
    assert (finding.cause, finding.status) == ("compute_bound", "hypothesis")
    assert "Other processes" in finding.evidence and not finding.tests and not finding.remedy
    assert causes(wait=0.12, **crowded) == ["ipc"]
    assert causes(wait=0.6, **crowded, **beside_a_neighbour(1, got=0.25)) == ["ipc"]
    # Workers that block would be no quicker on a quiet host.
    assert causes(wait=0.12, stages={"read": 1}, **beside_a_neighbour(1, got=0.25))[0] == "storage"


def test_idle_workers_stages_are_not_blamed_for_several_small_waits():
    rank = {"start": start(epochs=2, epoch_stall_s=0.35)}
    queue = {"hand_over_wait_fraction": 0.45}
    (finding,) = find(job(wait=0.07, idle=0.9, rank=rank, queue=queue))
    assert (finding.cause, finding.remedy) == ("compute_bound", None)
    assert "loses 7.0%" in finding.evidence
    assert causes(wait=0.07, idle=0.95) == ["compute_bound"]
    assert causes(wait=0.07, idle=0.6) == ["decode"]
    assert causes(wait=0.105, idle=0.9, rank=rank, queue=queue) == ["ipc"]
    assert causes(wait=0.07, idle=0.9, queue={"hand_over_wait_fraction": 0.9}) == ["ipc"]


def test_acceleration_is_not_proposed_for_work_that_stays_with_torch():
    def for_augment(*chain):
        stages = {"transform:Blur": 0.9, "decode": 0.1}
        return first("augment", wait=0.5, stages=stages, loader={"transforms": list(chain)}).tests

    assert for_augment("Blur", "ToTensor") and not for_augment("ToTensor", "Blur")

    def for_collate(side):
        inputs = blank(Inputs, fields=[Field("0", "uint8", "image", 1, [Shape([8, side**2], 1)])])
        return first(
            "collate",
            wait=0.5,
            stages={"collate": 1},
            workload={"inputs": inputs},
            loader={"collate_fn": "default_collate"},
        ).tests

    assert (for_collate(224), for_collate(64)) == (["accelerate=exact"], [])


@pytest.mark.parametrize("workers", [0, 1, 4, 512])
def test_every_test_is_a_setting_with_a_value_that_it_takes(workers):
    tail = {"slow_tail": SlowTail(0.04, 9, 0.01, 0.6, 1), "sample_time_s": spread(0.002)}
    troubles = [
        {"cores": 2048},
        {"cores": 1, "use": {"runnable_threads": rate(workers + 3)}},
        {"rank": {"exposed_transfer_fraction": 0.2, "start": start(epochs=4, epoch_stall_s=5)}},
        {"idle": 0.4, "queue": {"stuck_wait_fraction": 1}, "loader": {"prefetch_factor": 999}}
        | tail,
    ]
    for trouble in troubles:
        found = find(job(wait=0.9, workers=workers, **trouble))
        tests = [test.split("=") for each in found for test in each.tests]
        assert tests
        for key, value in tests:
            assert SETTINGS[key].values.canonical(key, value) == value
            assert (key, value) != ("num_workers", str(workers))
