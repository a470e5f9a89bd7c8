"""Whether a candidate trained on what the baseline did."""

from collections.abc import Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.study.experiments.outcome import Outcome
from feedline.study.experiments.records import CORRECTNESS

# As shares of the pixels' standard deviation, and of the mean loss.
PIXEL_TOLERANCE = 0.05
LOSS_TOLERANCE = 0.02
# A loss that wanders between equal runs, as on a GPU, may wander so many times as far.
_TIMES_ITS_OWN_GAP = 3
# With other values of these, workers draw other random numbers for the same samples.
_DECIDE_DRAWS = ("class", "num_workers", "persistent_workers", "in_order", "start_method")
# So many batches of one shape show that a field always has it.
_LEAST_ALIKE = 8


@dataclass(frozen=True)
class Correctness:
    level: str
    evidence: str
    compared_batches: int = 0
    loss_tolerance: float = LOSS_TOLERANCE


def _percent(share: float) -> str:
    return f"{share:.2%}" if share < 0.01 else f"{share:.0%}" if share < 100 else "far over 100%"


def _drift(found: _core.Agreement, loss_tolerance: float) -> str | None:
    """What other draws from the same data would not do."""
    if (found.pixel_shift or 0) > PIXEL_TOLERANCE:
        amount = _percent(found.pixel_shift or 0)
        return f"The pixels' mean or spread moved by at least {amount} of their standard deviation."
    if (found.loss_shift or 0) > loss_tolerance:
        return f"The mean loss moved by at least {_percent(found.loss_shift or 0)}."
    return None


def _draws(run: Outcome) -> list[object]:
    return [each.settings.get(key) for each in run.summary.main_loaders for key in _DECIDE_DRAWS]


def _fixed_forms(run: Outcome) -> dict[str, str]:
    """A sample's type and shape, for each field in which those never vary."""
    forms, inputs = {}, run.summary.workload.inputs
    for field in inputs.fields if inputs else ():
        first, *others = {tuple(each.shape[1:]) for each in field.shapes}
        is_whole = field.distinct_shapes == len(field.shapes)
        if is_whole and not others and field.shapes[0].count >= _LEAST_ALIKE:
            forms[field.name] = f"{field.dtype} {list(first)}"
    return forms


def _repeats_samples(run: Outcome) -> bool:
    return any(each.cause == "duplicate_samples" for each in run.summary.findings)


def _other_work(reference: Outcome, run: Outcome) -> str | None:
    """What neither another order nor other draws explain."""
    before, after = _fixed_forms(reference), _fixed_forms(run)
    for name, form in before.items():
        if after.get(name, form) != form:
            return f"Field {name or 0} went from {form} to {after[name]} for each sample."
    if _repeats_samples(run) and not _repeats_samples(reference):
        return "Its workers or ranks give the same samples, and the baseline's do not."
    return None


def _lost_samples(reference: Outcome, run: Outcome, found: _core.Agreement) -> str | None:
    """Other workers start on other shards of a stream, and only a whole epoch evens that out."""
    is_stream = any(
        each.settings.get("dataset_kind") == "iterable" for each in run.summary.main_loaders
    )
    is_early = is_stream and not found.whole_passes and _draws(run) != _draws(reference)
    if is_early or not found.unmatched_samples:
        return None
    counts = f"{found.unmatched_samples:,} of {found.samples:,}"
    return f"{counts} samples are in one run and not in the other."


