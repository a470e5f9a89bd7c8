import contextlib
import gc
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import types
import weakref
from pathlib import Path

import psutil
import pytest
import torch
from torchvision import transforms as T

import corpus
import feedline as fl
from corpus import loader, numbers, plain
from feedline.machine import cores


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shards")


@pytest.fixture(scope="module")
def source(folder):
    return corpus.shards(folder, 60)


def loader_threads():
    names = []
    for task in Path("/proc/self/task").iterdir():
        try:
            names.append((task / "comm").read_text())
        except OSError:
            continue
    python = [thread for thread in threading.enumerate() if thread.name == "feedline-python"]
    return names.count("feedline-make\n") + names.count("feedline-read\n") + len(python)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_batches_that_are_kept_are_never_written_again(source):
    each = loader(source)
    kept = [batch["image"][1:, 0] for _ in range(3) for batch in each]
    each.set_epoch(0)
    copies = [batch["image"][1:, 0].clone() for _ in range(3) for batch in each]
    del each
    assert all(map(torch.equal, kept, copies)) and len(kept) == 30


def test_the_memory_of_batches_that_are_let_go_is_reused(source):
    each = loader(source, prefetch_bytes=0)
    assert len({batch["image"].data_ptr() for _ in range(5) for batch in each}) <= 3


def test_native_work_goes_on_while_python_holds_the_gil(source):
    next(iter(each := loader(source, 60)))
    each.set_epoch(5)
    assert corpus.prefetches_under_the_gil(each)


def test_a_slow_sample_does_not_idle_the_other_threads(source):
    reached = threading.Event()

    def step(number):
        if number == 30:
            reached.set()
        assert number != 0 or reached.wait(60)
        return number

    each = fl.Loader(source, {"number": fl.Value("cls", step)}, 4, threads=2)
    assert numbers(each) == list(range(60))


@pytest.mark.parametrize("in_collate", [False, True])
def test_prefetch_stops_at_its_bytes(source, in_collate):
    made = []

    def large(number):
        made.append(number)
        return 0, types.SimpleNamespace(tensor=torch.zeros(100_000, dtype=torch.uint8))

    field, collate = (fl.Value("cls"), large) if in_collate else (fl.Value("cls", large), None)
    each = fl.Loader(source, {"n": field}, 2, threads=2, collate=collate, prefetch_bytes=1_000_000)
    iter(each)
    wait_until(lambda: len(made) >= 10)
    time.sleep(0.1)
    assert len(made) <= 10 + 2 + 2
    assert len(list(each)) == 30


@pytest.mark.parametrize("stop", [None, 10])
def test_the_next_epoch_is_ready_when_this_one_ends(source, stop):
    each = loader(source)
    list(itertools.islice(each, stop))
    pipeline = each._engine.pipeline
    wait_until(lambda: pipeline.scheduler.ready_batches >= 10)
    each.set_epoch(1)
    next(iter(each))
    assert each._engine.pipeline is pipeline


def test_threads_end_with_the_loader_or_on_close(source):
    gc.collect()
    before = loader_threads()
    children = set(psutil.Process().children())
    batches = iter(each := loader(source))
    first = next(batches)
    assert loader_threads() >= 4 and set(psutil.Process().children()) <= children
    each.close()
    wait_until(lambda: loader_threads() <= before)
    assert numbers([first, *batches]) == numbers(loader(source))
    del each, batches
    wait_until(lambda: loader_threads() <= before)


@pytest.mark.parametrize("placement", ["cpu", "normalize"])
@pytest.mark.parametrize("fault", ["skip", "raise", "collate"])
@pytest.mark.parametrize("batches", [1, 10])
def test_failures_leave_nothing_for_the_collector(tmp_path, batches, fault, placement):
    """In a large process its full passes are rare, and threads and batches would wait for one."""
    failed, labels = threading.Event(), weakref.WeakSet()

    class Label:
        def __init__(self, number):
            if number == 7 and fault != "collate":
                fail()
            labels.add(self)

    def fail(*_):
        failed.set()
        raise ValueError("planted")

    fields = {"image": fl.Image("jpg", corpus.CROP), "label": fl.Value("cls", Label)}
    options = {"collate": fail} if fault == "collate" else {"on_error": fault}
    gc.collect()
    gc.disable()
    try:
        before = loader_threads()
        source = corpus.shards(tmp_path, 12, parts=1)
        options |= {"threads": 2, "placement": placement, "prefetch_bytes": 50_000}
        each = iter(fl.Loader(source, fields, 1, **options))
        assert failed.wait(30)
        for _ in range(batches):
            with contextlib.suppress(fl.Error, ValueError):
                next(each)
        del each
        wait_until(lambda: loader_threads() <= before and not labels)
    finally:
        gc.enable()


def test_torchs_own_threads_are_left_to_the_trainer(source):
    before = torch.get_num_threads()
    fields = {"threads": fl.Value("cls", lambda _: torch.get_num_threads())}
    assert next(iter(fl.Loader(source, fields, 8)))["threads"].tolist() == [1] * 8
    assert torch.get_num_threads() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_running_loader_goes_on_in_a_forked_child(source):
    transform = T.Compose([T.Lambda(lambda image: image), corpus.CROP])
    batches = iter(loader(source, transform=transform))
    kept = [next(batches)]
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def child():
        kept.clear()
        theirs.send(plain(list(batches)))

    process = context.Process(target=child, daemon=True)
    process.start()
    assert ours.poll(60)
    assert ours.recv() == plain(list(batches))
    process.join(60)
    assert process.exitcode == 0


def test_ctrl_c_ends_a_job_whose_transform_never_returns(source, folder):
    script = (
        "import signal, sys, time, feedline as fl\n"
        # A job that a script starts in the background inherits an ignored SIGINT.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def stuck(n):\n"
        "    if n == 1: print(flush=True); time.sleep(1000)\n"
        "    return n\n"
        "list(fl.Loader(fl.webdataset(sys.argv[1]), {'n': fl.Value('cls', stuck)}, 4))"
    )
    shared_memory = set(os.listdir("/dev/shm"))
    command = [sys.executable, "-c", script, str(folder / "0.tar")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        mapped = Path(f"/proc/{process.pid}/maps").read_text()
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
        assert process.stderr.read().endswith(b"KeyboardInterrupt\n")
    assert not any(name in mapped for name in set(os.listdir("/dev/shm")) - shared_memory)


@pytest.mark.parametrize(
    ("own", "launcher", "quota", "ranks", "expected"),
    [
        (64, 64, None, 8, 8),
        (8, 64, None, 8, 8),
        (32, 64, None, 8, 8),
        (8, 8, None, 2, 4),
        (64, 64, 12.0, 4, 3),
        (64, 64, 0.5, 1, 1),
        (2, 2, None, 4, 1),
    ],
)
def test_a_rank_gets_its_share_of_the_cores(own, launcher, quota, ranks, expected):
    assert cores.share(set(range(own)), set(range(launcher)), quota, ranks) == expected


def test_the_default_follows_affinity_and_the_launcher(source, monkeypatch):
    each, allowed = loader(source, threads=None), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert each.threads == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert cores.local_ranks({"SLURM_STEP_TASKS_PER_NODE": "8(x2)"}) == 8
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4096")
    assert each.threads == 1


def test_a_loader_that_its_own_callables_refer_to_is_collected(source):
    class Owner:
        def __init__(self):
            self.loader = loader(source, collate=self.collate)

        def collate(self, samples):
            return samples

    gc.collect()
    before = loader_threads()
    next(iter(Owner().loader))
    wait_until(lambda: gc.collect() >= 0 and loader_threads() <= before)
