"""The causes that lie in how the workers fit the cores."""

from math import ceil, floor, inf

from feedline.study.findings import samples, stages
from feedline.study.findings.finding import Finding
from feedline.study.findings.job import Job, Machine
from feedline.study.findings.ranking import Found, Place
from feedline.units import count

_BUSY_BELOW_IDLE = 0.25
_THROTTLED = 0.2
# Runnable threads for each core. Up to this, a few workers more than cores do no harm.
_CROWDED = 3
_MOST_WORKERS = 64


def _makers(job: Job) -> tuple[str, int, str]:
    """The setting for the number of a rank's workers or threads, that number, and their name."""
    if job.is_native:
        threads = job.pacers[0].threads
        number = threads.make.threads if threads else job.option("threads", int, 1)
        return "worker_threads", number, "thread"
    return "num_workers", job.num_workers, "worker"


def _tests(job: Job, *numbers: int) -> list[str]:
    key, now, _ = _makers(job)
    if not job.is_native and not job.is_dataloader:
        return []
    if key == "num_workers" and samples.workers_repeat(job):
        return []  # Each worker is another pass over the data, so their number changes the epoch.
    return [f"{key}={number}" for number in dict.fromkeys(numbers) if number != now]


def _fewer(job: Job, cores: float) -> list[str]:
    fitting = max(floor(cores), 1)
    return _tests(job, fitting) if fitting < _makers(job)[1] else []


def _runnable_in_workers(machine: Machine) -> float:
    uses = [each.resources for each in machine.workers if each.number is not None]
    rates = (rate for use in uses if use for rate in (use.cpu_cores, use.run_delay_fraction))
    return sum(rate.mean for rate in rates if rate)


def _throttled(machine: Machine) -> float:
    held = machine.use.throttling
    return held.throttled_fraction or 0 if held and held.periods >= 5 else 0


def _is_confined(machine: Machine) -> bool:
    cores = machine.worker_cores
    if not cores or 2 * cores > machine.host.usable_cores:
        return False
    return _runnable_in_workers(machine) >= 1.5 * cores


def _crowding(machine: Machine) -> float:
    return (machine.runnable or 0) / max(machine.host.usable_cores, 1)


def _own_crowding(machine: Machine) -> float:
    """Behind a neighbour's threads, even those with little to do stay runnable for longer."""
    return _crowding(machine) / machine.slowdown


def stops_threads(job: Job) -> bool:
    """Whether a quota or the job's own crowd keeps its threads off the cores for long."""
    return any(
        _throttled(each) >= _THROTTLED or _is_confined(each) or _crowding(each) >= _CROWDED
        for each in job.machines
    )


def neighbours(job: Job) -> str | None:
    """What other processes took from a job, as evidence."""
    machine = max(job.machines, key=lambda each: each.foreign_cores, default=None)
    if machine is None or not machine.foreign_cores:
        return None
    cores = count(machine.host.usable_cores, "core")
    taken = f"Other processes use {machine.foreign_cores:.1f} of the {cores}{_on(job, machine)}"
    if machine.slowdown < 1.1:
        return f"{taken}."
    return f"{taken}, and the job gets {1 / machine.slowdown:.0%} of the CPU time that it asks for."


def _on(job: Job, machine: Machine) -> str:
    return f" on {machine.host.name}" if len(job.hosts) > 1 else ""


def cpu_quota(job: Job) -> Found | None:
    machine = max(job.machines, key=_throttled, default=None)
    if not job.waits or machine is None or _throttled(machine) < _THROTTLED:
        return None
    assert machine.use.throttling is not None
    quota, cores = machine.use.throttling.quota_cores, machine.host.usable_cores
    finding = Finding(
        "cpu_quota",
        "observed",
        f"The cgroup's quota{_on(job, machine)} is {count(quota, 'core')} of {cores}, and it "
        f"stopped the job in {_throttled(machine):.0%} of its periods.",
        cost="Whenever the quota runs out, the trainer stops with the workers.",
        max_gain=job.gain(min(cores, machine.runnable or inf) / quota if quota else inf),
        hypothesis="The job sizes itself by the cores that it sees, and not by its quota.",
        tests=_fewer(job, quota / machine.ranks),
        remedy=f"Raise the container's CPU limit above {count(quota, 'core')}.",
    )
    return Found(Place.ROOT, finding)


def _confinement(job: Job, machine: Machine) -> Finding:
    cores, allowed = machine.host.usable_cores, machine.worker_cores or 1
    runnable = _runnable_in_workers(machine)
    return Finding(
        "oversubscription",
        "observed",
        f"The workers' affinity{_on(job, machine)} allows them {count(allowed, 'core')} of "
        f"{cores}, where {runnable:.1f} of their threads are runnable.",
        cost=f"They wait for a core {1 - allowed / runnable:.0%} of the time that they could run.",
        max_gain=job.gain(min(cores, runnable) / allowed),
        hypothesis="They inherit the mask of a thread that OpenMP or the script has pinned.",
        remedy="Call os.sched_setaffinity in worker_init_fn, or unset OMP_PROC_BIND.",
    )


