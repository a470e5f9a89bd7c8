"""raw/comparison.json, from which `feedline report` writes a comparison's report again."""

from dataclasses import asdict
from pathlib import Path

from feedline.study.capacity.records import Capacity
from feedline.study.comparison.records import OUTCOMES, TOPICS, Comparison
from feedline.study.files import DAMAGE, read_versioned, write_versioned
from feedline.study.run_folder import RunFolder
from feedline.study.typed_json import rebuild


def _path(folder: RunFolder) -> Path:
    return folder.raw / "comparison.json"


def write(folder: RunFolder, comparison: Comparison, capacity: Capacity) -> None:
    content = {"comparison": asdict(comparison), "capacity": asdict(capacity)}
    write_versioned(_path(folder), content)


def _is_whole(comparison: Comparison, capacity: Capacity) -> bool:
    factors, rows = comparison.factors, comparison.orders.balance if comparison.orders else ()
    return (
        bool(comparison.trial_set.data)
        and all(each.topic in TOPICS and each.choice.outcome in OUTCOMES for each in factors)
        and all(f.choice.best for f in factors if f.choice.outcome in ("take", "one_of"))
        and all(len(ends) == 2 for r in rows for ends in (r.samples, r.size_bytes or r.samples))
        and all(each.measured and each.predicted for each in capacity.checks)
    )


def read(folder: RunFolder) -> tuple[Comparison | None, Capacity | None, str | None]:
    """With a sentence on what is lost. A folder of another command has neither."""
    if not (path := _path(folder)).exists():
        return None, None, None
    try:
        content = read_versioned(path)
        comparison = rebuild(Comparison, content["comparison"], "comparison")
        capacity = rebuild(Capacity, content["capacity"], "capacity")
        if not _is_whole(comparison, capacity):
            raise ValueError("it holds a value that no comparison gives")
    except DAMAGE as error:
        return (
            None,
            None,
            f"the comparisons and the capacity plan, since {path} is damaged ({error})",
        )
    return comparison, capacity, None
