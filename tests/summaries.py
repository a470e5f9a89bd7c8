"""Summaries for the report's tests: of logs that are spelled out here, and then varied."""

import json
import random
import struct
from dataclasses import replace

from feedline.study import inventory, summary
from feedline.study.criteria import Criteria
from feedline.study.decision import Choice, Decision
from feedline.study.experiments.records import PLAN, Change, Experiment, Trial
from feedline.study.files import write_versioned
from feedline.study.findings.finding import Finding
from feedline.study.manifest import host
from feedline.study.run_folder import Git, RunFolder, RunRecord
from feedline.study.work import SlowSample

RANK, ITERATE, WORKER, WAIT, STEP, FETCH, DECODE, READING = 1, 2, 3, 4, 5, 7, 9, 33
COMMAND = ["python", "train.py", "--data", "/data/my photos"]
STEPS, WORKERS, TRAINER = 40, 8, 100
AWKWARD = [
    "<img src=x onerror=alert(1)>.jpg",
    "</td></table><script>document.title='lost'</script>",
    "![a](b.png) [c](d) <https://a.example> www.a.example https://a.example",
    "`` a ` | b \\| **c** _d_ ~~e~~ &amp; $f$ \\",
    "`tick`",
    "# one\n\n    two\r- three\x1b[31m\u202egpj.exe\udcff",
    '1. {{ 7 * 7 }} "it\'s" $(true) größe 猫',
    "- ```",
    "long" * 100,
]


def _log(path, pid, names, events):
    header = struct.pack("<8sIIqqQ24x64x", b"FEEDLOG\n", 1, pid, 0, 0, 0)
    header += b"".join(name.encode().ljust(64, b"\0") for name in names)
    body = (
        struct.pack("<qqQIHxB", start * 10**6, end * 10**6, value, thread, name, kind)
        for kind, start, end, name, value, thread in events
    )
    path.write_bytes(header.ljust(16384, b"\0") + b"".join(body))


