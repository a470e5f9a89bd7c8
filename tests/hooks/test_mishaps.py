"""What goes wrong in a job is reported, and what goes wrong in the profiler spares the job."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from commands import FEEDLINE, feedline, job, profile, query_trace, read_summary, run, stages_of
from jobs.mishaps import START_S


def test_epoch_stalls_and_a_workers_death(tmp_path):
    summary, done = profile(tmp_path, command=job("mishaps", "worker-dies"), status=1)
    restarts = summary["metrics"]["restarts"]
    assert restarts["epoch_starts"] == 2
    assert START_S <= restarts["epoch_stall_s"]["p50"] < restarts["time_to_first_batch_s"]
    (death,) = restarts["deaths"]
    assert (death["worker"], death["loader"], death["signal"]) == (0, "Numbers", "SIGKILL")
    assert "worker 0 of Numbers on rank 0, with SIGKILL" in done.stderr
    assert summary["warnings"] == ["The command failed with exit status 1."]


def test_a_replay_gives_the_models_ceiling(tmp_path):
    summary, done = profile(tmp_path, "--replay", "--steps", 15, command=job("mishaps", "in-place"))
    metrics = summary["metrics"]
    assert done.stdout.splitlines() == [f"epoch ends after {steps}" for steps in (6, 12, 18)]
    assert (metrics["steps"], metrics["stages"], metrics["model_is_estimate"]) == (15, [], False)
    assert metrics["model_samples_per_s"] == metrics["ranks"][0]["samples_per_s"] <= 2 / 0.01
    assert metrics["end_to_end_samples_per_s"] is metrics["pipeline_samples_per_s"] is None
    assert summary["not_measured"]["metrics.data_wait_fraction"] == "--replay runs no pipeline."


def test_a_failing_hook_steps_aside_but_the_jobs_own_error_gets_through(tmp_path):
    done = feedline("profile", "-o", tmp_path, "--", *job("mishaps", "failing-hooks"))
    assert done.stdout == "preempted\n9 steps\n"
    assert done.stderr.count("describing batches is off in this job (RuntimeError: no shape)") == 1
    assert read_summary(tmp_path)["metrics"]["steps"] == 4


def test_a_long_run_keeps_to_its_disk_budget_and_keeps_its_steps(tmp_path):
    summary, _ = profile(tmp_path, "--max-disk", "4M", command=job("mishaps", "many-events"))
    assert sum(path.stat().st_size for path in (tmp_path / "raw").iterdir()) <= 4 << 20
    assert (summary["metrics"]["steps"], summary["warnings"]) == (595, [])
    assert any("Stages and samples cover the first" in note for note in summary["notes"])
    batches = summary["metrics"]["workers"][0]["batches"]
    assert 0 < batches < 595
    assert stages_of(summary)["read"]["calls"] == batches * 2 * 100 * 2


@pytest.mark.parametrize("size", ["4k", "120k"])
def test_a_full_disk_costs_the_profile_and_not_the_job(tmp_path, size):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a small file system of the test's own needs root")
    script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    profiler = [*FEEDLINE, "profile", "-o", tmp_path / "run", "--"]
    command = job("mishaps", "many-events")
    done = run("unshare", "--mount", "sh", "-c", script, tmp_path, *profiler, *command)
    assert done.stdout == "600 steps\n"
    assert "No space left" in done.stderr or "disk or its budget was full" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_run_is_reported_while_it_goes_on_and_after_everything_is_killed(tmp_path):
    command = [*FEEDLINE, "profile", "-o", tmp_path, "--", *job("mishaps", "hangs")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        process.stdout.readline()
        assert "still running" in feedline("report", tmp_path).stdout
        live = read_summary(tmp_path)
        os.killpg(process.pid, signal.SIGKILL)
    feedline("report", tmp_path)
    for summary in (live, read_summary(tmp_path)):
        assert (summary["metrics"]["steps"], summary["manifest"]["exit_status"]) == (4, None)
        assert summary["metrics"]["ranks"][0]["resources"]["rss_bytes"]["last"] > 0
    assert query_trace(tmp_path, "select count(*) as arrows from flow") == [[{"arrows": 9}]]


def test_no_process_and_no_shared_memory_is_left(tmp_path, photos):
    def shared_memory():
        return {name for name in os.listdir("/dev/shm") if name.startswith(("torch_", "feedline"))}

    mark, before = f"{tmp_path}", shared_memory()
    command = job("planted", photos / "class 0" / "2.jpg", "endless", "stubborn", "--workers", 2)
    summary, _ = profile(tmp_path, "--steps", 3, command=command, env={"MARK": mark})
    assert len(summary["metrics"]["workers"]) == 2
    left = [
        p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("MARK") == mark
    ]
    assert psutil.wait_procs(left, timeout=3)[1] == []
    pids = [
        summary["metrics"]["ranks"][0]["pid"],
        *(w["pid"] for w in summary["metrics"]["workers"]),
    ]
    assert not [name for name in shared_memory() - before for pid in pids if f"_{pid}_" in name]


@pytest.mark.parametrize("cold", [False, True])
def test_the_page_cache_is_told_from_the_device(tmp_path, cold):
    code = """if True:
        import os, sys, torch
        paths = [f"{sys.argv[1]}/{number}" for number in range(20)]
        for number, path in enumerate(paths):
            with open(path, "wb") as file:
                file.write(os.urandom(1 << 20))
                os.fsync(file.fileno())
                if sys.argv[2] == "True" and number % 4:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        read = lambda path: torch.tensor([len(open(path, "rb").read())])
        list(torch.utils.data.DataLoader(paths, None, collate_fn=read))
    """
    command = [sys.executable, "-c", code, tmp_path, cold]
    summary, _ = profile(tmp_path / "run", "--warmup", 0, command=command)
    storage = summary["metrics"]["storage"]
    assert storage["bytes"] == 20 << 20
    if summary["manifest"]["storage"][0]["mount"]["file_system"] not in ("ext4", "xfs", "btrfs"):
        pytest.skip("this file system cannot be made to forget a file")
    assert storage["page_cache_fraction"] == pytest.approx(0.25 if cold else 1, rel=0.1)


def test_a_worker_that_is_killed_while_it_makes_shared_memory_leaves_none():
    code = """if True:
        import multiprocessing, os, time
        from feedline.hooks import stop
        def work():
            with open(f"/dev/shm/torch_{os.getpid()}_1_0", "x") as file:
                print(file.name, flush=True)
                made.set()
                time.sleep(100)
        forking = multiprocessing.get_context("fork")
        made = forking.Event()
        forking.Process(target=work).start()
        made.wait()
        try:
            stop.stop()
        finally:
            stop.enforce()
    """
    path = run(sys.executable, "-c", code).stdout.strip()
    assert path.startswith("/dev/shm/torch_") and not os.path.exists(path)
