"""Builds a run's summary from its raw records."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from feedline import _core
from feedline.accelerate.ledger import Account, read_account
from feedline.errors import StorageError
from feedline.study import findings
from feedline.study.metrics import Metrics, combine
from feedline.study.run_folder import FORMAT, Experiment, RunFolder, RunRecord, write_json

_NOT_COLLECTED = (
    "manifest.storage",
    "manifest.network",
    "manifest.data",
    "workload.inputs",
    "workload.sync",
    "metrics.host_peak_pss_bytes",
    "metrics.gpu_idle_fraction",
)


@dataclass(frozen=True)
class Workload:
    step: str | None = None
    world_size: int | None = None
    batch_size_per_device: int | None = None
    accumulation_steps: int | None = None
    global_batch_size: int | None = None
    includes_compute: bool | None = None
    inputs: None = None
    sync: None = None


@dataclass(frozen=True)
class Summary:
    record: RunRecord
    loaders: list[dict[str, Any]]
    workload: Workload
    metrics: Metrics
    findings: list[findings.Finding]
    experiments: list[Experiment]
    account: Account | None
    # Whatever makes the figures less than what was asked for.
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        record, account = self.record, self.account
        versions = self.loaders[0]["versions"] if self.loaders else {}
        content: dict[str, Any] = {
            "format": FORMAT,
            "manifest": {
                "command": record.command,
                "settings": record.settings,
                "warmup": record.warmup,
                "seed": record.seed,
                "exit_status": record.exit_status,
                "git": asdict(record.git),
                "versions": {"feedline": record.feedline_version, **versions},
                "hosts": [{"name": record.host, "usable_cores": record.usable_cores}],
                "storage": None,
                "network": None,
                "loaders": [
                    {"name": each["name"], "rank": each["rank"], **each["settings"]}
                    for each in self.loaders
                ],
                "data": None,
            },
            "workload": asdict(self.workload),
            "metrics": asdict(self.metrics),
            "findings": [asdict(finding) for finding in self.findings],
            "experiments": [asdict(experiment) for experiment in self.experiments],
            "acceleration": {
                "native_fraction": account.native_fraction if account else None,
                "native_images": account.native_images if account else None,
                "pillow_images": account.pillow_images if account else None,
                "self_checks": account.self_checks if account else None,
                "fallbacks": [asdict(each) for each in account.fallbacks] if account else [],
            },
            "warnings": self.warnings,
        }
        content["not_measured"] = {
            f"{section}.{key}": self._why_null(f"{section}.{key}")
            for section in ("manifest", "workload", "metrics", "acceleration")
            for key, value in content[section].items()
            if value is None and key != "seed"
        }
        return content

    def _why_null(self, key: str) -> str:
        if key in _NOT_COLLECTED:
            return "This version of Feedline does not collect it."
        if key == "manifest.exit_status":
            return "The command is still running, or Feedline was killed."
        if key.startswith("acceleration."):
            off = self.record.settings["accelerate"] == "off"
            return "Acceleration was off." if off else "No image file was decoded through Pillow."
        if self.metrics.steps == 0:
            return "No step was measured."
        if not self.metrics.pipeline_is_estimate:
            return "--data-only runs no model."
        if key.endswith("wait_fraction"):
            return "Batches are taken on a background thread, whose wait is not the trainer's."
        return "No batch was made during the measured steps. Measure more steps."


def _workload(ranks: list[_core.RankMetrics]) -> Workload:
    if not ranks or not all(rank.batches for rank in ranks):
        return Workload()
    first = ranks[0]
    accumulation = max(round(first.batches / first.steps), 1)
    return Workload(
        step="optimizer step" if first.optimizer else "batch",
        world_size=len(ranks),
        batch_size_per_device=first.largest_batch,
        accumulation_steps=accumulation,
        global_batch_size=sum(rank.largest_batch for rank in ranks) * accumulation,
        includes_compute=first.optimizer,
    )


def _warnings(record: RunRecord, measured: _core.Metrics, steps: int) -> Iterator[str]:
    if record.exit_status:
        yield f"The command failed with exit status {record.exit_status}."
    seen = min((rank.steps_seen for rank in measured.ranks), default=0)
    if seen == 0:
        yield (
            "The command took no batch from a torch DataLoader, so nothing was measured. "
            "If it does use one, check that it keeps PYTHONPATH and runs Python without -I or -E."
        )
    elif steps == 0:
        yield f"The job ended after {seen} steps, within the warm-up. Lower --warmup."
    elif record.steps is not None and steps < record.steps:
        yield f"The job ended after {steps} of the {record.steps} steps asked for."
    if measured.repeated_ranks:
        yield "Several processes had the same rank. Only the one with the most steps is reported."
    if measured.dropped_events:
        yield f"{measured.dropped_events} late events found the disk or their log full."


def build(folder: RunFolder) -> Summary:
    """Also writes the summary and the trace into `folder`."""
    record = folder.read_record()
    try:
        run = _core.Run(folder.raw)
        measured = run.measure(record.warmup, record.steps)
        metrics = combine(measured, record)
        experiments = folder.read_experiments()
        summary = Summary(
            record=record,
            loaders=folder.read_loaders(),
            workload=_workload(measured.ranks),
            metrics=metrics,
            findings=findings.find(metrics, experiments),
            experiments=experiments,
            account=read_account(folder.raw),
            warnings=[
                *_warnings(record, measured, metrics.steps),
                *(f"Left out: {problem}." for problem in run.unreadable),
            ],
        )
        write_json(folder.summary, summary.to_json())
        run.write_trace(folder.trace)
    except _core.StorageError as error:
        raise StorageError(f"Cannot use {error}. Check the disk and the permissions.") from None
    return summary
