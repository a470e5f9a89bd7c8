"""What is slow, what it costs, what to do and how sure that is. All four fit one screen."""

import math
from collections.abc import Iterator

from feedline.report.document import shell, words
from feedline.report.document.model import Answer, Block, Command, Paragraph
from feedline.report.document.opening import gist
from feedline.study.experiments.records import PLAN, Experiment
from feedline.study.findings.finding import Finding
from feedline.study.findings.job import loss_of
from feedline.study.summary import Summary
from feedline.units import count, interval, span, times

# In letters. The sections have each text in full.
_LEAD_ROOM, _TEXT_ROOM, _COMMAND_ROOM = 84, 190, 110
_MOST_OTHERS = 2
# Of the budget that left `tune` undecided.
_MORE_TIME = 3


def _answer(lead: str, *parts: str | Command | None) -> Answer:
    blocks: list[Block] = [
        Paragraph(words.shorten(part, _TEXT_ROOM)) if isinstance(part, str) else part
        for part in parts
        if part
    ]
    return Answer(words.shorten(lead, _LEAD_ROOM), blocks)


def _on_job(summary: Summary, *arguments: str) -> Command:
    return shell.on_job(summary, *arguments, room=_COMMAND_ROOM)


def _tune(summary: Summary, *options: str) -> Command:
    return _on_job(summary, "tune", *options, *shell.defining(summary))


def _others(faults: list[Finding]) -> Iterator[str]:
    for label, statuses in (
        ("observed", ("observed", "confirmed")),
        ("suspected", ("hypothesis",)),
    ):
        names = [
            words.within(words.cause(each.cause)) for each in faults if each.status in statuses
        ]
        more = f"; and {len(names) - _MOST_OTHERS} more" if names[_MOST_OTHERS:] else ""
        if names:
            yield f"Also {label}: {'; '.join(names[:_MOST_OTHERS])}{more}."


def _slow(summary: Summary) -> Answer:
    if not (faults := gist.faults(summary)):
        if healthy := gist.keeps_up(summary):
            if gist.is_crowded(summary):
                return _answer("Suspected: other processes take the cores", healthy.evidence)
            return _answer("Nothing in the data pipeline", healthy.evidence)
        if not summary.metrics.steps:
            return _answer("Not known", "No training step of this job could be measured.")
        if summary.record.replay:
            return _answer("Not looked for", "This run trained on one cached batch.")
        return _answer("No single cause stands out", "Nothing that was measured points to one.")
    lead = words.cause(faults[0].cause)
    prefix = {"hypothesis": "Suspected", "refuted": "Suspected, then refuted"}.get(faults[0].status)
    return _answer(
        f"{prefix}: {words.within(lead)}" if prefix else lead,
        faults[0].evidence,
        " ".join(_others(faults[1:])),
    )


def _measured_gain(summary: Summary) -> str | None:
    if (ratio := gist.gain(summary)) is None:
        return None
    what = "The plan" if summary.decision else "The setting below"
    saved = span(3600 * (1 - 1 / ratio))
    return f"{what} saves {saved} of each hour that {gist.subject(summary)} runs today."


def _possible_gain(summary: Summary, faults: list[Finding]) -> str | None:
    for first in faults[:1]:
        if first.max_gain and first.status != "refuted":
            most = times(first.max_gain)
            return f"Without this cause, {gist.subject(summary)} could be up to {most} as fast."
    return None


