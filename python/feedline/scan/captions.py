"""Finds the columns that hold captions, and states their lengths."""

import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.source import Source
from feedline.redact import redact_text
from feedline.scan.columns import holds_files, probed_cells
from feedline.scan.samples import Samples, stored_name
from feedline.study.distribution import Distribution

_TEXT_MEMBERS = (".txt", ".text", ".transcript")
_USUAL_NAMES = re.compile(r"(.*[_ -])?(caption|text|txt|title|description|prompt)s?", re.IGNORECASE)


@dataclass(frozen=True)
class Captions:
    column: str
    # A list counts for each of its texts, and a sample with none as one that is empty.
    count: int
    empty: int
    # Of those that are not empty.
    characters: Distribution | None
    words: Distribution | None

    @staticmethod
    def of(column: str, counts: _core.CaptionCounts) -> "Captions":
        lengths = Distribution.of(counts.characters), Distribution.of(counts.words)
        return Captions(
            redact_text(column), counts.empty + counts.words.count, counts.empty, *lengths
        )


def _text_in(kind: _core.CellType, content: bytes) -> str | None:
    if kind in (_core.CellType.STRING, _core.CellType.UNTYPED):
        return content.decode(errors="replace")
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(content) if kind == _core.CellType.JSON else None:
            case [str(first), *_]:
                return first
    return None


def _holds_captions(source: Source, column: str) -> bool:
    texts = [_text_in(*cell) for cell in probed_cells(source, column).values()]
    if _USUAL_NAMES.fullmatch(column):
        return None not in texts or any(texts)
    return 2 * sum(len((text or "").split()) > 2 for text in texts) > len(texts)


def caption_columns(samples: Samples, named: Sequence[str]) -> list[str]:
    """Those that are named, or else those that seem to hold captions."""
    source = samples.source
    if source is None or samples.kind == "folder":
        if named:
            raise Error("--caption names a column, and loose files have none. Leave it out.")
        return []
    if named:
        return list(dict.fromkeys(existing_column(source, each, "--caption") for each in named))
    others = [each for each in source.columns if each not in samples.media and each != "__key__"]
    if samples.kind == "webdataset":
        return [each for each in others if each.isascii() and f".{each}".endswith(_TEXT_MEMBERS)]
    return [
        each for each in others if not holds_files(source, each) and _holds_captions(source, each)
    ]


def existing_column(source: Source, column: str, flag: str) -> str:
    if (name := stored_name(source, column)) not in source.columns:
        names = ", ".join(map(repr, source.columns[:20]))
        raise Error(f"{source.name} has no column {column!r}. Give {flag} one of {names}.")
    return name
