"""Leaves a decision in its folder, as plan.toml and criteria.toml."""

from feedline.settings import DIAGNOSTIC_KEYS
from feedline.study.criteria_file import write_criteria
from feedline.study.plan import Plan, Setup, write_plan
from feedline.study.profile import Request
from feedline.study.run_folder import RunFolder
from feedline.study.summary import Summary


def write_results(folder: RunFolder, request: Request, summary: Summary) -> list[str]:
    """The plan also holds the baseline's settings. Returns the secret ones, which it omits."""
    decision = summary.decision
    assert decision
    given, shown = request.settings.as_pairs(), request.settings.redacted(request.command)
    secret = [key for key, value in given.items() if shown[key] != value]
    omitted = {*secret, *DIAGNOSTIC_KEYS}
    settings = {key: value for key, value in given.items() if key not in omitted} | decision.plan
    gain = None
    if decision.confirmation is not None:
        found = summary.experiments[decision.confirmation]
        gain = (found.ratio, found.ci95[0], found.ci95[1]) if found.ratio and found.ci95 else None
    write_plan(folder.plan, Plan(settings, Setup.of(summary), gain))
    write_criteria(folder.criteria, decision.criteria)
    return secret
