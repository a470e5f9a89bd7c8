"""A loader's state: where it is, and all that decides what comes there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from feedline.errors import Error
from feedline.loader.pipeline import Cursor
from feedline.loader.sources.source import Identity

FORMAT = 1
MOST_EPOCHS = 2**48

# The run, columns and count of a source's shuffle.
Lanes = tuple[int, int, int]


@dataclass(frozen=True)
class Course:
    """What a state shares with every loader that can continue from it."""

    sources: tuple[Identity, ...]
    shares: tuple[int, ...]
    shuffle: bool
    # "plain", "grouped" or "packed".
    batching: str
    budget: int
    # A digest of the samples' shapes or lengths. Empty for plain batches.
    measures: str


@dataclass(frozen=True)
class State:
    course: Course
    cursor: Cursor
    seed: int
    # For each source, if they are shuffled.
    lanes: tuple[Lanes, ...]
    global_batch_size: int


def to_dict(state: State) -> dict[str, Any]:
    """Flat, with the same keys for every loader: torch.distributed.checkpoint loads in place."""
    course = state.course
    return {
        "format": FORMAT,
        "epoch": state.cursor.epoch,
        "position": state.cursor.row,
        "seed": state.seed,
        "shuffle": course.shuffle,
        "lanes": [number for lanes in state.lanes for number in lanes],
        "global_batch_size": state.global_batch_size,
        "batching": course.batching,
        "budget": course.budget,
        "measures": course.measures,
        "shares": list(course.shares),
        "kinds": [source.kind for source in course.sources],
        "samples": [source.samples for source in course.sources],
        "parts": [source.parts for source in course.sources],
        "digests": [source.digest for source in course.sources],
    }


def _refusal(cause: str) -> Error:
    return Error(f"Cannot load the loader's state: {cause}.")


def _damaged(key: str) -> Error:
    return _refusal(f'its "{key}" is missing or damaged. Pass what state_dict() gave, unchanged')


def _is(value: Any, kind: type) -> bool:
    return type(value) is kind and (not isinstance(value, int) or 0 <= value < 2**64)


def from_dict(stored: Any) -> State:
    if not isinstance(stored, Mapping):
        raise _refusal(f"it is a {type(stored).__name__}. Pass what state_dict() gave")

    def one(key: str, kind: type) -> Any:
        if not _is(stored.get(key), kind):
            raise _damaged(key)
        return stored[key]

    def several(key: str, kind: type, count: int | None) -> tuple[Any, ...]:
        values = stored.get(key)
        if not isinstance(values, list | tuple) or count not in (None, len(values)):
            raise _damaged(key)
        if not all(_is(value, kind) for value in values):
            raise _damaged(key)
        return tuple(values)

    if one("format", int) != FORMAT:
        raise _refusal(f"it has format {stored['format']}, not {FORMAT}. Upgrade Feedline")
    shares, shuffle = several("shares", int, None), one("shuffle", bool)
    columns = {"kinds": str, "samples": int, "parts": int, "digests": str}
    sources = tuple(map(Identity, *(several(*column, len(shares)) for column in columns.items())))
    numbers = several("lanes", int, 3 * len(shares) * shuffle)
    lanes = tuple(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))
    if not all(run > 0 and 0 < count <= width <= 2**31 for run, width, count in lanes):
        raise _damaged("lanes")
    cursor = Cursor(one("epoch", int), one("position", int))
    if cursor.epoch > MOST_EPOCHS:
        raise _damaged("epoch")
    if cursor.row > sum(shares):
        raise _damaged("position")
    course = Course(
        sources, shares, shuffle, one("batching", str), one("budget", int), one("measures", str)
    )
    return State(course, cursor, one("seed", int), lanes, one("global_batch_size", int))


def _source_difference(saved: Identity, here: Identity) -> str:
    parts = {"folder": "class folders", "webdataset": "shards"}.get(here.kind, "files")
    if saved.kind != here.kind:
        return f"was a {saved.kind} source and is a {here.kind} source"
    found = []
    if saved.samples != here.samples:
        found.append(f"had {saved.samples} samples and has {here.samples}")
    if saved.parts != here.parts:
        found.append(f"had {saved.parts} {parts} and has {here.parts}")
    return ", and ".join(found) or "has as many samples, but their names, content or order differ"


def _differences(saved: Course, here: Course, names: list[str]) -> list[str]:
    if len(saved.sources) != len(here.sources):
        return [f"it had {len(saved.sources)} sources and has {len(here.sources)}"]
    found = [
        f"{name} {_source_difference(old, new)}"
        for name, old, new in zip(names, saved.sources, here.sources, strict=True)
        if old != new
    ]
    if not found and saved.shares != here.shares:
        found.append(
            f"the mixture's weights gave {list(saved.shares)} samples an epoch "
            f"and give {list(here.shares)}"
        )
    for key in ("shuffle", "batching", "budget"):
        if (old := getattr(saved, key)) != (new := getattr(here, key)):
            found.append(f"{key} was {old} and is {new}")
    if not found and saved.measures != here.measures:
        found.append("the samples' shapes or lengths differ, as after a change of transform")
    return found


def check_continues(saved: State, here: State, names: list[str]) -> None:
    """Raises unless the loader that is `here` can go on exactly from `saved`."""
    if found := _differences(saved.course, here.course, names):
        raise _refusal(
            f"it is from other data or settings: {'; '.join(found)}. "
            "Restore them, or start anew with set_epoch()"
        )
    moved = saved.global_batch_size != here.global_batch_size
    if moved and saved.course.batching == "grouped" and saved.cursor.row:
        raise _refusal(
            f"its groups are of {saved.global_batch_size} samples, and batch_size times world_size "
            f"is now {here.global_batch_size}. Keep that product until the epoch ends"
        )
