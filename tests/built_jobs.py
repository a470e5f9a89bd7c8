"""Jobs made of values alone, for the findings. By default all is well with one."""

import dataclasses
import types
import typing

from feedline.study.counters import Level, Rate, Series
from feedline.study.descriptions import LoaderDescription
from feedline.study.distribution import Distribution
from feedline.study.findings import Job, find
from feedline.study.host_use import HostUse
from feedline.study.manifest.host import Host
from feedline.study.metrics import HostMetrics, Metrics
from feedline.study.process_use import ProcessUse
from feedline.study.ranks import Queue, Rank, Start, Worker
from feedline.study.step_parts import PARTS
from feedline.study.threads import Pool, Threads
from feedline.study.work import Stage
from feedline.study.workload import Workload

MIB, DURATION_S, BATCHES = 1 << 20, 10.0, 100
_blanks = {}


def _nothing(kind):
    origin = typing.get_origin(kind) or kind
    if origin is types.UnionType:
        return None
    return blank(kind) if dataclasses.is_dataclass(kind) else origin()


def blank(kind, **values):
    """With every other field None, zero or empty."""
    if kind not in _blanks:
        _blanks[kind] = {name: _nothing(each) for name, each in typing.get_type_hints(kind).items()}
    return kind(**{**_blanks[kind], **values})


def spread(value):
    return Distribution(value, value, value, value)


def rate(mean):
    return blank(Rate, mean=mean)


def level(*values):
    """Readings that are spread evenly over the steps."""
    at_s = [DURATION_S * (n + 0.5) / len(values) for n in range(len(values))]
    series = Series(at_s, list(values))
    return Level(values[0], spread(max(values)), values[0], values[-1], None, series)


def start(**values):
    return blank(Start, **values)


def process(**values):
    return blank(ProcessUse, **values)


def threads(make, idle=0.0, starved=0.0):
    resting = Pool(make, 1, 0, 0)
    return Threads(resting, Pool(make, idle, 0, 0), resting, starved)


def _stages(shares, busy_s):
    def phase(name):
        return "deliver" if name.startswith(("hand_over", "pin")) else "make"

    return [Stage(name, phase(name), n * busy_s, n, None, 1, None) for name, n in shares.items()]


def job(
    *,
    wait=0.01,
    idle=None,
    workers=4,
    cores=4,
    used=None,
    stages=None,
    ranks=1,
    slow_rank=None,
    loader=None,
    data=None,
    settings=None,
    workload=None,
    host=None,
    use=None,
    rank=None,
    worker=None,
    queue=None,
    worker_cores=None,
    mode="ordinary",
    account=None,
    **metrics,
):
    """Each rank has a host. `slow_rank` does all the waiting, and its workers all the work."""
    idle = (0.0 if wait >= 0.05 else 0.7) if idle is None else idle
    used = min(max(workers, 1) * (1 - idle), cores) if used is None else used
    stages, crew = stages or {"decode": 1}, metrics.get("threads")
    all_ranks, all_workers = [], []
    for number in range(ranks):
        eased = slow_rank not in (None, number)
        own_idle = 0.75 if eased else idle
        busy_s = DURATION_S * ((1 - own_idle) if workers or crew else wait)
        all_workers += [
            blank(
                Worker,
                **{
                    "rank": number,
                    "number": each if workers else None,
                    "batches": BATCHES // max(workers, 1),
                    "busy_s": busy_s,
                    "cpu_s": min(busy_s, DURATION_S * used / max(workers, 1)),
                    "idle_fraction": own_idle if workers or crew else None,
                    "stages": _stages({"decode": 1} if eased else stages, busy_s),
                    **(worker or {}),
                },
            )
            for each in range(max(workers, 1))
        ]
        figures = {
            "rank": number,
            "host": number,
            "loader": "Photos",
            "num_workers": workers,
            "steps": BATCHES,
            "batches": BATCHES,
            "samples": 32 * BATCHES,
            "duration_s": DURATION_S,
            "threads": crew,
            "data_wait_fraction": 0 if eased else wait,
            "step_parts": dict.fromkeys(PARTS),
            "time_to_first_batch_s": 4,
        }
        all_ranks.append(blank(Rank, **figures | (rank or {})))
    usual = {"usable_cores": cores, "job_cores": rate(used), "runnable_threads": rate(used)}
    resources = blank(HostUse, **usual | (use or {}))
    figures = {
        "steps": BATCHES,
        "synchronised": ranks > 1,
        "pipeline_is_estimate": True,
        "data_wait_fraction": sum(each.data_wait_fraction for each in all_ranks) / ranks,
        "queue": blank(Queue, **queue or {}),
        "batch_time_s": spread(0.05),
        "stages": _stages(stages, sum(each.busy_s for each in all_workers)),
        "hosts": [
            blank(HostMetrics, name=f"node{n}", resources=resources, worker_cores=worker_cores)
            for n in range(ranks)
        ],
        "ranks": all_ranks,
        "workers": all_workers,
    }
    described = {"dataset": "Photos", "dataset_kind": "map", "in_order": True}
    line = LoaderDescription("Photos", 0, described | (loader or {}), data)
    return Job(
        blank(Metrics, **figures | metrics),
        Workload(**{"world_size": ranks, "sync": "DDP over gloo", **(workload or {})}),
        [Host(f"node{n}", cores, **{"cpu_limit": cores, **(host or {})}) for n in range(ranks)],
        [line] * ranks,
        {"accelerate": "off", **(settings or {})},
        mode,
        account,
    )


def causes(**options):
    return [finding.cause for finding in find(job(**options))]


def first(cause, **options):
    findings = find(job(**options))
    assert findings[0].cause == cause, findings
    return findings[0]
