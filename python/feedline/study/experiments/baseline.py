"""The start of every study: how long a run is, whether the job repeats itself, and its profile."""

import dataclasses
import math
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from feedline.errors import Error, StorageError
from feedline.study.effects import queue_of
from feedline.study.experiments.lab import LOG, Lab
from feedline.study.experiments.outcome import Outcome
from feedline.study.profile import Request
from feedline.study.run_folder import RunFolder
from feedline.study.summary import Summary

# Two to check, and one to profile.
RUNS = 3
_PILOT_STEPS, _LEAST_WARMUP, _MOST_STEPS = 20, 5, 2000
# Batches that were made before the measuring began are then a small part of those measured.
_STEPS_FOR_EACH_AHEAD = 5
_LEAST_MEASURED_S = 4.0


@dataclass(frozen=True)
class Length:
    """What the user asked for. None leaves it to a pilot run."""

    warmup: int | None = None
    steps: int | None = None
    # The most time that a run should be measured for.
    most_s: float = 30.0
    # From the pilot's summary, the settings of the arms to come.
    arms_after: Callable[[Summary], Iterable[Mapping[str, str]]] = lambda pilot: ()


@dataclass(frozen=True)
class Baseline:
    # With its warm-up and steps settled.
    request: Request
    checks: list[Outcome]
    profile: Outcome


def required(lab: Lab, name: str, outcome: Outcome) -> Outcome:
    """A run that fails here is made again the next time, once the cause is mended."""
    if outcome.failure is None:
        return outcome
    lab.forget(name)
    resumes = " If it resumes from a checkpoint, let it save to {run}." if outcome.is_short else ""
    raise Error(
        f"The baseline cannot be measured. {outcome.failure.rstrip('.')}.{resumes} "
        f"Its output is in {lab.folder / name / LOG}."
    )


def _steps_ahead(pilot: Outcome, length: Length) -> int:
    summary = pilot.summary
    most = max(math.prod(queue_of(summary, arm)) for arm in ({}, *length.arms_after(summary)))
    return math.ceil(most / (summary.workload.accumulation_steps or 1))


def _after_pilot(pilot: Outcome, length: Length) -> tuple[int, int]:
    """A run is measured for about as long as it takes to start."""
    metrics, ahead = pilot.summary.metrics, _steps_ahead(pilot, length)
    step_s = metrics.ranks[0].duration_s / metrics.steps
    wanted_s = min(max(pilot.first_batch_s or 0, _LEAST_MEASURED_S), length.most_s)
    steps = max(round(wanted_s / step_s), _PILOT_STEPS, _STEPS_FOR_EACH_AHEAD * ahead)
    warmup = max(_LEAST_WARMUP, ahead) if length.warmup is None else length.warmup
    return warmup, min(steps, _MOST_STEPS)


def _fitted(short: Outcome, length: Length) -> tuple[int, int]:
    """To a job that ends by itself."""
    warmup = short.summary.record.warmup
    in_all = warmup + short.summary.metrics.steps
    if length.warmup is None:
        warmup = min(warmup, max(in_all // 4, _LEAST_WARMUP))
    return warmup, in_all - warmup


def _settle(lab: Lab, request: Request, warmup: int, steps: int) -> Request:
    settle = lab.journal.settle
    return dataclasses.replace(
        request, warmup=settle("warmup", warmup), steps=settle("steps", steps)
    )


def _ends_early(outcome: Outcome) -> bool:
    return outcome.is_short and outcome.summary.metrics.steps > 0


def _first_length(lab: Lab, request: Request, length: Length) -> tuple[int, int]:
    warmup = _LEAST_WARMUP if length.warmup is None else length.warmup
    if length.steps is not None:
        return warmup, length.steps
    trial = dataclasses.replace(request, warmup=warmup, steps=_PILOT_STEPS)
    pilot = lab.run("runs/pilot", "pilot", trial, None)
    if _ends_early(pilot):
        return _fitted(pilot, length)
    warmup, steps = _after_pilot(required(lab, "runs/pilot", pilot), length)
    known = lab.journal.recall("warmup"), lab.journal.recall("steps")
    return (known[0], known[1]) if known[0] is not None and known[1] else (warmup, steps)


def adopt(lab: Lab, profile: Outcome) -> None:
    """Makes the run the study's own profile."""
    try:
        shutil.copytree(
            RunFolder(profile.folder).raw, RunFolder(lab.folder).raw, dirs_exist_ok=True
        )
    except OSError as error:
        raise StorageError(f"Cannot copy {profile.folder} ({error}). Check the disk.") from None


def prepare(
    lab: Lab, request: Request, length: Length, arm: str, more_runs: int | None
) -> Baseline:
    """The checks go to the folder `arm`. The profile becomes the study's own."""
    request = _settle(lab, request, *_first_length(lab, request, length))
    if more_runs is not None:
        lab.expect(RUNS + more_runs)

    def check(number: int) -> Outcome:
        digested = dataclasses.replace(request, digest=True)
        return lab.run(f"{arm}/check-{number}", "baseline, to check its batches", digested, None)

    first = check(1)
    if length.steps is None and _ends_early(first):
        request = _settle(lab, request, *_fitted(first, length))
        first = check(1)
    checks = [required(lab, f"{arm}/check-1", first), required(lab, f"{arm}/check-2", check(2))]
    name = "runs/profile"
    profile = required(lab, name, lab.run(name, "baseline, to profile it", request, None))
    adopt(lab, profile)
    return Baseline(request, checks, profile)
