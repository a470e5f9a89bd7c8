"""Reads what is left of a damaged run.json or experiments.json, and says what is lost."""

import contextlib
import dataclasses
import json
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from feedline.errors import Error
from feedline.study.criteria import ALLOWANCES
from feedline.study.decision import Decision
from feedline.study.experiments.records import CORRECTNESS, Experiment
from feedline.study.files import DAMAGE, refuse_other_format
from feedline.study.overrides import Overrides
from feedline.study.run_folder import Git, RunFolder, RunRecord
from feedline.study.typed_json import rebuild

# In the indentation that Feedline writes: a key of the whole, and an item of a list in it.
_KEY, _ITEM = re.compile(r'^  "(\w+)": ', re.MULTILINE), re.compile(r"^    (?=\{)", re.MULTILINE)
# What `feedline profile` does with no options.
_ASSUMED = RunRecord(
    command=[],
    settings={"accelerate": "off"},
    warmup=5,
    steps=None,
    seed=None,
    data_only=False,
    git=Git(None, None),
    feedline_version="unknown",
    host="an unknown host",
    usable_cores=1,
)
# These change the figures, and are the same on every node.
_OPTIONS = ("settings", "warmup", "steps", "data_only", "replay", "workload")
_NEWER_KEYS = ("exit_status", "replay", "workload")


def _values(text: str, start: re.Pattern[str]) -> Iterator[tuple[re.Match[str], Any]]:
    for match in start.finditer(text):
        with contextlib.suppress(*DAMAGE):
            value, end = json.JSONDecoder().raw_decode(text, match.end())
            # A number that ends the text may have lost digits.
            if text[end : end + 1] in (",", "\n"):
                yield match, value


def _members(path: Path) -> tuple[dict[str, Any], str | None]:
    """The keys that can be read, and what is wrong with the file as a whole."""
    try:
        if not path.is_file():
            return {}, "missing"
        content = path.read_bytes()
    except OSError as error:
        return {}, f"unreadable ({error.strerror})"
    try:
        members, fault = {**json.loads(content)}, None
    except DAMAGE:
        text, fault = content.decode(errors="replace"), "damaged"
        members = {match[1]: value for match, value in _values(text, _KEY)}
        members.setdefault("experiments", [value for _, value in _values(text, _ITEM)])
    if type(found := members.get("format")) is not int:
        return members, "damaged"
    refuse_other_format(path, found)
    return members, fault


def _field(name: str, kind: Any, value: Any) -> Any:
    value = rebuild(kind, value, name)
    if name == "workload":
        Overrides(value)
    if (name == "settings" and "accelerate" not in value) or (name, value) == ("usable_cores", 0):
        raise ValueError(name)
    return value


def record(folder: RunFolder, sibling: RunRecord | None) -> tuple[RunRecord, list[str], str | None]:
    """With the fields that are lost, and a sentence on them. `sibling` is another node's."""
    path = folder.raw / "run.json"
    members, fault = _members(path)
    if fault == "missing" and not folder.host.exists() and not any(folder.raw.glob("*.events")):
        raise Error(f"{folder.path} has no raw/run.json. Name a folder that a profile wrote.")
    found, lost = {}, []
    for name, kind in typing.get_type_hints(RunRecord).items():
        try:
            if name in members or fault or name not in _NEWER_KEYS:
                found[name] = _field(name, kind, members[name])
        except (*DAMAGE, Error):
            lost.append(name)
    shared = {name: getattr(sibling, name) for name in ("command", *_OPTIONS)} if sibling else {}
    result = dataclasses.replace(_ASSUMED, **shared | found)
    if not lost:
        return result, lost, fault and f"nothing that is known of, though {path} is {fault}"
    what = ", ".join(lost) if found else "command and options"
    problem = f"the run's {what}, since {path} is {fault or 'damaged'}"
    if set(lost) & set(_OPTIONS):
        usual = f"The defaults stand in, with a warm-up of {result.warmup} steps"
        problem += f". {'Those of another node stand in' if sibling else usual}"
    return result, lost, problem


def _experiment(content: Any) -> Experiment | None:
    try:
        each: Experiment = rebuild(Experiment, content, "experiment")
    except DAMAGE:
        return None
    changes = (
        each.peak_memory_bytes,
        each.shared_memory_bytes,
        each.step_p99_s,
        each.first_batch_s,
    )
    intervals = [part.ci95 for part in (each, *changes) if part and part.ci95 is not None]
    whole = (
        all(len(ends) == 2 and 0 < ends[0] <= ends[1] for ends in intervals)
        and all(rate > 0 for rate in (*each.baseline_samples_per_s, *each.candidate_samples_per_s))
        and (each.ratio is None or each.ratio > 0)
        and (each.ratio is None) == (each.ci95 is None)
        and each.verdict in ("faster", "slower", "same", "inconclusive")
        and each.correctness in CORRECTNESS
    )
    return each if whole else None


def _decision(content: Any, experiments: int) -> Decision | None:
    try:
        decision: Decision = rebuild(Decision, content, "decision")
    except DAMAGE:
        return None
    places = (decision.confirmation, *(choice.experiment for choice in decision.choices))
    whole = all(place is None or place < experiments for place in places)
    return decision if whole and set(decision.criteria.allow) <= set(ALLOWANCES) else None


def experiments(folder: RunFolder) -> tuple[list[Experiment], Decision | None, str | None]:
    """With a sentence on what is lost."""
    path = folder.raw / "experiments.json"
    members, fault = _members(path)
    if fault == "missing":
        if not any(each.exists() for each in (folder.journal, folder.plan, folder.criteria)):
            return [], None, None
        fault = "missing, or the study has not ended"
    if not isinstance(listed := members.get("experiments"), list):
        listed, fault = [], fault or "damaged"
    whole = [each for each in map(_experiment, listed) if each]
    # A decision knows its experiments by their places, so it needs them all.
    intact = not fault and len(whole) == len(listed)
    decision = _decision(members.get("decision"), len(whole)) if intact else None
    if intact and (decision or members.get("decision") is None):
        return whole, decision, None
    what = f"any experiment but the {len(whole)} here" if whole else "the experiments"
    what = "the decision" if intact else f"{what}, and any plan"
    return whole, None, f"{what}, since {path} is {fault or 'damaged'}"
