"""Says where a run's figures are less than what was asked for."""

from collections.abc import Iterator, Sequence

from feedline import _core
from feedline.study.metrics import Metrics
from feedline.study.nodes import Node
from feedline.study.overrides import GIVEN, Overrides
from feedline.study.ranks import Context
from feedline.study.workload import Workload

# How each warning of a damaged folder starts.
LEFT_OUT = "Left out: "
_MOST_LOSSES = 20


def _about_steps(
    node: Node, measured: _core.Metrics, steps: int, cut: bool, damaged: bool
) -> Iterator[str]:
    record = node.record
    seen = min((rank.steps_seen for rank in measured.ranks), default=0)
    if cut:
        yield "The disk or its budget was full, so later steps were not recorded. See --max-disk."
    elif seen == 0 and damaged:
        yield "No step can be read from what is left of the run folder."
    elif seen == 0 and record.exit_status:
        yield "It ended before its first step, so nothing was measured. Its own output says why."
    elif seen == 0:
        yield (
            "The command took no batch from a torch DataLoader or a feedline.Loader, so nothing "
            "was measured. Wrap another kind of loader in feedline.watch(). If it does use one of "
            "those, check that it keeps PYTHONPATH and runs Python without -I or -E."
        )
    elif record.exit_status is None and "exit_status" not in node.assumed:
        yield f"The job is still running, or Feedline was killed. It has taken {seen} steps."
    elif damaged and (steps == 0 or steps < (record.steps or 0)):
        yield f"Only {steps} steps after the warm-up can be read."
    elif steps == 0:
        yield f"The job ended after {seen} steps, within the warm-up. Lower --warmup."
    elif record.steps is not None and steps < record.steps:
        yield f"The job ended after {steps} of the {record.steps} steps asked for."


def warnings(
    nodes: Sequence[Node],
    run: _core.Run,
    measured: _core.Metrics,
    metrics: Metrics,
    workload: Workload,
    overrides: Overrides,
) -> Iterator[str]:
    """A run with any of these is no ground for an experiment."""
    # These come first, since they may be the reason for the others.
    lost = [*run.unreadable, *(each for node in nodes for each in node.problems)]
    yield from (f"{LEFT_OUT}{problem}." for problem in lost[:_MOST_LOSSES])
    if (more := len(lost) - _MOST_LOSSES) > 0:
        yield f"{LEFT_OUT}{more:,} more files, or parts of them."
    for status in sorted({node.record.exit_status or 0 for node in nodes} - {0}):
        yield f"The command failed with exit status {status}."
    cut = any(clock.batches_ended_ns is not None for clock in run.nodes)
    yield from _about_steps(nodes[0], measured, metrics.steps, cut, bool(lost))
    if len(metrics.ranks) < (workload.world_size or 0):
        yield (
            f"Only {len(metrics.ranks)} of the job's {workload.world_size} ranks are here. "
            "To merge its nodes, run: feedline report DIR DIR..."
        )
    steps, batches = (
        sum(getattr(rank, key) for rank in metrics.ranks if rank.loader)
        for key in ("steps", "batches")
    )
    if 2 * batches < steps:
        yield (
            f"The loader delivered only {batches} batches in {steps} steps, so the script uses "
            "batches again or gets them elsewhere. Throughput counts only those delivered. To "
            "count all, wrap what the loop iterates over in feedline.watch()."
        )
    names = sorted({loader.name for rank in measured.ranks for loader in rank.loaders})
    if names and (wanted := overrides.values.get("loader")) and wanted not in names:
        yield f"No loader is named {wanted}. The job has: {', '.join(names)}."
    if overrides.values.get("step") == "optimizer" and workload.step == "batch":
        yield "No torch optimizer stepped, so a step is a batch."
    if restarts := len(measured.restarts):
        yield (
            f"The job started {restarts + 1} times. The figures are of start "
            f"{measured.attempt + 1}, which took the most steps."
        )
    if measured.repeated_ranks:
        yield "Several processes had the same rank. Only the one with the most steps is reported."
    if measured.dropped_events and not cut:
        yield f"{measured.dropped_events} late events found the disk or their log full."


def notes(
    node: Node, workload: Workload, contexts: Sequence[Context], cuts: _core.TraceCuts | None
) -> Iterator[str]:
    """What a reader should know, though it does the throughput no harm."""
    if not node.folder.samples.exists():
        yield f"Memory and CPU are not known, since there is no {node.folder.samples}."
    if node.record.data_only and workload.loader and workload.found["loader"] != GIVEN:
        yield (
            f"--data-only took {workload.loader} for the training loader. If it is not, name "
            "that with --workload loader=NAME."
        )
    if any(each.resources and each.resources.dropped_readings for each in contexts):
        yield "The sampler ran out of room, so a peak of memory may be missing. See --max-disk."
    clocks = [each.clock for each in contexts]
    ends_s = [(c.samples_ended_ns - c.started_ns) / 1e9 for c in clocks if c.samples_ended_ns]
    if ends_s:
        yield f"Stages and samples cover the first {min(ends_s):,.0f} s. Raise --max-disk for more."
    for what, cut_s in (("stages", cuts.samples_s), ("batches", cuts.batches_s)) if cuts else ():
        if cut_s is not None:
            yield f"The trace shows {what} for the first {cut_s:,.0f} s, to fit in Perfetto."
