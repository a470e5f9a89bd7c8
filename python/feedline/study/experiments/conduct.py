"""Carries an experiment out."""

import dataclasses
import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from feedline.errors import Error
from feedline.settings import DIAGNOSTIC_KEYS
from feedline.study import effects
from feedline.study.experiments import constancy
from feedline.study.experiments.baseline import Baseline
from feedline.study.experiments.design import Arm, Design, schedule
from feedline.study.experiments.lab import LOG, Lab
from feedline.study.experiments.outcome import Outcome
from feedline.study.experiments.records import PLAN
from feedline.study.profile import Request


@dataclass
class ArmRuns:
    arm: Arm
    # These hash every batch, which takes time, and so are not timed.
    checks: list[Outcome] = field(default_factory=list)
    # By round.
    timed: list[Outcome] = field(default_factory=list)

    @property
    def all(self) -> list[Outcome]:
        return [*self.checks, *self.timed]

    def problem(self) -> str | None:
        """Why no further run of this arm is worth making."""
        for run in self.all:
            place = f"{run.folder.parent.name}/{run.folder.name}"
            if run.failure:
                return f"Run {place} failed. {run.failure}"
            # Any other setting that all arms share leaves them comparable, if it fails in all.
            settings = run.summary.record.settings
            shared = {key: value for key, value in settings.items() if key in DIAGNOSTIC_KEYS}
            for key, value in {**shared, **self.arm.settings}.items():
                if reason := effects.why_no_effect(key, value, run.summary):
                    return f"{key} had no effect in run {place}: {reason}. See its {LOG}."
        return None


def runs_in(design: Design) -> int:
    """Beyond the baseline's checks."""
    return len(design.arms) * (design.repeats + 1) - 1


def _request(baseline: Baseline, arm: Arm, digest: bool = False) -> Request:
    settings = baseline.request.settings.with_values(arm.settings)
    return dataclasses.replace(baseline.request, settings=settings, digest=digest)


def _label(design: Design, arm: Arm) -> str:
    return arm.label if design.factor == PLAN else f"{design.factor}={arm.label}"


def _run(
    lab: Lab, baseline: Baseline, name: str, label: str, request: Request, limit_s: float
) -> Outcome:
    """After another commit, or on another machine, no later run would be worth making either."""
    outcome = lab.run(name, label, request, limit_s)
    before, after = (constancy.facts(each.summary) for each in (baseline.profile, outcome))
    for path, text in constancy.changes(before, after).items():
        if path.startswith(("git.", "machine.cpu")):
            lab.forget(name)
            raise Error(
                f"Since the study began, {text}. Put that back and repeat the command with "
                f"-o {lab.folder}, or give -o a new folder."
            )
    return outcome


def _check(lab: Lab, baseline: Baseline, design: Design, arm: Arm, limit_s: float) -> Outcome:
    label = f"{_label(design, arm)}, to check its batches"
    request = _request(baseline, arm, digest=True)
    return _run(lab, baseline, f"{arm.folder}/check-1", label, request, limit_s)


def conduct(
    lab: Lab, baseline: Baseline, design: Design, checks: Sequence[Outcome], limit_s: float
) -> list[ArmRuns]:
    """`checks` are those of the first arm. An arm stops at its first problem."""
    arms = [ArmRuns(design.arms[0], list(checks))]
    arms += [ArmRuns(arm, [_check(lab, baseline, design, arm, limit_s)]) for arm in design.arms[1:]]
    going = [each for each in arms if not each.problem()]
    seed = zlib.crc32(design.arms[0].folder.encode(), (baseline.request.seed or 0) % 2**32)
    for number, turns in itertools.groupby(schedule(arms, design.repeats, seed), lambda t: t[0]):
        if len(going) < 2 or going[0] is not arms[0]:
            break
        order = [each for _, each in turns if any(each is live for live in going)]
        names = [f"{each.arm.folder}/{number + 1}" for each in order]
        if not all(map(lab.is_finished, names)):
            # Runs from either side of an interruption are no pair.
            for each, name in zip(order, names, strict=True):
                lab.set_aside(name)
                lab.warm_up(_request(baseline, each.arm), limit_s)
        for each, name in zip(order, names, strict=True):
            label = f"{_label(design, each.arm)}, round {number + 1} of {design.repeats}"
            each.timed.append(
                _run(lab, baseline, name, label, _request(baseline, each.arm), limit_s)
            )
        going = [each for each in going if not each.problem()]
    return arms