def _cost(summary: Summary) -> Answer:
    wait, faults = summary.metrics.data_wait_fraction, gist.faults(summary)
    if gist.is_healthy(summary) and not gist.is_crowded(summary):
        waits = None if wait is None else f"The trainer waits for {span(wait * 3600)} of each hour."
        return _answer("Nothing worth fixing", waits)
    # A stage's cost is its share, which the answer beside this one gives.
    costs = (each for each in faults[:1] if each.share is None)
    cost = next((f"{words.cause(f.cause)}: {words.within(f.cost)}" for f in costs if f.cost), None)
    gain = _measured_gain(summary) or _possible_gain(summary, faults)
    if gist.keeps_up(summary) and faults:
        return _answer("Little or no waiting for data", cost, gain)
    if wait is None:
        why = summary.not_measured.get("metrics.data_wait_fraction")
        return _answer("The time lost to waiting is not known", cost or why, gain)
    idle = summary.metrics.gpu_idle_fraction
    if straggler := gist.straggler(summary):
        lead = f"Rank {straggler[0]} waits for {span(straggler[1] * 3600)} of each hour"
    elif idle is not None:
        lead = f"The GPUs idle for {span(idle * 3600)} of each hour"
    else:
        lead = f"Waiting takes {span(wait * 3600)} of each hour"
    whole, lost = None, wait if idle is None else min(wait, idle)
    if summary.metrics.synchronised:  # The ranks go at the pace of the one that waits most.
        lost = max(map(loss_of, summary.metrics.ranks), default=lost)
    if not cost and lost < 1 and not straggler and not gist.gain(summary):
        ratio, first = 1 / (1 - lost), next((each.max_gain for each in faults), None)
        if round(ratio, 2) > round(first or 0, 2):
            whole = f"With no wait at all, the job would be about {times(ratio)} as fast."
    return _answer(lead, cost, gain, whole)


def _by_hand(summary: Summary) -> str | None:
    """The first finding may be one that no setting touches, such as duplicate samples."""
    for first in gist.faults(summary)[:1]:
        if first.remedy and not first.tests:
            return f"Also, by hand: {first.remedy}"
    return None


def _if_allowed(summary: Summary) -> str | None:
    """The fastest setting that `tune` had to leave out, if it beats the plan."""
    assert summary.decision
    offers = [
        (summary.experiments[each.experiment].ratio or 0, each.setting, each.allow)
        for each in summary.decision.choices
        if each.allow and each.experiment is not None
    ]
    if not offers or max(offers)[0] <= (gist.gain(summary) or 1):
        return None
    ratio, setting, allow = max(offers)
    return f"{setting} gave {times(ratio)}, but needs --allow {allow}."


def _after_tune(summary: Summary) -> Answer:
    assert summary.decision
    if gist.is_undecided(summary):
        minutes = math.ceil(_MORE_TIME * summary.decision.budget_s / 60)
        allow = ",".join(summary.decision.allow)
        return _answer(
            "Tune again with more time, on a quiet machine",
            summary.decision.conclusion,
            _tune(summary, "--budget", f"{minutes}m", *(("--allow", allow) if allow else ())),
            _by_hand(summary) or _if_allowed(summary),
        )
    if not (plan := summary.decision.plan):
        remedy = gist.remedy(summary)
        lead = (
            "Change the job by hand: no setting earned a place" if remedy else "Change no setting"
        )
        return _answer(lead, summary.decision.conclusion, _if_allowed(summary), remedy)
    return _answer(
        "Roll out the plan, on a canary first"
        if gist.winner(summary)
        else "Confirm the plan before you roll it out",
        f"It sets {', '.join(f'{key}={value}' for key, value in plan.items())}. No code changes.",
        _on_job(summary, "run", "--plan", shell.plan_path(summary)),
        _by_hand(summary) or _if_allowed(summary),
    )


