import json
import shutil

import pytest

from commands import job
from feedline.cli.main import main
from feedline.errors import Error
from feedline.study.criteria import Criteria
from feedline.study.criteria_file import read_criteria, write_criteria
from feedline.study.experiments.records import Change
from feedline.study.gating.gate import check_ceiling
from feedline.study.profile import Request, profile
from feedline.study.run_folder import RunFolder

RUNS = {
    "base": "",
    "fast": "times=0.5",
    "slow": "times=1.3",
    "reordered": "times=0.5 order=other",
    "nudged": "times=0.5 pixels=near",
    "recoloured": "times=0.5 pixels=far",
    "crashed": "crash=all",
    "short": "short=all",
    **{f"bases/{n}": "noise=0.005" for n in range(3)},
    **{f"equals/{n}": "noise=0.005" for n in range(3)},
}
OTHERS = {
    "longer": {"steps": 13},
    "reseeded": {"seed": 1},
    "plain": {"digest": False},
    "plain-fast": {"digest": False},
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    for name in (*RUNS, *OTHERS):
        words = RUNS.get(name, RUNS["fast"] if "fast" in name else "").split()
        options = {"warmup": 5, "steps": 12, "seed": 0, "digest": True} | OTHERS.get(name, {})
        command = list(map(str, job("scripted", *words)))
        profile(Request(command, **options), RunFolder.claim(root / name))
    return root


@pytest.fixture
def gate(runs, tmp_path, capsys):
    """Memory and the start are real, and on a busy machine they vary without bound."""

    def judge(baseline, candidate, **criteria):
        lenient = {"max_peak_memory_ratio": 1e6, "max_restart_ratio": 1e6}
        write_criteria(path := tmp_path / "criteria.toml", Criteria(**lenient | criteria))
        folders = (str(runs / baseline), str(runs / candidate))
        status = main(["gate", *folders, "--criteria", str(path), "--json"])
        out, err = capsys.readouterr()
        if status == 2:
            return status, err
        checks = json.loads(out)["checks"]
        return status, {each["measure"] for each in checks if each["result"] != "pass"}

    return judge


@pytest.mark.parametrize(
    ("candidate", "criteria", "expected"),
    [
        ("fast", {}, (0, set())),
        ("fast", {"min_throughput_ratio": 2.1}, (3, {"throughput"})),
        ("fast", {"min_throughput_ratio": 2.5}, (1, {"throughput"})),
        ("fast", {"max_peak_memory_bytes": 1000}, (1, {"peak_memory"})),
        ("fast", {"max_restart_s": 1e-3}, (1, {"restart_time"})),
        ("fast", {"max_p99_step_ratio": 0.2}, (1, {"p99_step_time"})),
        ("slow", {}, (1, {"throughput", "p99_step_time"})),
        ("base", {}, (3, {"throughput"})),
        ("reordered", {"allow": ("pixels",)}, (1, {"correctness"})),
        ("reordered", {"allow": ("order",)}, (0, set())),
        ("nudged", {}, (1, {"correctness"})),
        ("nudged", {"allow": ("pixels",)}, (0, set())),
        ("recoloured", {"allow": ("order", "pixels")}, (1, {"correctness"})),
    ],
)
def test_a_run_is_held_to_each_criterion(gate, candidate, criteria, expected):
    assert gate("base", candidate, **criteria) == expected


@pytest.mark.parametrize("candidate", ["crashed", "short"])
def test_a_failed_run_is_rolled_back_and_is_no_baseline(gate, candidate):
    status, failed = gate("base", candidate)
    assert (status, "error_rate" in failed) == (1, True)
    status, message = gate(candidate, "base")
    assert (status, "is no baseline" in message) == (2, True)


def test_several_runs_tell_what_one_cannot(gate):
    assert gate("bases", "equals") == (0, set())


def test_batches_that_were_not_hashed_are_not_passed(gate):
    assert gate("plain", "plain-fast") == (3, {"correctness"})


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ("longer", "run.steps went from 12 to 13"),
        ("reseeded", "run.seed went from 0 to 1"),
        ("plain", "only one had --digest"),
        ("missing", "No such file"),
        ("base/raw", "holds no run"),
    ],
)
def test_what_is_not_comparable_is_refused(gate, candidate, message):
    status, said = gate("base", candidate)
    assert status == 2
    assert message in said


def test_a_damaged_run_is_refused_and_left_alone(gate, runs, tmp_path):
    copy = shutil.copytree(runs / "fast", tmp_path / "copy")
    (log,) = copy.glob("raw/*-9.events")
    log.write_bytes(log.read_bytes()[:-500])
    status, said = gate("base", copy)
    assert (status, "cannot be judged" in said) == (2, True)
    assert [path.name for path in copy.iterdir()] == ["raw"]


def test_a_limit_within_the_interval_is_judged_by_the_centre():
    found = [Change(1, ratio, ratio, [ratio - 0.2, ratio + 0.2]) for ratio in (1.2, 1.3, 1.5)]
    results = [check_ceiling("p99_step_time", each, str, 1.25).result for each in found]
    assert results == ["pass", "inconclusive", "fail"]


def test_criteria_come_back_from_their_file(tmp_path):
    criteria = Criteria(1.4, max_peak_memory_bytes=1 << 40, allow=("order",), max_restart_s=12)
    write_criteria(tmp_path / "criteria.toml", criteria)
    assert read_criteria(tmp_path / "criteria.toml") == criteria


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ("format = 2", "Upgrade it"),
        ("min_troughput_ratio = 1", "Did you mean min_throughput_ratio?"),
        ('max_error_rate = "5%"', "a share from 0 to 1"),
        ("max_p99_step_ratio = nan", "a number above 0"),
        ("min_throughput_ratio = true", "a number above 0"),
        ('allow = ["pixel"]', "Did you mean pixels?"),
        ('[settings]\naccelerate = "exact"', "It is a plan"),
    ],
)
def test_bad_criteria_are_refused(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(Error, match=r"mine\.toml") as caught:
        read_criteria(tmp_path / "mine.toml")
    assert message in str(caught.value)
