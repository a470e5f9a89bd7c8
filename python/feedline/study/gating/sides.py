"""Opens the runs of a gate's two sides, and refuses those that cannot be compared."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from feedline.errors import Error
from feedline.study import summary
from feedline.study.caveats import LEFT_OUT
from feedline.study.experiments import constancy
from feedline.study.experiments.lab import was_made_in_a_study
from feedline.study.experiments.outcome import Outcome
from feedline.study.run_folder import RunFolder
from feedline.study.summary import Summary

_MOST_RUNS = 1000
# A run that has crashed tells only what was asked of it, and where.
_ASKED = ("run.mode", "run.warmup", "run.seed", "run.page_cache", "machine.")
_DONE = (*_ASKED, "run.steps", "workload.", "loader.samples")


@dataclass(frozen=True)
class Side:
    # Those that ended well.
    runs: list[Outcome]
    # Those that crashed, ended early, restarted or lost a worker.
    failed: list[Outcome]


@dataclass(frozen=True)
class Timed:
    """The runs whose times can be compared."""

    baseline: list[Outcome]
    candidate: list[Outcome]
    # Whether the runs at one index followed each other in an experiment.
    are_pairs: bool


def _is_partial(run: Summary) -> bool:
    return 0 < len(run.metrics.ranks) < (run.workload.world_size or 0)


def _is_run(path: Path) -> bool:
    return os.path.isdir(RunFolder(path).raw)


def _folders_in(path: Path) -> list[Path]:
    try:
        found = sorted(each for each in path.iterdir() if each.is_dir())
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}. Name a run's folder.") from None
    if len(found) > _MOST_RUNS:
        raise Error(f"{path} holds over {_MOST_RUNS:,} folders. Name one with fewer runs.")
    return found


def _runs_among(folders: Sequence[Path]) -> list[Summary]:
    """The folders of one job's nodes make one run."""
    runs = [summary.read(RunFolder(each), thorough=True) for each in folders]
    if len(runs) > 1 and all(map(_is_partial, runs)):
        return [summary.read(*map(RunFolder, folders), thorough=True)]
    return runs


def _trials(path: Path, arm: str) -> list[Path]:
    """Of a study: the runs of its plan's confirmation, or of its one experiment."""
    experiments, decision = RunFolder(path).read_experiments()
    if decision and decision.confirmation is not None:
        experiments = experiments[decision.confirmation :][:1]
    elif arm == "candidate" and (decision or len(experiments) > 1):
        raise Error(f"{path} has no single candidate. Name an arm's folder, within {path}/runs.")
    for each in experiments[: arm == "candidate"]:
        if each.problems and not any(trial.failure for trial in each.trials):
            raise Error(f"{path} proves nothing. {each.problems[0]} Run the experiment again.")
    return [path / t.folder for each in experiments[:1] for t in each.trials if t.arm == arm]


def _summaries(path: Path, arm: str) -> Iterator[Summary]:
    if _is_run(path):
        yield from _runs_among(_trials(path, arm) or [path])
        return
    folders = _folders_in(path)
    groups = (each for each in folders if not _is_run(each) and each.name != "lost+found")
    for inner in (folders, *map(_folders_in, groups)):
        yield from _runs_among(list(filter(_is_run, inner)))


def _has_failed(run: Outcome) -> bool:
    """Raises where the fault is in the record, and not in the job."""
    record, restarts = run.summary.record, run.summary.metrics.restarts
    is_damaged = any(text.startswith(LEFT_OUT) for text in run.summary.warnings)
    crashed = any(node.record.exit_status for node in run.summary.nodes)
    ended_early = run.is_short and not _is_partial(run.summary)
    failed = crashed or ended_early or restarts.deaths or restarts.job_restarts
    if run.failure and (is_damaged or record.exit_status is None or not failed):
        why = next(iter(run.summary.warnings), run.failure)
        raise Error(f"{run.folder} cannot be judged. {why}")
    return bool(failed)


def open_side(path: Path, arm: str) -> Side:
    """`path` is a run, a folder of runs, or a study. `arm` is "baseline" or "candidate"."""
    side = Side([], [])
    for run in map(Outcome.of, _summaries(path, arm)):
        (side.failed if _has_failed(run) else side.runs).append(run)
    if not side.runs and not side.failed:
        raise Error(
            f"{path} holds no run. Name what `feedline profile -o` wrote, or a folder of those."
        )
    if arm == "baseline" and side.failed:
        run = side.failed[0]
        raise Error(f"{run.folder} is no baseline. {run.failure} Profile it again, or take it out.")
    return side


def _differences(reference: Outcome, run: Outcome, paths: tuple[str, ...]) -> list[str]:
    found = constancy.changes(constancy.facts(reference.summary), constancy.facts(run.summary))
    return [text for path, text in found.items() if path.startswith(paths)]


def check_comparable(baseline: Side, candidate: Side) -> None:
    """The command, the code and the libraries may differ: they may be what is rolled out."""
    reference = baseline.runs[0]
    for runs, paths in ((baseline.runs + candidate.runs, _DONE), (candidate.failed, _ASKED)):
        for run in runs:
            if texts := _differences(reference, run, paths):
                raise Error(
                    f"{reference.folder} and {run.folder} are not comparable: {'; '.join(texts)}. "
                    "Profile both with the same options and workload, on the same kind of machine."
                )


def _are_pairs(first: Sequence[Outcome], second: Sequence[Outcome]) -> bool:
    def places(runs: Sequence[Outcome]) -> list[tuple[Path, str]]:
        return [(run.folder.resolve().parent.parent, run.folder.name) for run in runs]

    folders = [run.folder.resolve() for run in (*first, *second)]
    return (
        places(first) == places(second)
        and len(set(folders)) == len(folders) > 2
        and all(map(was_made_in_a_study, folders))
    )


def timed_runs(baseline: Side, candidate: Side) -> Timed:
    """Hashing batches takes time, so a run with --digest is timed only against another."""
    for digested in (False, True):
        first, second = (
            [run for run in side.runs if run.is_digested == digested]
            for side in (baseline, candidate)
        )
        if first and second:
            return Timed(first, second, _are_pairs(first, second))
    if candidate.runs:
        raise Error(
            f"{baseline.runs[0].folder} and {candidate.runs[0].folder} are not comparable: only "
            "one had --digest, which takes time. Profile both with it."
        )
    return Timed([], [], False)