def _action(summary: Summary) -> Answer:
    faults, tried = gist.faults(summary), summary.experiments
    if tried and all(each.problems for each in tried) and not gist.has_plan(summary):
        why = f"{tried[0].setting}: {tried[0].problems[0]}"
        return _answer("Put right what spoiled the experiments, and run them again", why)
    if gist.has_plan(summary) or (summary.decision and not gist.is_healthy(summary)):
        return _after_tune(summary)
    if winner := gist.winner(summary):
        same = winner.correctness == "identical"
        return _answer(
            f"Run with {winner.setting}",
            None if same else f"Do so only if you accept {words.correctness(winner)}.",
            _on_job(summary, "run", "--set", winner.setting),
            _by_hand(summary),
        )
    if gist.is_crowded(summary):
        return _answer("Profile again on a quiet host", _on_job(summary, "profile"))
    if gist.is_healthy(summary):
        return _answer("Leave the loader as it is", "No change to it would train this job faster.")
    if not summary.metrics.steps:
        return _answer("Put right what the warnings name, and profile again")
    tests = [test for each in faults for test in each.tests]
    if faults and faults[0].remedy and not faults[0].tests:
        rest = "Then feedline tune can test fixes for the other findings." if tests else None
        return _answer("Change the job by hand", faults[0].remedy, rest)
    if any(gist.is_diagnostic(each) and each.verdict in ("faster", "slower") for each in tried):
        text = "The page cache matters, and holds only a data set that fits in memory."
        return _answer("Make reading cheaper", text, gist.remedy(summary))
    if summary.experiments:
        text = "None that was tried is known to be faster and to do the same work."
        return _answer("Keep the baseline's settings", text)
    if tests:
        text = f"This tries {tests[0]}{' and others' if tests[1:] else ''}, and writes a plan."
        return _answer("Test the fixes before you change anything", text, _tune(summary))
    if summary.record.replay or summary.record.data_only:
        return _answer("Compare this with an ordinary run", _on_job(summary, "profile"))
    text = "The sections on the step and the timeline show where the time goes."
    return _answer("Change nothing on this evidence", text)


def _by_experiment(summary: Summary, winner: Experiment) -> Answer:
    assert winner.ratio and winner.ci95
    pairs = count(len(winner.baseline_samples_per_s), "pair")
    # A small budget may leave the one experiment of the search to stand for the plan.
    runs = f"{pairs} of {'fresh ' if winner.factor == PLAN else ''}runs"
    result = (
        f"Throughput is {times(winner.ratio)} the baseline's, with a 95% interval of "
        f"{interval(*winner.ci95)}."
    )
    batches = f"It gave {words.correctness(winner)}"
    if winner.compared_batches and winner.correctness != "not_comparable":
        batches += f", over the {winner.compared_batches:,} that were compared"
    if winner.verdict == "faster":
        lead = f"Confirmed by {runs}"
    elif saving := gist.saving(winner):
        lead, result = f"Confirmed by {runs}", f"It {saving}. {result}"
    else:
        lead = f"No speed-up shown, in {runs}"
    return _answer(lead, result, f"{batches}.")


def _certainty(summary: Summary) -> Answer:
    if winner := gist.winner(summary):
        return _by_experiment(summary, winner)
    if gist.has_plan(summary):
        assert summary.decision
        return _answer("The whole plan is not confirmed", summary.decision.conclusion)
    if tried := summary.experiments:
        failed = sum(bool(each.problems) for each in tried)
        wide = sum(each.verdict == "inconclusive" and not each.problems for each in tried)
        return _answer(
            f"{count(len(tried), 'experiment')}, and "
            + ("no verdict yet" if gist.is_undecided(summary) else "no change to recommend"),
            f"{failed} failed, which proves nothing." if failed else None,
            f"{wide} had too wide an interval to tell. More repeats narrow it." if wide else None,
        )
    if not (steps := summary.metrics.steps):
        return _answer("Nothing can be concluded")
    basis = f"This rests on one run of {count(steps, 'step')}."
    if summary.warnings:
        return _answer("In doubt: read the warnings", f"{basis} No experiment has tested it.")
    if gist.is_crowded(summary):
        return _answer("In doubt: the host was busy", basis)
    if gist.is_healthy(summary):
        return _answer("Measured, in one run", f"{basis} Other data or hardware may differ.")
    return _answer(
        "Measured, and not yet tested",
        f"{basis} No experiment has shown that removing a cause helps, or by how much.",
    )


def answers(summary: Summary) -> dict[str, Answer]:
    return {
        "What is slow": _slow(summary),
        "What it costs": _cost(summary),
        "What to do": _action(summary),
        "How sure that is": _certainty(summary),
    }
