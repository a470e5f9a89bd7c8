"""The memory, CPU, network and GPUs of the host that ran a job."""

from dataclasses import dataclass, field, replace

from feedline.study.counters import NANO, Counters, Level, Rate, reasons

_NO_PAGES = "No process of the job had a readable smaps_rollup."
_NO_CGROUP = "No memory cgroup is mounted for the job."
_NO_CORES = "/proc/stat does not count the time of the usable cores."
_IF_ABSENT = {
    "peak_pss_bytes": _NO_PAGES,
    "pss_bytes": _NO_PAGES,
    "shared_memory": "/dev/shm is missing, or has no size limit and so counts nothing.",
    "memory_available_bytes": "/proc/meminfo does not give it.",
    "cgroup_memory_bytes": _NO_CGROUP,
    "oom_kills": "No memory cgroup that counts OOM kills is mounted for the job.",
    "throttling": "No cgroup that the job can see sets a CPU quota.",
    "usable_cores": _NO_CORES,
    "busy_cores": _NO_CORES,
    "stolen_cores": _NO_CORES,
    "job_cores": "The command ended before it could be read.",
    "runnable_threads": "This kernel keeps no scheduler statistics, or the command had ended.",
    "network": "/proc/net/dev lists no interface.",
    "gpus": "NVML (libnvidia-ml.so.1) is missing, did not start, or reports no GPU.",
}


@dataclass(frozen=True)
class SharedMemory:
    """The /dev/shm mount. The peaks are over the whole run."""

    size_bytes: int
    used_bytes: Level | None
    peak_used_bytes: int
    # Over what was in use when the job started.
    peak_added_bytes: int


@dataclass(frozen=True)
class Throttling:
    quota_cores: float
    periods: float
    throttled_periods: float
    # None if no period passed, as when the cgroup is idle.
    throttled_fraction: float | None
    # Seconds held back per second, summed over the cores.
    throttled_cores: Rate | None


@dataclass(frozen=True)
class Interface:
    name: str
    received_bytes_per_s: Rate
    sent_bytes_per_s: Rate
    received_packets: float
    sent_packets: float


@dataclass(frozen=True)
class Gpu:
    # NVML's own, which CUDA_VISIBLE_DEVICES does not change.
    index: int
    # Each is None if the device does not report it.
    utilization_fraction: Level | None
    memory_used_bytes: Level | None


@dataclass(frozen=True)
class HostUse:
    # Of all the job's processes together. The peak is over the whole run.
    peak_pss_bytes: int | None
    pss_bytes: Level | None
    shared_memory: SharedMemory | None
    memory_available_bytes: Level | None
    cgroup_memory_bytes: Level | None
    # Over the whole run.
    oom_kills: int | None
    throttling: Throttling | None
    usable_cores: int | None
    # By anyone, where job_cores is the job's part.
    busy_cores: Rate | None
    stolen_cores: Rate | None
    job_cores: Rate | None
    runnable_threads: Rate | None
    network: list[Interface] | None
    gpus: list[Gpu] | None
    # What these measurements cost.
    sampler_cores: float | None
    not_measured: dict[str, str] = field(default_factory=dict)


def _shared_memory(counters: Counters) -> SharedMemory | None:
    size, used, added = (counters.whole_run(f"shm_{n}_bytes") for n in ("size", "used", "added"))
    if size is None or used is None or added is None:
        return None
    return SharedMemory(size, counters.level("shm_used_bytes"), used, added)


def _throttling(counters: Counters) -> Throttling | None:
    quota = counters.level("quota_millicores", 0.001)
    periods = counters.increase("quota_periods_total")
    throttled = counters.increase("throttled_periods_total")
    if quota is None or periods is None or throttled is None:
        return None
    return Throttling(
        quota_cores=quota.last,
        periods=periods,
        throttled_periods=throttled,
        throttled_fraction=min(throttled / periods, 1) if periods else None,
        throttled_cores=counters.rate("throttled_ns_total", NANO),
    )


def _interface(counters: Counters, name: str) -> Interface | None:
    ways = (f"net.{name}.received", f"net.{name}.sent")
    received, sent = (counters.rate(f"{way}_bytes_total") for way in ways)
    packets_in, packets_out = (counters.increase(f"{way}_packets_total") for way in ways)
    if received is None or sent is None or packets_in is None or packets_out is None:
        return None
    return Interface(name, received, sent, packets_in, packets_out)


def _gpu(counters: Counters, index: int) -> Gpu:
    return Gpu(
        index=index,
        utilization_fraction=counters.level(f"gpu.{index}.utilization_percent", 0.01),
        memory_used_bytes=counters.level(f"gpu.{index}.memory_used_bytes"),
    )


def host_use(counters: Counters) -> HostUse:
    interfaces = [_interface(counters, name) for name in counters.labels("net")]
    gpu_indices = sorted(int(label) for label in counters.labels("gpu") if label.isdecimal())
    sampler = counters.rate("sampler_cpu_ns_total", NANO)
    use = HostUse(
        peak_pss_bytes=counters.whole_run("job_pss_bytes"),
        pss_bytes=counters.level("job_pss_bytes"),
        shared_memory=_shared_memory(counters),
        memory_available_bytes=counters.level("memory_available_bytes"),
        cgroup_memory_bytes=counters.level("cgroup_memory_bytes"),
        oom_kills=counters.whole_run("oom_kills_total"),
        throttling=_throttling(counters),
        usable_cores=counters.whole_run("usable_cores"),
        busy_cores=counters.rate("cores_busy_ns_total", NANO),
        stolen_cores=counters.rate("cores_steal_ns_total", NANO),
        job_cores=counters.rate("job_cpu_ns_total", NANO),
        runnable_threads=counters.rate("job_runnable_ns_total", NANO),
        network=[each for each in interfaces if each is not None] or None,
        gpus=[_gpu(counters, index) for index in gpu_indices] or None,
        sampler_cores=None if sampler is None else sampler.mean,
    )
    return replace(use, not_measured=reasons(vars(use), _IF_ABSENT, sampler is not None))
