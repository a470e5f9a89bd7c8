"""Machines that the tests do not run on, as made-up /proc and /sys trees."""

import io
import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import pynvml
import pytest

from feedline.machine.cgroup import Cgroup
from feedline.report.manifest import setup_lines, show_manifest
from feedline.report.terminal import console_on
from feedline.study.manifest.cpu import Cpu, NumaNode
from feedline.study.manifest.gpus import GpuLink, NvLink
from feedline.study.manifest.host import Host, collect, from_json, to_json
from feedline.study.manifest.memory import Memory
from feedline.study.manifest.mounts import Mount
from feedline.study.manifest.network import InfinibandPort, Interface
from feedline.study.manifest.storage import storage_under
from feedline.study.run_folder import Git

GIB = 2**30
V2 = "2 1 0:2 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"


@pytest.fixture
def machine(tmp_path):
    """Collects from files given by path. A text that starts with `->` is a link."""

    def build(files, **environment):
        for name, text in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text.startswith("->"):
                path.symlink_to(tmp_path / text[2:])
            else:
                path.write_text(text + "\n")
        host = collect(tmp_path, environment)
        assert from_json(json.loads(json.dumps(to_json(host)))) == host
        show_manifest(console_on(io.StringIO()), Git(None, None), [host], [], {})
        return host

    return build


def test_an_empty_tree_gives_reasons(machine):
    host = machine({})
    assert (host.cgroup, host.gpus, host.memory.ram_bytes, host.cpu.model) == (None,) * 4
    assert {"cgroup", "gpus", "memory.ram_bytes", "cpu.model", "mounts"} <= set(host.not_measured)


def test_garbage_costs_only_its_own_part(machine):
    files = ("proc/self/mountinfo", "proc/self/cgroup", "sys/devices/system/cpu/online")
    host = machine(dict.fromkeys(files, "a - b") | {"proc/meminfo": "x kB\nMemTotal: 4 kB"})
    assert host.memory.ram_bytes == 4096
    assert "ValueError" in host.not_measured["cpu.logical_cores"]


def test_version_2_takes_the_tightest_ancestor(machine):
    host = machine(
        {
            "proc/self/cgroup": "0::/pod/job",
            "proc/self/mountinfo": V2,
            "sys/fs/cgroup/pod/cpu.max": "50000 100000",
            "sys/fs/cgroup/pod/memory.max": str(8 * GIB),
            "sys/fs/cgroup/pod/pids.max": "max",
            "sys/fs/cgroup/pod/job/cpu.max": "max 100000",
            "sys/fs/cgroup/pod/job/memory.max": str(4 * GIB),
        }
    )
    assert host.cgroup == Cgroup("v2", 0.5, 4 * GIB)
    assert host.cpu_limit == 0.5
    assert "no limit" in host.not_measured["cgroup.pids_limit"]


@pytest.mark.parametrize(("group", "expected"), [("/", Cgroup("v2", 9999)), ("/../other", None)])
def test_a_cgroup_namespace(machine, group, expected):
    files = {"proc/self/cgroup": f"0::{group}", "proc/self/mountinfo": V2}
    host = machine(files | {"sys/fs/cgroup/cpu.max": "9999000 1000"})
    assert host.cgroup == expected
    assert host.cpu_limit == host.usable_cores


@pytest.mark.parametrize("version", ["v1", "hybrid"])
def test_version_1_in_a_container(machine, version):
    mounts = [
        "3 1 0:3 /docker/a /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct",
        "4 1 0:4 /docker/a /cg/memory rw - cgroup cgroup rw,memory",
        V2 if version == "hybrid" else "",
    ]
    host = machine(
        {
            "proc/self/cgroup": "2:cpu,cpuacct:/docker/a\n1:memory:/docker/a\n0::/",
            "proc/self/mountinfo": "\n".join(mounts),
            "cg/cpu/cpu.cfs_quota_us": "150000",
            "cg/cpu/cpu.cfs_period_us": "100000",
            "cg/memory/memory.limit_in_bytes": "9223372036854771712",
            "cg/memory/memory.stat": f"rss 1\nhierarchical_memory_limit {GIB}",
        }
    )
    assert host.cgroup == Cgroup(version, 1.5, GIB)


def test_two_sockets_with_two_threads_a_core(machine):
    files = {"cpu/online": "0-7"}
    for cpu in range(8):
        node, siblings = cpu % 4 // 2, ("0-1,4-5", "2-3,6-7")[cpu % 4 // 2]
        files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        files[f"cpu/cpu{cpu}/topology/core_siblings_list"] = siblings
        files[f"node/node{node}/cpulist"] = siblings
        files[f"node/node{node}/meminfo"] = f"Node {node} MemTotal:   1048576 kB"
    host = machine({f"sys/devices/system/{name}": text for name, text in files.items()})
    assert host.cpu == Cpu(
        None, 8, 4, 2, (NumaNode(0, "0-1,4-5", GIB), NumaNode(1, "2-3,6-7", GIB))
    )


