"""Builds a run's summary from the raw records of its nodes."""

import contextlib
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from feedline import _core
from feedline.accelerate.ledger import Account, read_account
from feedline.errors import StorageError
from feedline.study import caveats, findings, salvage, tools, unknowns
from feedline.study.capacity.records import Capacity
from feedline.study.comparison import stored
from feedline.study.comparison.records import Comparison
from feedline.study.decision import Decision
from feedline.study.descriptions import LoaderDescription
from feedline.study.experiments.records import Experiment
from feedline.study.files import FORMAT, write_json
from feedline.study.findings.finding import Finding
from feedline.study.manifest import data, host, storage
from feedline.study.metrics import Metrics, combine
from feedline.study.nodes import Node, open_nodes
from feedline.study.overrides import Overrides
from feedline.study.ranks import Context
from feedline.study.resources import Resources, read_resources
from feedline.study.run_folder import RunFolder, RunRecord
from feedline.study.sources import SOURCES, Source, for_cause
from feedline.study.workload import Workload, infer

# Past this, the workers' series over time would make the summary too large to open.
_MOST_WORKERS_WITH_SERIES = 256
_LATEST_NS = 2**60 - 1


@dataclass(frozen=True)
class Summary:
    nodes: list[Node]
    # By node.
    storage: list[list[storage.Storage]]
    data: list[data.Data]
    workload: Workload
    metrics: Metrics
    findings: list[Finding]
    experiments: list[Experiment]
    # Only after `feedline tune`.
    decision: Decision | None
    account: Account | None
    # Whatever makes the figures less than what was asked for.
    warnings: list[str]
    notes: list[str]
    # Only after `feedline compare`.
    comparison: Comparison | None = None
    capacity: Capacity | None = None

    @property
    def record(self) -> RunRecord:
        return self.nodes[0].record

    @cached_property
    def loaders(self) -> list[LoaderDescription]:
        """The last description of each, by rank."""
        latest = {(line.rank, line.name): line for n in self.nodes for line in n.loaders}
        return sorted(latest.values(), key=lambda line: line.rank)

    @property
    def main_loaders(self) -> list[LoaderDescription]:
        """The one that the metrics are of, on each rank."""
        return [line for line in self.loaders if line.name == self.workload.loader]

    @property
    def main_settings(self) -> dict[str, Any]:
        """Of that loader, on the first rank. Empty if it was not described."""
        return next((line.settings for line in self.main_loaders), {})

    @property
    def versions(self) -> dict[str, str]:
        versions = {"feedline": self.record.feedline_version}
        for node in reversed(self.nodes):
            versions |= node.worker_versions
        for line in reversed(self.loaders):
            versions |= line.versions
        return versions

    @cached_property
    def advice(self) -> tools.Advice:
        return tools.advise(self)

    @cached_property
    def sources(self) -> list[Source]:
        """Those behind the findings and the advice, in that order."""
        keys = [source.key for each in self.findings for source in for_cause(each.cause)]
        keys += (key for each in self.advice.compatible for key in each.sources)
        keys += (key for each in self.advice.ruled_out for key in each.sources)
        return [SOURCES[key] for key in dict.fromkeys(keys)]

    @cached_property
    def not_measured(self) -> dict[str, str]:
        """Why each null of summary.json is null, by its path."""
        # The reasons do not depend on these long lists, which are slow to copy.
        ranks = [replace(each, resources=None, timeline=None) for each in self.metrics.ranks]
        return unknowns.explain(self._content(replace(self.metrics, ranks=ranks, workers=[])))

    def _manifest(self) -> dict[str, Any]:
        record, roles = self.record, {each.loader: each.role for each in self.data}
        hosts = [host.to_json(node.host) for node in self.nodes]
        statuses = [node.record.exit_status for node in self.nodes]
        return {
            "command": record.command,
            "settings": record.settings,
            "mode": record.mode,
            "warmup": record.warmup,
            "seed": record.seed,
            "exit_status": None if None in statuses else max(filter(None, statuses), default=0),
            "git": asdict(record.git),
            "versions": self.versions,
            "hosts": hosts,
            "storage": [
                {"host": node.host.name, **storage.to_json(place)}
                for node, places in zip(self.nodes, self.storage, strict=True)
                for place in places
            ]
            or None,
            "network": [{"host": each["name"], **each["network"]} for each in hosts],
            "loaders": [
                {"name": each.name, "rank": each.rank, "role": roles.get(each.name, "other")}
                | each.settings
                for each in self.loaders
            ],
            "data": [asdict(each) for each in self.data] or None,
        }

    def _content(self, metrics: Metrics) -> dict[str, Any]:
        account = self.account
        return {
            "format": FORMAT,
            "manifest": self._manifest(),
            "workload": asdict(self.workload),
            "metrics": asdict(metrics),
            "findings": [asdict(finding) for finding in self.findings],
            "experiments": [asdict(experiment) for experiment in self.experiments],
            "decision": asdict(self.decision) if self.decision else None,
            "comparison": asdict(self.comparison) if self.comparison else None,
            "capacity": asdict(self.capacity) if self.capacity else None,
            "tools": asdict(self.advice),
            "sources": [asdict(source) for source in self.sources],
            "acceleration": {
                "native_fraction": account.native_fraction if account else None,
                "native_images": account.native_images if account else None,
                "pillow_images": account.pillow_images if account else None,
                "self_checks": account.self_checks if account else None,
                "native_videos": account.native_videos if account else None,
                "library_videos": account.library_videos if account else None,
                "video_self_checks": account.video_self_checks if account else None,
                "fallbacks": [asdict(each) for each in account.fallbacks] if account else [],
            },
            "warnings": self.warnings,
            "notes": self.notes,
        }

    def to_json(self) -> dict[str, Any]:
        content = self._content(self.metrics)
        if len(workers := content["metrics"]["workers"]) > _MOST_WORKERS_WITH_SERIES:
            for counter in (each for w in workers for each in (w["resources"] or {}).values()):
                if isinstance(counter, dict) and "series" in counter:
                    counter["series"] = {"at_s": [], "values": []}
        return content | {"not_measured": self.not_measured}


