import json
import signal
from collections import Counter
from types import SimpleNamespace

import pytest

from commands import feedline, job, read_summary, run
from feedline.cli.main import main
from feedline.study.experiments.conduct import ArmRuns
from feedline.study.experiments.design import parse_vary, schedule, spell_vary
from feedline.study.experiments.judge import change, doubts_of_head_start
from feedline.study.experiments.records import Change

QUICK = ("--steps", 12, "--repeats", 2)


def ab(folder, vary, *words, options=QUICK, status=0):
    command = job("scripted", *words)
    done = feedline("ab", "-o", folder, "--vary", vary, *options, "--", *command, status=status)
    return done, read_summary(folder)["experiments"] if (folder / "summary.json").exists() else None


def test_each_arm_gets_its_true_ratio(tmp_path):
    done, (slower, faster) = ab(tmp_path, "arg.t=1,1.25,0.5", "times={t}")
    assert (slower["baseline"], slower["candidate"], slower["verdict"]) == ("1", "1.25", "slower")
    assert slower["ci95"][0] < 0.8 < slower["ci95"][1]
    assert faster["ratio"] == pytest.approx(2, rel=0.01)
    assert faster["step_p99_s"]["ratio"] == pytest.approx(0.5, rel=0.05)
    assert (faster["correctness"], faster["comparisons"]) == ("identical", 2)
    assert "Run 11 of 11" in done.stdout
    assert "s left)" in done.stdout
    assert "arg.t=0.5" in (tmp_path / "report.md").read_text()

    trial = faster["trials"][-1]
    feedline("profile", "-o", tmp_path / "again", *trial["command"][2:])
    again = read_summary(tmp_path / "again")["metrics"]["end_to_end_samples_per_s"]
    assert again == pytest.approx(trial["samples_per_s"], rel=0.01)


def test_changed_batches_are_graded(tmp_path):
    vary = "arg.w=a=b,order=other,pixels=near,pixels=far"
    _, found = ab(tmp_path, vary, "{w}")
    assert [each["correctness"] for each in found] == ["same_samples", "close", "different"]


def test_a_baseline_that_differs_from_itself_proves_nothing_of_the_batches(tmp_path):
    _, (found,) = ab(tmp_path, "env.UNUSED=a,a", "pixels=random")
    assert (found["correctness"], found["verdict"]) == ("not_comparable", "same")


def test_a_run_that_fails_is_no_result(tmp_path):
    vary = "arg.w=a=b,crash=2,short=all,hang=all,upgrade=1"
    options = (*QUICK, "--timeout", "4s", "--set", "env.KEY=hunter3")
    done, found = ab(tmp_path, vary, "{w}", options=options, status=2)
    assert [(each["ratio"], each["verdict"]) for each in found] == [(None, "inconclusive")] * 4
    crashed, short, hung, upgraded = (each["problems"][0] for each in found)
    assert "ValueError: the planted fault" in crashed
    assert "ended after 2 of the 12 steps" in short
    assert "still running after 4 s" in hung
    assert "versions.torch went from 2.5.1 to 9.9" in upgraded
    assert "hunter" not in done.stdout + (tmp_path / "report.html").read_text()


def test_a_setting_that_had_no_effect_is_no_result(tmp_path):
    _, (found,) = ab(tmp_path, "accelerate=off,exact", status=2)
    assert "accelerate had no effect" in found["problems"][0]
    assert found["ratio"] is None
    assert "proves nothing" in feedline("gate", tmp_path, tmp_path, status=2).stderr


def test_a_cache_that_was_not_made_cold_is_no_result(tmp_path):
    _, (found,) = ab(tmp_path, "env.A=1,2", options=(*QUICK, "--set", "page_cache=cold"), status=2)
    assert "page_cache had no effect" in found["problems"][0]


def test_a_broken_baseline_stops_the_study_at_once(tmp_path):
    done, _ = ab(tmp_path, "env.A=1,2", "crash=all", status=2)
    assert "The baseline cannot be measured" in done.stderr
    assert len(list(tmp_path.rglob("run.json"))) == 1