NETWORK = {
    "proc/self/net/dev": "Inter-|\n face |\n  eth0: 1 2",
    "sys/class/net/eth0/speed": "100000",
    "sys/class/net/eth0/mtu": "9000",
    "sys/class/net/eth0/operstate": "up",
    "sys/class/net/eth0/device/driver": "->sys/bus/pci/drivers/mlx5_core",
    "sys/class/infiniband/mlx5_0/device/numa_node": "-1",
    "sys/class/infiniband/mlx5_0/ports/1/rate": "400 Gb/sec (4X NDR)",
    "sys/class/infiniband/mlx5_0/ports/1/state": "4: ACTIVE",
    "sys/class/infiniband/mlx5_0/ports/1/link_layer": "InfiniBand",
}


def test_ethernet_and_infiniband(machine):
    network = machine(NETWORK).network
    assert network.interfaces == (Interface("eth0", "up", 10**11, 9000, "mlx5_core"),)
    assert network.infiniband == (InfinibandPort("mlx5_0", 1, "active", 4 * 10**11, "InfiniBand"),)


def test_another_namespaces_sysfs_is_not_believed(machine):
    host = machine(NETWORK | {"sys/class/net/docker0/mtu": "1500"})
    assert host.network.interfaces == (Interface("eth0"),)


def test_mounts_lead_to_their_disks(machine):
    table = [
        r"2 1 0:50 / /my\040data ro - nfs4 server:/x rw,vers=4.2,rsize=8,addr=10.0.0.1",
        "1 0 253:0 / / rw,noatime - ext4 /dev/mapper/vg-root rw",
        "3 1 0:51 / /merged rw - overlay overlay rw,lowerdir=/l1:/l2,upperdir=/u",
        "4 1 0:52 / /pool rw - btrfs /dev/mapper/vg-root rw",
        "5 1 0:53 / /mnt/covered rw - tmpfs tmpfs rw",
        "6 1 0:54 / /mnt rw - autofs systemd-1 rw",
        "7 6 0:55 / /mnt rw - cifs //me:s3cr3t@server/x rw,password=s3cr3t",
        "8 1 0:56 / /proc rw - proc proc rw",
    ]
    host = machine(
        {
            "proc/self/mountinfo": "\n".join(table),
            "sys/class/bdi/0:50/read_ahead_kb": "128",
            "sys/dev/block/253:0": "->sys/devices/dm-0",
            "sys/class/block/dm-0": "->sys/devices/dm-0",
            "sys/devices/dm-0/dm/name": "vg-root",
            "sys/devices/dm-0/queue/read_ahead_kb": "256",
            "sys/devices/dm-0/slaves/md0": "->sys/devices/md0",
            "sys/devices/md0/md/level": "raid0",
            "sys/devices/md0/slaves/sda1": "->sys/devices/sda/sda1",
            "sys/devices/sda/sda1/partition": "1",
            "sys/devices/sda/device/model": "Spinner  ",
            "sys/devices/sda/queue/rotational": "1",
            "sys/devices/sda/queue/scheduler": "none [bfq] kyber",
        }
    )
    mounts = {mount.mount_point: mount for mount in host.mounts}
    assert set(mounts) == {"/", "/my data", "/merged", "/pool", "/mnt"}
    options = ("ro", "vers=4.2", "rsize=8")
    assert mounts["/my data"] == Mount(
        "/my data", "nfs4", "server:/x", "network", options, 2**17, ()
    )
    assert mounts["/mnt"].source == "//REDACTED@server/x"
    devices = mounts["/"].devices
    assert [(d.name, d.kind) for d in devices] == [
        ("dm-0", "dm"),
        ("md0", "raid0"),
        ("sda", "disk"),
    ]
    assert (devices[2].model, devices[2].rotational, devices[2].scheduler) == (
        "Spinner",
        True,
        "bfq",
    )
    assert mounts["/merged"].devices == mounts["/pool"].devices == devices
    assert mounts["/"].read_ahead_bytes == 2**18


def test_only_listed_variables_are_kept(machine):
    host = machine({}, OMP_NUM_THREADS="4", NCCL_NET_TOKEN="s3cr3t", HF_TOKEN="s3cr3t", HOME="/a")
    assert host.environment == {"NCCL_NET_TOKEN": "REDACTED", "OMP_NUM_THREADS": "4"}


