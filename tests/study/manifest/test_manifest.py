"""This machine, against what other programs say of it."""

import json
import os
import resource
import shutil
import sys
import time

import psutil
import pytest

from commands import run
from feedline.study.manifest.git import read_git
from feedline.study.manifest.host import collect, from_json, to_json
from feedline.study.manifest.storage import storage_under
from feedline.study.run_folder import Git


def ask(program, *arguments):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    return run(program, *arguments, env={"LC_ALL": "C", "OMP_NUM_THREADS": ""}).stdout


@pytest.fixture(scope="module")
def host():
    return collect()


def test_processors_agree_with_lscpu(host):
    lines = ask("lscpu", "-p=CPU,CORE,SOCKET").splitlines()
    rows = [line.split(",") for line in lines if not line.startswith("#")]
    counts = [len(set(column)) for column in zip(*rows, strict=True)]
    assert [host.cpu.logical_cores, host.cpu.physical_cores, host.cpu.sockets] == counts
    assert host.architecture != "x86_64" or host.cpu.model in ask("lscpu")
    assert host.cpu_limit <= int(ask("nproc")) <= host.usable_cores


def test_affinity_follows_taskset():
    cpu = max(os.sched_getaffinity(0))
    code = "from feedline.study.manifest.host import collect as c; h = c(); "
    code += "print(h.affinity, h.usable_cores)"
    assert ask("taskset", "-c", cpu, sys.executable, "-c", code).split() == [str(cpu), "1"]


def test_memory_agrees_with_psutil(host):
    assert host.memory.ram_bytes == psutil.virtual_memory().total
    assert host.memory.swap_bytes == psutil.swap_memory().total
    assert host.memory.shm_bytes == psutil.disk_usage("/dev/shm").total
    assert host.descriptor_limit == resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def test_interfaces_agree_with_ip(host):
    links = json.loads(ask("ip", "-json", "link"))
    expected = {(link["ifname"], link["mtu"], link["operstate"].lower()) for link in links}
    assert {(i.name, i.mtu_bytes, i.state) for i in host.network.interfaces} == expected


def test_storage_agrees_with_findmnt(host, tmp_path):
    for folder in (os.path.realpath(tmp_path), os.path.realpath("/dev/shm"), "/usr"):
        expected = json.loads(ask("findmnt", "--json", "--target", folder))["filesystems"][-1]
        (found,) = storage_under([f"{folder}/a.jpg"], host.mounts)
        assert (found.location, found.mount.file_system) == (expected["target"], expected["fstype"])


def test_collecting_is_quick(host):
    if host.gpus:
        pytest.skip("NVML takes its own time")
    start_s = time.process_time()
    collect()
    assert time.process_time() - start_s < 0.1


def test_a_host_survives_json(host):
    assert json.loads(json.dumps(to_json(host))) == to_json(host)
    assert from_json(to_json(host)) == host


def test_other_releases_may_have_other_keys():
    content = {"name": "a", "usable_cores": 2, "cpu_limit": 2, "new": 1, "cpu": {"new": 1}}
    assert from_json(content).cpu.model is None


@pytest.mark.parametrize(
    "damage",
    [
        {"name": None},
        {"usable_cores": "2"},
        {"usable_cores": True},
        {"usable_cores": 0},
        {"cpu_limit": float("nan")},
        {"memory": {"ram_bytes": -1}},
        {"mounts": [{"source": "a"}]},
        {"mounts": "abc"},
        {"gpus": []},
        {"environment": {"A": 1}},
    ],
)
def test_damage_is_refused_at_once(host, damage):
    with pytest.raises((TypeError, ValueError)):
        from_json(to_json(host) | damage)


def test_git_state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert read_git() == Git(None, None)
    (tmp_path / "a").write_text("1")
    ask("git", "init")
    ask("git", "add", "a")
    ask("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a")
    commit = ask("git", "log", "--format=%H").strip()
    assert read_git() == Git(commit, False)
    (tmp_path / "a").write_text("22")
    assert read_git() == Git(commit, True)