def oversubscription(job: Job) -> Found | None:
    if not job.would_wait_alone:
        return None
    if (confined := next(filter(_is_confined, job.machines), None)) is not None:
        return Found(Place.ROOT, _confinement(job, confined))
    machine = max(job.machines, key=_own_crowding, default=None)
    if machine is None or _own_crowding(machine) < _CROWDED:
        return None
    cores, crowding = machine.host.usable_cores, _crowding(machine)
    tests = _fewer(job, machine.host.cpu_limit / machine.ranks)
    why = "There are more workers than the cores can run, and they evict each other's caches."
    pooled = job.num_workers and _runnable_in_workers(machine) > 1.5 * len(machine.workers)
    remedy = "Run about one busy thread for each core, as with cv2.setNumThreads(0) in workers."
    making_s = sum(stage.self_s for stage in job.metrics.stages)
    # worker_threads does not reach these two.
    if pooled and job.stage_s("video_decode:decord", "video_decode:torchcodec") > making_s / 2:
        why = "The video decoder starts threads in every worker, and they compete."
        remedy = "Ask for one: decord's num_threads=1, or torchcodec's num_ffmpeg_threads=1."
    elif pooled and job.settings.get("worker_threads") != "1":
        tests.insert(0, "worker_threads=1")
        why = "A library starts a pool of threads in every worker, and the pools compete."
    finding = Finding(
        "oversubscription",
        "hypothesis",
        f"On average {crowding * cores:.1f} of the job's threads are runnable{_on(job, machine)}, "
        f"on {count(cores, 'core')}.",
        cost=f"A runnable thread waits for a core at least {1 - 1 / crowding:.0%} of the time.",
        # Even if all but one thread for each core only spun.
        max_gain=job.gain(crowding),
        hypothesis=why,
        tests=tests,
        remedy=remedy,
    )
    return Found(Place.ROOT, finding)


def _spare(machine: Machine) -> float:
    return machine.host.cpu_limit - (machine.runnable or 0)


def too_few_workers(job: Job) -> Found | None:
    machine = min(job.machines, key=lambda each: _spare(each) / each.host.cpu_limit, default=None)
    if not job.waits or machine is None or (runnable := machine.runnable) is None:
        return None
    _, now, noun = _makers(job)
    limit, spare = machine.host.cpu_limit, _spare(machine)
    own = limit / machine.ranks
    if any(_throttled(each) >= _THROTTLED or _is_confined(each) for each in job.machines):
        return None
    if now and (job.idle is None or job.idle > _BUSY_BELOW_IDLE or spare < max(0.5, limit / 5)):
        return None
    # With no workers, the model's threads may spin on every core, and none of them loads.
    if not now and (not job.is_dataloader or (own < 1.5 and spare < 0.5)):
        return None

    # What a neighbour takes from the job is no room for more workers.
    used = machine.use.job_cores.mean * machine.slowdown if machine.use.job_cores else runnable
    if not now:
        used = min(used, machine.ranks)
    by_cores = limit / used if used > 0 else inf
    gain = job.gain(by_cores)
    # One more than would only just keep up, and no leap that the evidence cannot bear.
    enough = ceil(max(now, 1) * min(gain or inf, _MOST_WORKERS)) + 1
    fitting = max(round(max(now, 1) * min(by_cores, _MOST_WORKERS)), now + 1)
    best = min(enough, fitting, max(4 * now, ceil(own), 4), max(_MOST_WORKERS, 2 * now))
    second = max(round(own), now + 1) if best > own > now else 2 * now
    state = (
        f"A rank has {count(now, noun)}, busy {1 - (job.idle or 0):.0%} of the time"
        if now
        else "The trainer makes its batches itself"
    )
    evidence = (
        f"{state}, and the job asks for {used:.1f} of {count(limit, 'core')}{_on(job, machine)}."
    )
    tests = _tests(job, best, *([second] if now < second < best else []))
    finding = Finding(
        "too_few_workers",
        "hypothesis",
        evidence,
        cost=f"The loader leaves {count(round(limit - used, 1), 'core')} unused, and is behind.",
        max_gain=gain,
        hypothesis=f"More {noun}s would make batches side by side on the idle cores.",
        tests=tests,
        remedy="Shard the stream by worker first. Until then, each further worker repeats it."
        if samples.workers_repeat(job)
        else f"Pass {'threads' if job.is_native else 'num_workers'}={best} to the loader.",
    )
    # Workers that block leave cores idle however many they are. What they block on is the cause.
    blocked = now >= own or stages.reading_share(job) >= 0.5
    return Found(Place.WORKAROUND if blocked else Place.ROOT, finding)