def refuse(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


def pci(bus):
    return pynvml.nvmlPciInfo_t(domain=0, bus=bus, device=0)


@pytest.mark.parametrize("switched", [False, True])
def test_gpus_through_a_stand_in_for_nvml(machine, monkeypatch, switched):
    calls = []
    answers = {
        "Init": lambda: calls.append("init"),
        "Shutdown": lambda: calls.append("shutdown"),
        "SystemGetDriverVersion": lambda: b"570.1",
        "SystemGetCudaDriverVersion": lambda: 12080,
        "DeviceGetCount": lambda: 3,
        "DeviceGetHandleByIndex": lambda index: index if index < 2 else refuse(),
        "DeviceGetName": lambda gpu: "NVIDIA H100",
        "DeviceGetUUID": lambda gpu: f"GPU-{gpu}",
        "DeviceGetMemoryInfo": lambda gpu: pynvml.c_nvmlMemory_t(total=80 * GIB),
        "DeviceGetPciInfo": lambda gpu: pci(10 + gpu),
        "DeviceGetMaxPcieLinkGeneration": lambda gpu: 5,
        "DeviceGetMaxPcieLinkWidth": lambda gpu: 16,
        "DeviceGetCurrPcieLinkWidth": refuse,
        "DeviceGetNvLinkState": lambda gpu, link: int(link < 2) if link < 4 else refuse(),
        "DeviceGetNvLinkRemoteDeviceType": lambda gpu, link: 2 if switched else 0,
        "DeviceGetNvLinkRemotePciInfo": lambda gpu, link: pci(99 if switched else 11 - gpu),
        "DeviceGetTopologyCommonAncestor": lambda a, b: pynvml.NVML_TOPOLOGY_SYSTEM,
    }
    # This refuses a name that the real binding lacks.
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", answer)
    host = machine({"dev/nvidiactl": "", "sys/bus/pci/devices/0000:0b:00.0/numa_node": "1"})
    _, gpu = host.gpus.devices
    assert (gpu.name, gpu.uuid, gpu.memory_bytes) == ("NVIDIA H100", "GPU-1", 80 * GIB)
    assert (gpu.pcie_generation, gpu.pcie_width, gpu.numa_node) == (5, 16, 1)
    peer = ("switch", "0000:63:00.0") if switched else ("gpu", "0000:0a:00.0")
    assert gpu.nvlinks == (NvLink(0, *peer), NvLink(1, *peer))
    assert host.gpus.links == (GpuLink(0, 1, 2, "SYS"),)
    assert (host.gpus.driver_version, host.gpus.cuda_driver_version) == ("570.1", "12.8")
    assert "gpus.devices.pcie_current_width" in host.not_measured
    assert calls == ["init", "shutdown"]
    assert "2 x NVIDIA H100" in setup_lines([host], [], {})[0]


@pytest.mark.parametrize(
    ("binding", "reason"),
    [
        (None, "not installed"),
        (SimpleNamespace(nvmlInit=refuse, NVMLError=pynvml.NVMLError), "did not start"),
    ],
)
def test_a_driver_that_cannot_be_asked(machine, monkeypatch, binding, reason):
    monkeypatch.setitem(sys.modules, "pynvml", binding)
    host = machine({"dev/nvidiactl": ""})
    assert host.gpus is None
    assert reason in host.not_measured["gpus"]


MOUNTS = [Mount("/", "ext4", "/dev/sda"), Mount("/data", "nfs", "server:/x", "network")]


def test_files_are_grouped_by_mount_and_server():
    paths = ["/data/a/x/1.jpg", "/data/a/y/2.jpg", "file:///data/a/y/3.jpg", "/data/a/x/1.jpg"]
    paths += ["/data2/", "s3://me:pw@b/p/1.tar?sig=a/b", "pipe:aws s3 cp s3://me:pw@b/p/q/2.tar -"]
    found = storage_under([*paths, "pipe:make-shard", "relative.jpg"], MOUNTS)
    assert [(each.location, each.kind, each.files, each.folder) for each in found] == [
        ("/data", "network", 3, "/data/a"),
        ("s3://REDACTED@b", "url", 2, "s3://REDACTED@b/p"),
        (None, "pipe", 1, None),
        (None, "unknown", 1, None),
        ("/", "local", None, "/data2"),
    ]


def test_the_set_up_takes_a_few_lines_for_any_number_of_hosts():
    one = Host("n0", 64, 64.0, memory=Memory(ram_bytes=512 * GIB))
    many = [replace(one, name=f"n{i}", memory=Memory(512 * GIB - i * 4096)) for i in range(128)]
    storage = storage_under(["/data/a/1.jpg"], MOUNTS) * 128
    assert setup_lines([one], storage, {"python": "3.12", "torch": "2.9"}) == [
        "Host n0: 64 cores, 512 GiB RAM, no GPU found",
        "Data: /data/a (nfs on server:/x)",
        "Python 3.12, torch 2.9",
    ]
    assert setup_lines(many, [], {})[0] == "128 hosts, each: 64 cores, 512 GiB RAM, no GPU found"
    many[7] = replace(many[7], cpu_limit=1.5)
    lines = setup_lines(many, storage, {})
    assert len(lines) == 4
    assert lines[1].startswith("But n7: 1.5 cores")