def test_a_commit_in_the_middle_stops_the_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commit = "git -c user.name=a -c user.email=a@a.example commit -q --allow-empty -m a"
    run("sh", "-c", f"git init -q && {commit}")
    script = f'[ "$A" = 1 ] || {commit}; exec "$@"'
    options = ("-o", "study", "--vary", "env.A=1,2", *QUICK)
    done = feedline("ab", *options, "--", "sh", "-c", script, "sh", *job("scripted"), status=2)
    assert "Since the study began, git.commit went from" in done.stderr
    assert "round 2" not in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_an_interrupted_study_goes_on(tmp_path, number):
    folder, options = tmp_path / "study", ("--repeats", 2)
    words = ("length=30", "interrupt=2", f"signal={number:d}", "times={t}")
    done, _ = ab(folder, "arg.t=1,2", *words, options=options, status=130)
    assert f"repeat the command with -o {folder}" in done.stdout
    first = (folder / "runs/a-1/1/finished.json").read_text()
    assert "has not ended" in feedline("gate", folder, folder, status=2).stderr

    done, _ = ab(folder, "arg.t=1,3", *words, options=options, status=2)
    assert "holds a study with another --vary" in done.stderr

    done, (found,) = ab(folder, "arg.t=1,2", *words, options=options)
    assert found["ratio"] == pytest.approx(0.5, rel=0.01)
    assert (folder / "runs/a-1/1/finished.json").read_text() == first
    assert "round 1" not in done.stdout
    assert json.loads((folder / "study.json").read_text())["settled"]["steps"] == 25


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ab --vary num_worker=1,2", "Did you mean num_workers?"),
        ("ab --vary accelerate=off,exakt", "Did you mean exact?"),
        ("ab --vary num_workers=2", "needs 2 to 16 values"),
        ("ab --vary arg.size=1,2", "Put {size} in the command"),
        ("ab --vary arg.home=1,2", "Put {home} in the command"),
        ("ab --vary env.A=1,2 --vary env.B=1,2", "one factor"),
        ("ab --vary env.A=1,2 --set env.A=3", "both varied and fixed"),
        ("tune --set pin_memroy=true", "Did you mean pin_memory?"),
    ],
)
def test_bad_settings_are_refused_before_any_run(words, message, tmp_path, capsys):
    assert main([*words.split(), "-o", str(tmp_path / "out"), "--", "true", "${home}"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("head_start", "is_withheld"), [(0.02, False), (0.1, False), (0.25, True)])
def test_a_gain_that_came_from_a_full_queue_is_withheld(head_start, is_withheld):
    arms = (ArmRuns(None, timed=[SimpleNamespace(head_start=each)]) for each in (0, head_start))
    assert any(doubts_of_head_start(*arms, Change(100, 130, 1.3, [1.25, 1.35]))) == is_withheld


def test_a_value_may_hold_a_comma():
    assert parse_vary('env.DEVICES=0,"0,1"') == ("env.DEVICES", ["0", "0,1"])
    values = ["", "224,224", ' a "b"', "c"]
    assert parse_vary(spell_vary("env.A", values)) == ("env.A", values)


def test_two_rounds_of_many_arms_give_an_interval_that_can_be_stored():
    assert change([1, 1], [1, 3], comparisons=15).ci95 == [1e-9, 1e9]


@pytest.mark.parametrize("arms", ["AB", "ABC"])
def test_a_round_runs_each_arm_and_each_arm_has_each_place_equally_often(arms):
    order = schedule(arms, 6, seed=0)
    assert [number for number, _ in order] == sorted([*range(6)] * len(arms))
    assert len(set(order)) == 6 * len(arms)
    places = Counter((place % len(arms), arm) for place, (_, arm) in enumerate(order))
    assert set(places.values()) == {6 // len(arms)}
    assert any(schedule(arms, 6, seed) != order for seed in (1, 2, 3))
