import json
import os
import signal
import subprocess
import sys
import time

import pytest

from commands import FEEDLINE, feedline, profile, read_summary
from feedline import _core, watch

WRAPPERS = [["run"], ["profile"]]


def python(code):
    return [sys.executable, "-c", code]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_streams_and_exit_status_are_the_jobs(wrapper, tmp_path):
    code = "import sys; print(input(), sys.argv[1:]); sys.exit(7)"
    command = [*python(code), "--set", "{a..b}", "--", "$HOME"]
    done = feedline(*wrapper, "--", *command, input="hello", status=7, cwd=tmp_path)
    assert done.stdout == "hello ['--set', '{a..b}', '--', '$HOME']\n"


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_reach_the_job(wrapper, number, tmp_path):
    code = f"import os, signal; signal.signal({number:d}, lambda *_: os._exit(42)); "
    code += "print(flush=True); import time; time.sleep(100)"
    command = [*FEEDLINE, *wrapper, "--", *python(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == 42


def test_a_signal_to_the_whole_group_arrives_once():
    code = "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, {2}); print(flush=True); "
    code += "s.sigwait({2}); print('again:', s.sigtimedwait({2}, 1.5))"
    command = [*FEEDLINE, "run", "--", *python(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60)[0] == b"again: None\n"


def test_a_job_can_be_suspended_and_resumed(tmp_path):
    command = [
        *FEEDLINE,
        "profile",
        "-o",
        tmp_path,
        "--",
        *python("print(flush=True); exit(input())"),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(1)
        os.killpg(process.pid, signal.SIGCONT)
        errors = process.communicate(b"resumed", timeout=60)[1]
    assert errors.startswith(b"resumed\n")
    assert read_summary(tmp_path)["manifest"]["exit_status"] == process.returncode == 1


def test_an_existing_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MINE = 5\n")
    code = "import sitecustomize, sys; print(sitecustomize.MINE, 'torch' in sys.modules)"
    done = feedline("run", "--", *python(code), env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "5 False\n"


def test_a_hook_that_fails_steps_aside(tmp_path):
    (tmp_path / "PIL").mkdir()
    for name in ("__init__", "Image", "ImageFile"):
        (tmp_path / "PIL" / f"{name}.py").touch()
    done = feedline("run", "--", *python("import PIL.Image; print('trained')"), cwd=tmp_path)
    assert done.stdout == "trained\n"
    assert done.stderr.count("acceleration is off in this job") == 1


def test_run_leaves_nothing_behind(tmp_path):
    env = {"TMPDIR": str(tmp_path)}
    feedline("run", "--", *python("import PIL.Image"), env=env, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_settings_reach_the_command_and_secrets_reach_no_file(tmp_path):
    code = "import os, sys; print(os.environ['MY_TOKEN'], os.listdir(sys.argv[1]), *sys.argv[2:])"
    settings = ["env.MY_TOKEN=s3cr3t", "arg.size=a b", "arg.x=s3cr3t"]
    summary, done = profile(
        tmp_path,
        *(f"--set={each}" for each in settings),
        command=[*python(code), "{run}", "n={size}", "--password={x}"],
    )
    assert done.stdout == "s3cr3t [] n=a b --password=s3cr3t\n"
    assert summary["manifest"]["settings"]["arg.size"] == "a b"
    assert not any(b"s3cr3t" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_job_without_batches_gets_nulls_and_a_reason(tmp_path):
    summary, done = profile(tmp_path, "--json", command=python("print('[red]hello')"))
    assert json.loads(done.stdout) == summary
    assert "[red]hello" in done.stderr
    assert "took no batch from a torch DataLoader" in done.stderr
    assert summary["metrics"]["end_to_end_samples_per_s"] is None
    assert summary["not_measured"]["metrics.end_to_end_samples_per_s"] == "No step was measured."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "There is no command"),
        ("profile -- no-such-program", "Cannot start no-such-program"),
        ("profile -- train.py", "Put `python` before it"),
        ("profile --set acelerate=exact -- true", "Did you mean accelerate?"),
        ("run --set accelerate=exakt -- true", "Did you mean exact?"),
        ("run --set accelerate -- true", "KEY=VALUE"),
        ("run --set arg.size=1 -- true", "Put {size} in the command"),
        ("profile --steps 0 -- true", "whole number of 1 or more"),
        ("profile --workload batch_size=4 -- true", "Did you mean"),
        ("profile --workload world_size=0 -- true", "Give a whole number"),
        ("profile --workload step=epoch -- true", "Choose from optimizer, batch"),
        ("profile --max-disk 12 -- true", "such as 500M or 4G"),
        ("profile --replay --data-only -- true", "not allowed with"),
        ("report .", "has no raw/run.json"),
        ("demo --data missing", "missing is not a folder"),
        ("demo --data .", "holds no JPEG"),
    ],
)
def test_mistakes_are_refused_before_anything_is_made(tmp_path, arguments, message):
    assert message in feedline(*arguments.split(), status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    profile(tmp_path / "größe", command=["true"])
    done = feedline("report", tmp_path / "größe", env={"PYTHONIOENCODING": "ascii"})
    assert r"gr\xf6\xdfe" in done.stdout


def test_a_used_folder_is_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("precious")
    assert "is not empty" in feedline("profile", "-o", tmp_path, "--", "true", status=2).stderr
    assert os.listdir(tmp_path) == ["summary.json"]


def test_watch_gives_the_loader_itself_when_nothing_profiles():
    loader = [1, 2]
    assert watch(loader, name="mine", batch_size=2) is loader
    with pytest.raises(ValueError, match="batch_size"):
        watch(loader, batch_size=0)


def test_the_module_exports_only_its_entry_point():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", _core.__file__], text=True)
    assert [line.split()[-1] for line in symbols.splitlines()] == ["PyInit__core"]
