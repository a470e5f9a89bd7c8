"""feedline compare, with real runs, and a real S3 server and web server as locations."""

import contextlib
import io
import json
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from commands import read_summary
from feedline.cli.main import main
from feedline.study.comparison import measure, questions

SMALL = ["--budget", "1s", "--repeats", "2", "--samples", "32", "--batch-size", "2"]
SMALL += ["--image-size", "16", "--ranks", "3", "--concurrency", "2", "--device", "cpu"]
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")


def feedline(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(word) for word in words])
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def keys(server, prefix):
    bucket, _, start = prefix.removeprefix("s3://").partition("/")
    listed = server.client.list_objects_v2(Bucket=bucket, Prefix=start)
    return [each["Key"] for each in listed.get("Contents", [])]


@pytest.fixture(scope="module")
def compared(photos, seaweed, tmp_path_factory):
    """It is interrupted before its second question, and then goes on."""
    folder, prefix = tmp_path_factory.mktemp("compared") / "out", seaweed.new_prefix()
    neighbour = f"{prefix}-other/precious"
    seaweed.put(neighbour, b"not ours")
    words = ["compare", photos, "--location", prefix, *SMALL, "--json"]
    before, answer, seen = stamps(photos), measure.answer, SimpleNamespace()

    def interrupted(bench, question):
        if question.name != "layout":
            seen.uploaded = keys(seaweed, f"{prefix}/")
            raise KeyboardInterrupt
        return answer(bench, question)

    with pytest.MonkeyPatch.context() as patch:
        for name, value in seaweed.environment().items():
            patch.setenv(name, value)
        patch.setattr(questions, "PLACEMENTS", ("cpu", "transform"))
        with patch.context() as inner:
            inner.setattr(measure, "answer", interrupted)
            seen.first = feedline(*words, "-o", folder.with_name("first"))
        # A folder stays locked until the process ends.
        shutil.copytree(folder.with_name("first"), folder)
        seen.left = keys(seaweed, f"{prefix}/"), sorted(path.name for path in folder.iterdir())
        seen.finished = stamps(folder / "runs" / "layout")
        seen.done = feedline(*words, "-o", folder)
    assert seen.done.status == 0, seen.done.err
    assert stamps(photos) == before and seaweed.get(neighbour) == b"not ours"
    summary = read_summary(folder)
    factors = {each["name"]: each for each in summary["comparison"]["factors"]}
    return SimpleNamespace(
        folder=folder, prefix=prefix, summary=summary, factors=factors, **vars(seen)
    )


def arms_of(factor):
    return {arm["label"]: arm for arm in factor["arms"]}


def test_all_four_comparisons_are_experiments_with_checked_batches(compared):
    assert json.loads(compared.done.out) == compared.summary
    by_topic = {}
    for each in compared.summary["experiments"]:
        assert each["ci95"][0] < each["ratio"] < each["ci95"][1]
        assert len(each["candidate_samples_per_s"]) == 2 and each["compared_batches"] >= 8
        expected = {"split": "same_samples"}.get(each["factor"], "identical")
        assert each["correctness"] == expected, each
        by_topic.setdefault(compared.factors[each["factor"]]["topic"], set()).add(each["factor"])
    by_topic["storage"].discard("page_cache@DATA")  # A tmpfs has no cold.
    assert by_topic == {
        "sharding": {"layout", "shard_size", "split"},
        "storage": {"shard_location", "cache@s3", "concurrency@s3"},
        "transfer": {"dtype"},
        "placement": {"placement", "placement_with_model"},
    }


def test_each_arm_did_what_its_name_says(compared):
    cache = arms_of(compared.factors["cache@s3"])
    assert cache["off"]["requests_per_sample"] > 0 == cache["warm"]["requests_per_sample"]
    assert (cache["off"]["cache_hit_share"], cache["warm"]["cache_hit_share"]) == (0, 1)
    assert 0 < cache["off"]["latency_s"]["p50"] <= cache["off"]["latency_s"]["max"]
    places = arms_of(compared.factors["shard_location"])
    assert places["scratch"]["requests_per_sample"] is None
    assert places["s3"]["read_bytes_per_s"] > 0
    beside = arms_of(compared.factors["placement_with_model"])
    assert [beside[name]["placed_share"] for name in ("cpu", "transform")] == [None, 1]
    run = json.loads((compared.folder / "runs/placement_with_model/cpu/1/summary.json").read_text())
    assert run["workload"]["includes_compute"]