def write_run(path, wait_ms=60, cpu_ms=0):
    """A step takes 100 ms, of which the trainer waits `wait_ms`. Memory grows by 1 MiB in each."""
    folder = RunFolder.claim(path)
    git, settings = Git("c0ffee", False), {"accelerate": "off"}
    folder.write_record(RunRecord(COMMAND, settings, 2, STEPS, 0, False, git, "0.1.0", "a", 16, 0))
    write_versioned(folder.host, host.to_json(host.Host("node-0", 16, 16.0)))
    starts, pids = range(0, 100 * (STEPS + 2), 100), range(TRAINER + 1, TRAINER + 1 + WORKERS)
    events = [(RANK, 0, 0, 0, 0), (ITERATE, 0, 0, 1, WORKERS)]
    events += [(WORKER, 0, 0, 1, pid | number << 32) for number, pid in enumerate(pids)]
    for at in starts:
        events += [(WAIT, at, at + wait_ms, 1, 32), (STEP, at + 100, at + 100, 0, 0)]
    _log(folder.raw / f"{TRAINER}-0.events", TRAINER, ["Photos"], [(*e, TRAINER) for e in events])
    for number, pid in enumerate(pids):
        work = [
            (kind, at, at + time_ms, 0, cpu_ms * 10**6 * (kind == FETCH), pid)
            for at in starts[number::WORKERS]
            for kind, time_ms in ((DECODE, 10 * wait_ms), (FETCH, 12 * wait_ms))
        ]
        _log(folder.raw / f"{pid}-0.events", pid, [], work)
    readings = [
        (READING, at, at, name, (size_mib + at // 100) << 20, pid)
        for at in starts
        for name, size_mib, pid in ((1, 3000, 0), (2, 900, TRAINER), *((3, 200, p) for p in pids))
    ]
    _log(folder.samples, 1, ["job_pss_bytes", "rss_bytes", "private_bytes"], readings)
    loader = {"dataset": "Photos", "samples": 10**6, "sampler": "RandomSampler"}
    loader |= {"batch_size": 32, "num_workers": WORKERS}
    line = {"name": "Photos", "rank": 0, "settings": loader, "versions": {"torch": "2.5.1"}}
    (folder.raw / f"{TRAINER}.loaders.jsonl").write_text(json.dumps(line) + "\n")
    inventory.write(folder)
    return folder


def profiled(path, wait_ms=60):
    return summary.build(write_run(path, wait_ms))


FINDINGS = [
    Finding(
        "decode",
        "observed",
        "Decoding images takes 83% of the time that makes batches.",
        cost="The trainer loses 50% of its time to it.",
        max_gain=2.0,
        hypothesis="Most pixels are decoded only to be cropped away.",
        tests=["accelerate=exact", "accelerate=fast"],
    ),
    Finding(
        "too_few_workers",
        "hypothesis",
        "The 8 workers are busy 90% of the time, while 7 of 16 cores idle.",
        max_gain=1.7,
        hypothesis="More workers would use the idle cores.",
        tests=["num_workers=14"],
    ),
]


def experiment(setting, baseline, ratio, spread=1.04, correctness="identical", **fields):
    factor, _, candidate = setting.partition("=")
    ci95 = ratio and [ratio / spread, ratio * spread]
    verdict = (
        "inconclusive" if not ci95 or ci95[0] < 1 < ci95[1] else "faster" if ratio > 1 else "slower"
    )
    before = [320.0, 316.0, 325.0, 318.0, 322.0]
    after = [rate * ratio * spread ** (n / 2 - 1) for n, rate in enumerate(before)] if ratio else []
    command = ["feedline", "profile", "--set", setting, "--", *COMMAND]
    trials = [
        Trial(arm, n + 1, f"runs/{arm}-{n}", command, 9.0, rate, None)
        for arm, rates in (("baseline", before), ("candidate", after))
        for n, rate in enumerate(rates)
    ]
    fields = {
        "peak_memory_bytes": Change(3e9, 3.3e9, 1.1, [1.05, 1.15]),
        "step_p99_s": Change(0.2, 0.1, 0.5, [0.4, 0.6]),
        "trials": trials,
    } | fields
    return Experiment(
        factor, baseline, candidate, ratio, ci95, verdict, correctness, before, after, 42, **fields
    )


def tuned(base):
    experiments = [
        experiment("accelerate=exact", "off", 1.62),
        experiment("accelerate=fast", "off", 2.1, 1.07, "close"),
        experiment("num_workers=14", "8", 1.03, 1.09),
        experiment("worker_threads=4", "1", 0.86),
        experiment("start_method=spawn", "fork", None, problems=["A run ended with status 1."]),
        experiment(f"{PLAN}=accelerate=exact", "baseline", 1.58, 1.03),
    ]
    choices = [
        Choice("accelerate=exact", ["decode"], 2.0, "planned", "It is faster.", None, 0),
        Choice(
            "accelerate=fast", ["decode"], 2.0, "needs_allow", "It changes pixels.", "pixels", 1
        ),
        Choice("num_workers=14", ["too_few_workers"], 1.7, "no_gain", "No gain was seen.", None, 2),
    ]
    criteria = Criteria(min_throughput_ratio=1.29, max_peak_memory_bytes=12 << 30)
    conclusion = "One setting of five earned a place, and fresh runs confirmed it."
    decision = Decision({"accelerate": "exact"}, 5, conclusion, choices, [], criteria, 600, 512)
    findings = [
        replace(FINDINGS[0], status="confirmed", experiment="accelerate=exact"),
        FINDINGS[1],
    ]
    return replace(base, findings=findings, experiments=experiments, decision=decision)


def scaled(base, ranks=1024, straggler=700):
    """Hosts of eight ranks. One rank waits far more than the rest, and all stall once."""
    draw, (first,), (node,) = random.Random(0), base.metrics.ranks, base.nodes
    listed, workers = [], []
    for number in range(ranks):
        level = 0.9 if number == straggler else 0.3 if number // 8 == 20 else 0.03
        waits = [0.7 if step == 25 else level * draw.uniform(0.5, 1.1) for step in range(STEPS)]
        timeline = replace(first.timeline, data_wait_fraction=waits)
        own = {"data_wait_fraction": sum(waits) / STEPS, "timeline": timeline}
        listed.append(replace(first, rank=number, host=number // 8, **own))
        workers += [replace(each, rank=number) for each in base.metrics.workers]
    rates = (f"{name}_samples_per_s" for name in ("end_to_end", "pipeline", "model"))
    totals = {name: getattr(base.metrics, name) * ranks for name in rates}
    totals["data_wait_fraction"] = sum(rank.data_wait_fraction for rank in listed) / ranks
    names = [f"node-{number}" for number in range(ranks // 8)]
    hosts = [replace(base.metrics.hosts[0], name=name) for name in names]
    return replace(
        base,
        nodes=[replace(node, host=replace(node.host, name=name)) for name in names],
        storage=base.storage * len(names),
        workload=replace(base.workload, world_size=ranks, global_batch_size=32 * ranks),
        metrics=replace(base.metrics, ranks=listed, workers=workers, hosts=hosts, **totals),
    )


def awkward(base):
    """With names, commands and messages that are markup in one language or another."""
    base, (node,) = tuned(base), base.nodes
    samples = [SlowSample(name, 0.5, 1) for name in AWKWARD]
    whole = " ".join(AWKWARD)
    record = replace(node.record, command=["python", *AWKWARD])
    texts = dict.fromkeys(("evidence", "cost", "hypothesis", "remedy"), whole)
    odd = experiment(f"env.CAPTION={AWKWARD[3]}", AWKWARD[0], 1.2, problems=AWKWARD)
    return replace(
        base,
        nodes=[replace(node, record=record, host=replace(node.host, name=AWKWARD[0]))],
        metrics=replace(base.metrics, slowest_samples=samples),
        findings=[replace(each, **texts) for each in base.findings * 3],
        experiments=[*base.experiments, odd],
        warnings=AWKWARD,
        notes=AWKWARD,
    )
