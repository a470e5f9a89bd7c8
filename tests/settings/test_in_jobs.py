"""The settings, the canary and the metrics in real jobs. Tests share each job's run."""

import json
import os
import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from commands import FEEDLINE, JOBS, feedline, job, profile, torchrun
from feedline.settings import cached_pages
from feedline.study import effects, summary
from feedline.study.run_folder import RunFolder

PLAN = """
format = 1
[settings]
num_workers = 2
prefetch_factor = 3
persistent_workers = true
pin_memory = true
worker_threads = 3
compact_index = true
non_blocking = true
page_cache = "cold"
env.COLOUR = "red"
env.API_TOKEN = "hunter2hunter2"
[made_for]
cpu = "Abacus"
world_size = 8
versions.torch = "1.0.0"
"""
SCENES = "training iterables epochs nested threads index stateful native reads copies death"
FILE_BYTES = 1 << 16


def scenes_of(done):
    return {k: v for line in done.stdout.splitlines() for k, v in json.loads(line).items()}


def metrics_of(path):
    families = text_string_to_metric_families(path.read_text())
    return [sample for family in families for sample in family.samples]


def value_of(metrics, name, **labels):
    named = (each for each in metrics if each.name == f"feedline_{name}")
    (found,) = (each.value for each in named if labels.items() <= each.labels.items())
    return found


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """A run with a plan and metrics, inside a profile."""
    root = tmp_path_factory.mktemp("planned")
    (data := root / "data").mkdir()
    for name in ("python.bin", "listed.bin", "bystander.bin"):
        (data / name).write_bytes(os.urandom(FILE_BYTES))
    noise = np.random.default_rng(0).integers(256, size=(256, 256), dtype=np.uint8)
    Image.fromarray(noise).save(data / "native.png")
    (root / "plan.toml").write_text(PLAN)
    inner = [*FEEDLINE, "run", "--plan", root / "plan.toml", "--metrics", root / "job.prom", "--"]
    options = ("--warmup", 0, "--workload", "loader=Calls", "--set", "in_order=true")
    command = [*inner, *job("tuned", data, *SCENES.split())]
    stored, done = profile(root / "run", *options, command=command)
    return SimpleNamespace(
        root=root,
        scenes=scenes_of(done),
        said=done.stderr,
        manifest=stored["manifest"],
        summary=summary.build(RunFolder(root / "run")),
        metrics=metrics_of(root / "job.prom"),
    )


def test_a_loader_gets_the_options_and_delivers_the_same(planned):
    assert planned.scenes["training"] == {"made": [2, 3, True, True], "sum": 2 * sum(range(24))}
    described = planned.manifest["loaders"][0]
    assert (described["num_workers"], described["prefetch_factor"]) == (2, 3)


def test_the_outer_profile_records_the_inner_settings_without_secrets(planned):
    settings = planned.manifest["settings"]
    assert {"num_workers": "2", "in_order": "true", "env.COLOUR": "red"}.items() <= settings.items()
    assert "env.API_TOKEN" in settings
    for path in (*(planned.root / "run").rglob("*.json*"), planned.root / "job.prom"):
        assert b"hunter2" not in path.read_bytes()


def test_only_an_iterable_that_shards_gets_more_workers(planned):
    assert planned.scenes["iterables"] == [[*range(6)], [*range(6)], 2]
    assert planned.said.count("num_workers is not applied: Numbers is iterable") == 1


def test_workers_do_not_persist_where_they_would_miss_the_epoch(planned):
    assert planned.scenes["epochs"] == [0, 0, 1, 1]


def test_loaders_inside_a_worker_start_no_process(planned):
    assert planned.scenes["nested"] == [[[[0, 1, 2]], [[0]]]]


def test_threads_change_in_workers_and_the_native_loader_alone(planned):
    assert planned.scenes["threads"] == [[3, 3, 3], [2, 2]]
    assert planned.scenes["native"][:2] == [1, 3]


def test_workers_read_a_flat_index_that_follows_the_trainers_list(planned):
    flat = ["FlatList", True]
    expected = [["1.jpg", 1, *flat], ["2999.jpg", 2999, *flat], ["changed", -1, *flat], "list"]
    assert planned.scenes["index"] == expected


def test_a_saved_state_keeps_its_number_of_workers(planned):
    assert planned.scenes["stateful"] == [[1, 2, 3, 4, 5], 0, [*range(6)], 2]


def test_cold_files_come_from_storage_and_others_stay(planned):
    bystander = str(planned.root / "data" / "bystander.bin")
    assert cached_pages.is_resident(bystander)
    if cached_pages.evict(bystander) and cached_pages.is_resident(bystander):
        pytest.skip("the temporary folder is in memory")
    # Python's and OpenCV's reads in two epochs, an unseen reader's, and the engine's.
    read_bytes = [*planned.scenes["reads"], planned.scenes["native"][2]]
    assert [count >= FILE_BYTES for count in read_bytes] == [True] * 6


def test_only_a_batchs_copies_to_the_gpu_stop_blocking(planned):
    assert planned.scenes["copies"] == [True] * 4 + [False] * 3