def test_what_cannot_run_is_listed_with_its_reason(compared):
    for name, label, reason in (
        ("memory", "pinned", "needs a GPU"),
        ("copy", "overlapped", "needs a GPU"),
        ("cache@DATA", "warm", "only URLs"),
        ("page_cache@s3", "cold", "own caches"),
    ):
        arm = arms_of(compared.factors[name])[label]
        assert reason in arm["not_run"] and arm["samples_per_s"] is None
        for text in (compared.done.err, (compared.folder / "report.md").read_text()):
            assert arm["not_run"] in text
    for name in ("dtype", "placement", "placement_with_model"):
        assert "nothing about a GPU" in compared.factors[name]["choice"]["reason"]


def test_the_orders_give_every_rank_its_share(compared):
    comparison = compared.summary["comparison"]
    assert [comparison["trial_set"][key] for key in ("distinct_samples", "samples")] == [24, 32]
    rows = comparison["orders"]["balance"]
    own = [row["samples"] for row in rows if not row["layout"].startswith("whole")]
    assert own == [[10, 11]] * 5
    assert any(row["idle_share"] > 0.1 for row in rows if row["layout"].startswith("whole"))


def test_the_plan_is_checked_against_other_runs(compared):
    plan = compared.summary["capacity"]
    assert plan["is_projection"] and plan["basis"].endswith("at s3")
    assert len({each["run"] for each in plan["checks"]}) == 3
    again = feedline("capacity", compared.folder, "--gpus", "64", "--rate", "1e5", "--json")
    other = json.loads(again.out)
    assert (other["cost"], other["checks"], other["nodes"]) == (plan["cost"], plan["checks"], 8)


def test_only_what_was_written_is_removed_also_at_an_interrupt(compared, seaweed):
    assert compared.first.status == 130
    assert len({key.split("/")[1] for key in compared.uploaded}) == 1
    assert compared.uploaded[0].split("/")[1] in compared.first.err
    assert compared.left == ([], ["raw", "runs", "study.json"])
    assert keys(seaweed, f"{compared.prefix}/") == []
    assert not (compared.folder / "scratch").exists()
    kept = (path for path in compared.folder.rglob("*") if path.is_file())
    assert not any(seaweed.secret_key.encode() in path.read_bytes() for path in kept)
    assert stamps(compared.folder / "runs" / "layout") == compared.finished


def test_the_report_is_built_again_and_outlives_damage(compared, tmp_path):
    shutil.copytree(compared.folder / "raw", tmp_path / "raw")
    assert feedline("report", tmp_path).status == 0
    assert (tmp_path / "report.md").read_text() == (compared.folder / "report.md").read_text()
    stored = tmp_path / "raw" / "comparison.json"
    stored.write_text(stored.read_text().replace('"topic": "storage"', '"topic": 3'))
    assert "Left out: the comparisons" in feedline("report", tmp_path).out
    assert read_summary(tmp_path)["experiments"] == compared.summary["experiments"]


@pytest.mark.skipif(not CHROMIUM, reason="Debian's chromium is not installed")
def test_the_page_answers_on_its_first_screen_and_fits_a_phone(compared):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.goto((compared.folder / "report.html").as_uri())
        titles = page.locator(".answer h2").all_text_contents()
        assert titles == ["Sharding", "Storage", "Transfer", "Placement of preprocessing"]
        last = page.locator(".answer").last.bounding_box()
        assert last["y"] + last["height"] <= 720
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 720})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["-o", "{data}/out"], "lies in DATA"),
        (["--location", "{data}/class 0/new"], "lies in DATA"),
        (["--location", "ftp://user:hunter2@127.0.0.1/data"], "is no folder"),
        (["--device", "cuda:99"], "CUDA devices"),
        (["--device", "tpu"], "is not cpu"),
        (["--model", "resnet0"], "no model"),
        (["--samples", "3"], "needs 8 batches"),
        (["--shard-sizes", "1G,2G"], "too little for two shards"),
    ],
)
def test_bad_input_is_refused(photos, tmp_path, words, text):
    before, words = stamps(photos), [word.format(data=photos) for word in words]
    done = feedline("compare", photos, "-o", tmp_path / "out", *SMALL, *words)
    assert done.status == 2 and text in done.err and "hunter2" not in done.err
    assert stamps(photos) == before and list(tmp_path.glob("out/*")) == []