def _level(found: _core.Agreement, redraws: bool, loss_tolerance: float) -> tuple[str, str]:
    """`redraws` is whether the loader has changed in a way that explains other random draws."""
    if not found.batches:
        drift = _drift(found, loss_tolerance)
        return ("different", drift) if drift else ("not_comparable", "The batches have no digests.")
    if not found.different_batches and found.same_order is not False:
        same = f"The digests of {found.batches:,} batches are equal"
        if found.loss_gap is None:
            return "identical", f"{same}."
        if found.loss_gap > loss_tolerance:
            return "different", f"{same}, but the loss differs by {_percent(found.loss_gap)}."
        near = f"differs by {_percent(found.loss_gap)}" if found.loss_gap else "is too"
        return "identical", f"{same}, and the loss {near}."
    differ = f"{found.different_batches:,} of {found.batches:,} batches differ."
    if drift := _drift(found, loss_tolerance):
        return "different", f"{differ} {drift}"
    if found.unmatched_samples:
        why = "The workers read other parts of the stream, and the runs end before its epoch does."
        return "not_comparable", f"{differ} {why} No shift in pixels or loss shows."
    if found.same_order is False or redraws:
        if not found.samples:
            return "not_comparable", f"{differ} Their samples have no index or key to compare."
        how = "in another order" if found.same_order is False else "with other random draws"
        return "same_samples", f"{differ} The same {found.samples:,} samples came, {how}."
    if found.different_outlines or found.pixel_gap is None:
        return "different", f"{differ} Their shapes, labels or text do."
    gap = f"{_percent(found.pixel_gap)} of their standard deviation"
    evidence = f"{differ} Pixels differ by {gap}, and {PIXEL_TOLERANCE:.0%} counts as close."
    return "close" if found.pixel_gap <= PIXEL_TOLERANCE else "different", evidence


def _differs(found: _core.Agreement) -> bool:
    return bool(found.different_batches) or found.same_order is False


def needs_allow(level: str) -> str | None:
    """What a user has to allow, to accept this level. Nothing accepts `different`."""
    return {"same_samples": "order", "not_comparable": "order", "close": "pixels"}.get(level)


def _is_seeded(run: Outcome, found: Sequence[_core.Agreement]) -> bool:
    """A script that shuffles alike in two runs has seeded itself."""
    shuffles = any(
        each.settings.get("sampler") == "RandomSampler" for each in run.summary.main_loaders
    )
    return run.summary.record.seed is not None or (shuffles and all(f.same_order for f in found))


def compare(
    baseline: Sequence[Outcome],
    candidate: Sequence[Outcome],
    loss_tolerance: float = LOSS_TOLERANCE,
) -> Correctness:
    """Every run is held against the baseline's fullest, and the worst result stands."""
    reference = max(baseline, key=lambda run: run.is_digested)
    own = [reference.contents.compare(run.contents) for run in baseline if run is not reference]
    found = [reference.contents.compare(run.contents) for run in candidate]
    batches = max(each.batches for each in found)

    steady = not any(map(_differs, own))
    # One unseeded run cannot show that it would repeat itself.
    unproven = not own and not _is_seeded(reference, found)
    faults = [_other_work(reference, run) for run in candidate]
    if not unproven and not any(each.unmatched_samples for each in own):
        faults += [_lost_samples(reference, *pair) for pair in zip(candidate, found, strict=True)]
    if fault := next(filter(None, faults), None):
        return Correctness("different", fault, batches)
    if not steady or (unproven and any(map(_differs, found))):
        if drift := next(filter(None, (_drift(each, loss_tolerance) for each in found)), None):
            return Correctness("different", drift, batches)
        why = (
            "The batches differ, but the runs had no --seed."
            if steady
            else "The baseline's batches differ from run to run, though it is seeded."
            if reference.summary.record.seed is not None
            else "The baseline's batches differ from run to run. It had no --seed."
        )
        return Correctness("not_comparable", f"{why} No shift in pixels or loss shows.", batches)

    own_gap = max((each.loss_gap or 0 for each in own), default=0)
    tolerance = min(max(loss_tolerance, _TIMES_ITS_OWN_GAP * own_gap), 1e9)
    judged = [
        (*_level(each, _draws(run) != _draws(reference), tolerance), each.batches)
        for run, each in zip(candidate, found, strict=True)
        if each.batches or not batches
    ]
    level, evidence, _ = max(judged, key=lambda each: (CORRECTNESS.index(each[0]), each[2]))
    return Correctness(level, evidence, batches, tolerance)