def test_another_setup_is_named(planned):
    for difference in ("CPU: Abacus in", "world size: 8 in the plan, 1 here", "torch: 1.0.0 in"):
        assert planned.said.count(difference) == 1


def test_the_record_tells_which_settings_took_hold(planned):
    run = planned.summary
    reasons = {k: effects.why_no_effect(k, v, run) for k, v in run.record.settings.items()}
    reasons.pop("page_cache")
    assert {k: v for k, v in reasons.items() if v} == {"pin_memory": "the job has no GPU"}
    assert "had num_workers=2" in effects.why_no_effect("num_workers", "5", run)
    assert effects.why_no_effect("start_method", "fork", run)
    assert effects.why_incompatible("non_blocking", "true", run) == "the job has no GPU"
    assert effects.why_incompatible("prefetch_factor", "8", run) is None
    keys = ("num_workers", "start_method", "compact_index", "env.COLOUR", "arg.size")
    assert [effects.current_value(k, run) for k in keys] == ["2", "fork", "true", "red", "unset"]


def test_a_dead_worker_is_counted_once(planned):
    assert planned.scenes["death"] == "raised"
    assert value_of(planned.metrics, "worker_deaths_total", rank="0", canary="false") == 1
    assert value_of(planned.metrics, "memory_pss_bytes", rank="0") > 50e6


def test_spawned_workers_get_a_handle_and_what_cannot_be_sent_is_forked(tmp_path):
    settings = ("--set", "start_method=spawn", "--set", "compact_index=true")
    done = feedline("run", *settings, "--", *job("tuned", tmp_path, "spawning"))
    assert scenes_of(done)["spawning"] == [[["5.jpg", 5, "FlatList", True]], "spawn", [[1], [2]]]
    assert "cannot be sent the dataset" in done.stderr
    assert "ONLY_IN_MAIN is defined only when" in done.stderr


def test_options_that_need_workers_go_with_them(tmp_path):
    """Its rank is known only from its process group."""
    settings = [f"--set={each}" for each in ("num_workers=0", "prefetch_factor=4", "env.COLOUR=a")]
    command = job("tuned", tmp_path, "rank", "no_workers")
    done = feedline("run", "--ranks", "0", *settings, "--", *command, env={"GROUP": "1"})
    assert scenes_of(done) == {"rank": [["a", "a"], 0, 6], "no_workers": [True, 0]}
    assert done.stderr.count("prefetch_factor is not applied: the loader of Calls has no") == 1


@pytest.fixture(scope="module")
def canary(tmp_path_factory):
    """Rank 1 of two has the plan, under torchrun."""
    root = tmp_path_factory.mktemp("canary")
    plan = "accelerate = 'exact'\nnum_workers = 2\nenv.COLOUR = 'red'\n[made_for]\nworld_size = 4"
    (root / "plan.toml").write_text(plan)
    options = ("--plan", "plan.toml", "--ranks", "1", "--metrics", "job.prom")
    command = torchrun("tuned", "job.prom", "rank", "ddp")
    done = feedline("run", *options, "--", *command, cwd=root)
    assert " is off in this job" not in done.stderr, done.stderr
    metrics = metrics_of(root / "job.prom")
    return SimpleNamespace(scenes=scenes_of(done), said=done.stderr, metrics=metrics)


def test_a_canary_changes_its_ranks_alone(canary):
    assert canary.scenes["rank0"] == [[None, None], 0, 6]
    assert canary.scenes["rank1"] == [["red", "red"], 2, 6]
    assert [canary.scenes[f"ddp{rank}"]["accelerated"] for rank in (0, 1)] == [False, True]
    assert "its shards may overlap if only some ranks change" in canary.said
    assert canary.said.count("world size: 4 in the plan, 2 here") == 1
    assert "against --ranks" not in canary.said


def test_the_metrics_tell_a_canary_from_the_rest(canary):
    # Eight batches of one sample come before there is an optimizer, then six of four in five steps.
    counts = {"samples_total": 8 + 24, "batches_total": 8 + 6, "steps_total": 8 + 5}
    for labels in ({"rank": "0", "canary": "false"}, {"rank": "1", "canary": "true"}):
        assert {name: value_of(canary.metrics, name, **labels) for name in counts} == counts
        assert value_of(canary.metrics, "step_seconds_bucket", le="+Inf", **labels) == 12
        assert value_of(canary.metrics, "data_wait_seconds_total", **labels) > 0
    assert value_of(canary.metrics, "plan_info", plan="plan.toml", ranks="1", run="job") == 1
    assert value_of(canary.metrics, "setting_refused", key="num_workers") == 1


def test_the_metrics_are_written_while_the_job_runs(canary):
    assert canary.scenes["ddp1"]["running"] == ["1"]
    assert value_of(canary.metrics, "running") == 0


def test_the_docs_list_every_metric(canary):
    page = (JOBS.parents[1] / "docs" / "reference" / "rollout.md").read_text()
    names = {re.sub("_(bucket|sum|count)$", "", each.name) for each in canary.metrics}
    assert {name for name in names if f"`{name}`" not in page} == set()