def _resources(node: Node, ranks: Sequence[_core.RankMetrics], started_ns: int) -> Resources | None:
    """Of the measured steps, or with none of the whole run."""
    edges = [edge for rank in ranks for edge in rank.edges_ns] or [started_ns, _LATEST_NS]
    try:
        return read_resources(node.folder.samples, min(edges), max(edges))
    except StorageError as error:
        node.problems.append(str(error).rstrip("."))
        return None


def _job(
    nodes: Sequence[Node], workload: Workload, metrics: Metrics, account: Account | None
) -> findings.Job:
    record = nodes[0].record
    name = next((rank.loader for rank in metrics.ranks if rank.loader), None)
    lines = {line.rank: line for node in nodes for line in node.loaders if line.name == name}
    return findings.Job(
        *(metrics, workload, [node.host for node in nodes], list(lines.values())),
        settings=record.settings,
        mode=record.mode,
        account=account,
    )


def _account(nodes: list[Node]) -> Account | None:
    try:
        return read_account(*(node.folder.raw for node in nodes))
    except (_core.StorageError, ValueError) as error:
        nodes[0].problems.append(f"the counts of accelerated images and videos ({error})")
        return None


def _keep_earlier(folder: RunFolder) -> None:
    """The summary from before the damage may be the only record of what was lost."""
    earlier = folder.path / "summary.earlier.json"
    with contextlib.suppress(OSError):
        if not earlier.exists():
            shutil.copyfile(folder.summary, earlier)


def _summarise(nodes: list[Node], overrides: Overrides, trace: Path | None) -> Summary:
    record = nodes[0].record
    run = _core.Run([node.folder.raw for node in nodes])
    measured = run.measure(
        record.warmup,
        record.steps,
        overrides.values.get("loader"),
        overrides.batches_per_step(record.data_only),
    )
    ranks, places, contexts = measured.ranks, [], []
    for number, (node, clock) in enumerate(zip(nodes, run.nodes, strict=True)):
        own = [rank for rank in ranks if rank.node == number]
        files = data.files_seen(loader for rank in own for loader in rank.loaders)
        places.append(storage.storage_under(files, node.host.mounts))
        counted = data.devices_count(each.mount.file_system for each in places[-1] if each.mount)
        contexts.append(Context(clock, _resources(node, own, clock.started_ns), counted))

    workload, scale = infer(ranks, [line for node in nodes for line in node.setups], overrides)
    metrics = combine(measured, nodes, contexts, scale)
    experiments, decision, problem = salvage.experiments(nodes[0].folder)
    comparison, capacity, loss = stored.read(nodes[0].folder)
    nodes[0].problems.extend(filter(None, [problem, loss]))
    account = _account(nodes)
    hosts = [node.host.name.encode(errors="replace").decode() for node in nodes]
    cuts = run.write_trace(hosts, trace) if trace else None
    return Summary(
        nodes=nodes,
        storage=places,
        data=data.describe(ranks, [line for node in nodes for line in node.loaders]),
        workload=workload,
        metrics=metrics,
        findings=findings.find(_job(nodes, workload, metrics, account), experiments),
        experiments=experiments,
        decision=decision,
        account=account,
        warnings=list(caveats.warnings(nodes, run, measured, metrics, workload, overrides)),
        notes=list(caveats.notes(nodes[0], workload, contexts, cuts)),
        comparison=comparison,
        capacity=capacity,
    )


def _open(
    folders: Sequence[RunFolder], overrides: Overrides | None, trace: Path | None, thorough: bool
) -> Summary:
    nodes = open_nodes(folders, thorough)
    overrides = Overrides({**nodes[0].record.workload, **(overrides.values if overrides else {})})
    try:
        return _summarise(nodes, overrides, trace)
    except _core.StorageError as error:
        raise StorageError(f"Cannot use {error}. Check the disk and the permissions.") from None


def read(*folders: RunFolder, thorough: bool = False) -> Summary:
    """As `build`, but nothing is written."""
    return _open(folders, None, None, thorough)


def build(
    *folders: RunFolder,
    overrides: Overrides | None = None,
    into: RunFolder | None = None,
    thorough: bool = False,
) -> Summary:
    """Takes a folder for each node. Writes the summary and the trace `into` one, or the first.

    What is damaged is left out, with a warning. `thorough` also checks every byte of the logs.
    """
    into = into or folders[0]
    summary = _open(folders, overrides, into.trace, thorough)
    if any(node.problems for node in summary.nodes):
        _keep_earlier(into)
    write_json(into.summary, summary.to_json())
    return summary
