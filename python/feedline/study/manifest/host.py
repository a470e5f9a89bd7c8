"""One machine, as this process sees it."""

import dataclasses
import os
import resource
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from feedline.errors import Error
from feedline.machine.cgroup import Cgroup, read_cgroup
from feedline.machine.kernel_files import read_lines
from feedline.machine.mount_table import read_mount_table
from feedline.redact import redact_text
from feedline.study.manifest.cpu import Cpu, format_cpus, read_cpu
from feedline.study.manifest.environment import loading_variables
from feedline.study.manifest.gpus import Gpus, read_gpus
from feedline.study.manifest.memory import Memory, read_memory
from feedline.study.manifest.mounts import Mount, read_mounts
from feedline.study.manifest.network import Network, read_network
from feedline.study.typed_json import plain, rebuild

_T = TypeVar("_T")

# Why a value is None, by the start of its path. The first that fits applies.
_REASONS = {
    "os": "there is no os-release file",
    "descriptor_limit": "no limit is set",
    "cgroup.": "no limit is set on the groups that this process can see",
    "cgroup": "this process's control group is not mounted",
    "memory.shm": "/dev/shm is absent, or has no size limit",
    "gpus.": "the driver does not report it",
    "network.interfaces.": "the link does not report it, or /sys is another network namespace's",
    "mounts.devices.": "the device does not report it",
    "mounts.": "/sys does not give it for this kind of mount",
    "": "/proc and /sys do not give it",
}


@dataclass(frozen=True)
class Host:
    name: str
    # The CPUs in this process's affinity.
    usable_cores: int
    # The lesser of usable_cores and the cgroup's quota.
    cpu_limit: float
    affinity: str | None = None
    kernel: str | None = None
    os: str | None = None
    architecture: str | None = None
    cpu: Cpu = field(default_factory=Cpu)
    cgroup: Cgroup | None = None
    memory: Memory = field(default_factory=Memory)
    descriptor_limit: int | None = None
    gpus: Gpus | None = None
    network: Network = field(default_factory=Network)
    # Empty only where the table could not be read, which not_measured then says.
    mounts: tuple[Mount, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    # Reasons by dotted path. The items of a list share one path.
    not_measured: dict[str, str] = field(default_factory=dict)


def _os_name(root: Path) -> str | None:
    for line in read_lines(root / "etc/os-release") or read_lines(root / "usr/lib/os-release"):
        if line.startswith("PRETTY_NAME="):
            return line.partition("=")[2].strip("\"'")
    return None


def _descriptor_limit() -> int | None:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return None if soft == resource.RLIM_INFINITY else soft


def _unknown_paths(value: Any, path: str = "") -> Iterator[str]:
    if value is None:
        yield path
    elif isinstance(value, tuple):
        for each in value:
            yield from _unknown_paths(each, path)
    elif dataclasses.is_dataclass(value):
        for name, each in vars(value).items():
            yield from _unknown_paths(each, f"{path}.{name}" if path else name)


def _with_reasons(host: Host, failures: dict[str, str]) -> Host:
    reasons = {
        path: failures.get(path.partition(".")[0])
        or next(reason for start, reason in _REASONS.items() if path.startswith(start))
        for path in _unknown_paths(host)
    }
    if not host.mounts:
        reasons["mounts"] = failures.get("mounts", "/proc/self/mountinfo cannot be read")
    return dataclasses.replace(host, not_measured=reasons)


def collect(root: Path = Path("/"), environment: Mapping[str, str] | None = None) -> Host:
    """Never raises. `root` holds proc, sys, dev and etc; `environment` defaults to our own."""
    failures: dict[str, str] = {}

    def attempt(name: str, read: Callable[[], _T]) -> _T | None:
        try:
            return read()
        except Exception as error:
            failures[name] = redact_text(str(error) if isinstance(error, Error) else repr(error))
            return None

    system = os.uname()
    affinity = attempt("affinity", lambda: os.sched_getaffinity(0))
    cores = len(affinity) if affinity else os.cpu_count() or 1
    table = attempt("mounts", lambda: read_mount_table(root)) or []
    cgroup = attempt("cgroup", lambda: read_cgroup(root, table))
    host = Host(
        name=system.nodename,
        usable_cores=cores,
        cpu_limit=float(min(cores, (cgroup and cgroup.cpu_quota_cores) or cores)),
        affinity=format_cpus(affinity) if affinity else None,
        kernel=f"{system.sysname} {system.release}",
        os=attempt("os", lambda: _os_name(root)),
        architecture=system.machine,
        cpu=attempt("cpu", lambda: read_cpu(root)) or Cpu(),
        cgroup=cgroup,
        memory=attempt("memory", lambda: read_memory(root)) or Memory(),
        descriptor_limit=attempt("descriptor_limit", _descriptor_limit),
        gpus=attempt("gpus", lambda: read_gpus(root)),
        network=attempt("network", lambda: read_network(root)) or Network(),
        mounts=attempt("mounts", lambda: read_mounts(root, table)) or (),
        environment=loading_variables(os.environ if environment is None else environment),
    )
    return _with_reasons(host, failures)


def to_json(host: Host) -> dict[str, Any]:
    content: dict[str, Any] = plain(host)
    return content


def from_json(content: dict[str, Any]) -> Host:
    """Raises TypeError or ValueError for a damaged record."""
    host: Host = rebuild(Host, content, "host")
    if not 0 < host.cpu_limit <= host.usable_cores:
        raise ValueError("host.cpu_limit is not between 0 and host.usable_cores")
    return host
