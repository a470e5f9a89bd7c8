"""Answers one question through the experiment engine."""

import dataclasses
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from feedline.study.comparison.choice import choose
from feedline.study.comparison.questions import Length, Question, Variant
from feedline.study.comparison.readings import Readings
from feedline.study.comparison.records import ArmFigures, Choice, Factor
from feedline.study.comparison.setup import Setup
from feedline.study.distribution import typical
from feedline.study.experiments.baseline import Baseline
from feedline.study.experiments.conduct import ArmRuns, conduct
from feedline.study.experiments.design import Arm, Design, slug
from feedline.study.experiments.judge import judge
from feedline.study.experiments.lab import Lab
from feedline.study.experiments.outcome import Outcome
from feedline.study.experiments.records import Experiment
from feedline.study.profile import Request
from feedline.study.settings import Settings

_PILOT_STEPS, _LEAST_STEPS, _MOST_STEPS = 6, 8, 20_000
# A cold run is timed from its start, or what it fetches before its first batch would be free. Other
# runs fill their queue first.
_LEAST_WARMUP = 3
_PATIENCE_TIMES, _PATIENCE_S = 50, 300
_ALONE = "no other arm can run, so there is nothing to compare it with"


@dataclass(frozen=True)
class Bench:
    lab: Lab
    repeats: int
    seed: int
    # For how long a run is measured, on average over a factor's arms. 0 for the fewest steps.
    run_s: float

    @property
    def limit_s(self) -> float:
        return _PATIENCE_TIMES * self.run_s + _PATIENCE_S

    def request(self, variant: Variant, warmup: int, steps: int) -> Request:
        settings = Settings().with_values(variant.settings)
        return Request(Setup.command(), settings, warmup, steps, self.seed)

    def steps_for(self, name: str, variants: Sequence[Variant], run_s: float, most: int) -> int:
        """From a short run of each, and settled for a study that is resumed."""
        if (known := self.lab.journal.recall(f"steps of {name}")) is not None:
            return known
        steps_s = []
        for each in variants if self.run_s else ():
            request = self.request(each, 2, _PILOT_STEPS)
            folder, label = f"runs/{slug(name)}/pilot-{slug(each.label)}", f"{name}={each.label}"
            pilot = self.lab.run(folder, f"{label}, pilot", request, self.limit_s)
            if pilot.samples_per_s:
                steps_s.append(each.setup.batch_size / pilot.samples_per_s)
            else:
                self.lab.forget(folder)
        steps = round(run_s / statistics.fmean(steps_s)) if steps_s else 0
        return self.lab.journal.settle(f"steps of {name}", min(max(steps, _LEAST_STEPS), most))


def runs_in(question: Question, repeats: int, with_pilots: bool) -> int:
    has_pilots = with_pilots and question.length is not Length.EPOCH
    return len(question.runnable) * (repeats + 1 + has_pilots)


def _length(bench: Bench, question: Question) -> tuple[int, int]:
    """The warm-up and the steps."""
    variants = question.runnable
    if question.length is Length.ANY:
        steps = bench.steps_for(question.name, variants, 0.8 * bench.run_s, _MOST_STEPS)
        return max(steps // 4, _LEAST_WARMUP), steps
    most = question.epoch_samples // variants[0].setup.batch_size
    if question.length is Length.EPOCH:
        return 0, most
    return 0, bench.steps_for(question.name, variants, bench.run_s, most)


def _centre(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return statistics.geometric_mean(filter(None, listed)) if all(listed) else None


def _figures(variant: Variant, runs: Sequence[Outcome]) -> ArmFigures:
    readings = [Readings.of_run(run.folder) for run in runs]
    uses = [run.summary.metrics.storage for run in runs]
    waits = [run.summary.metrics.data_wait_fraction or 0 for run in runs]
    figures = ArmFigures(
        variant.label,
        samples_per_s=_centre(run.samples_per_s for run in runs),
        cpu_s_per_sample=_centre(each.cpu_s / each.samples for each in readings),
        read_bytes_per_s=_centre(use.bytes_per_s if use else None for use in uses),
        latency_s=typical(use.files.latency_s for use in uses if use),
        data_wait_fraction=statistics.fmean(waits) if variant.setup.model else None,
        placed_share=readings[0].placed_share,
    )
    fetched = sum(each.network_bytes for each in readings)
    hit = sum(each.cache_hit_bytes for each in readings)
    if not fetched + hit:
        return figures
    samples = sum(each.samples for each in readings)
    return dataclasses.replace(
        figures,
        read_bytes_per_s=(fetched + hit) / samples * (figures.samples_per_s or 0),
        latency_s=typical(each.latency_s for each in readings if each.requests),
        requests_per_sample=sum(each.requests for each in readings) / samples,
        cache_hit_share=hit / (fetched + hit),
    )


def _conduct(bench: Bench, question: Question, warmup: int, steps: int) -> list[ArmRuns]:
    variants = question.runnable
    shared = variants[0].settings.items()
    varied = {key for each in variants for key, _ in each.settings.items() ^ shared}
    arms = [
        Arm(
            each.label,
            {key: value for key, value in each.settings.items() if key in varied},
            f"runs/{slug(question.name)}/{slug(each.label)}",
        )
        for each in variants
    ]
    request = bench.request(variants[0], warmup, steps)
    check = bench.lab.run(
        f"{arms[0].folder}/check-1",
        f"{question.name}={arms[0].label}, to check its batches",
        dataclasses.replace(request, digest=True),
        bench.limit_s,
    )
    design = Design(question.name, arms, bench.repeats)
    return conduct(bench.lab, Baseline(request, [check], check), design, [check], bench.limit_s)


def answer(bench: Bench, question: Question) -> tuple[Factor, list[Experiment]]:
    arms = {v.label: ArmFigures(v.label, v.not_run or _ALONE) for v in question.variants}
    heading = question.topic, question.name, question.title, question.conditions
    if not (variants := question.runnable):
        reason = next(filter(None, (each.not_run for each in question.variants)), "it has one arm")
        choice = Choice("not_run", [], f"{reason[:1].upper()}{reason[1:]}.")
        return Factor(*heading, list(arms.values()), choice), []
    warmup, steps = _length(bench, question)
    base, *candidates = _conduct(bench, question, warmup, steps)
    experiments = [
        judge(question.name, base, each, len(candidates), bench.lab.folder) for each in candidates
    ]
    for variant, runs in zip(variants, (base, *candidates), strict=True):
        is_whole = len(runs.timed) == bench.repeats and not runs.problem()
        arms[variant.label] = (
            _figures(variant, runs.timed) if is_whole else ArmFigures(variant.label)
        )
    # A placement that no sample could take has only run a lesser one under its name.
    options = [v.label for v in variants if v.is_option and arms[v.label].placed_share != 0]
    choice = choose(experiments, options)
    samples = steps * variants[0].setup.batch_size
    return Factor(*heading, list(arms.values()), choice, samples), experiments
