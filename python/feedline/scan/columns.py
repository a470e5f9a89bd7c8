"""Finds the columns of a table that hold media."""

import contextlib
import json
import os
import warnings
from typing import Any

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.folder import MEDIA_EXTENSIONS
from feedline.loader.sources.source import Source
from feedline.scan.media import extension_of

# The rows of a manifest that are searched for paths. Parquet's are dear, except in a row.
_SPREAD_ROWS, _FIRST_ROWS = 1000, 16
_TRIED_ROWS = 16
_MOST_NAMED = 20


def no_media(source: Source, cause: str) -> Error:
    names = ", ".join(map(repr, source.columns[:_MOST_NAMED]))
    remedy = f"Name the column with --media: there are {names}"
    if len(source.columns) == 2 and " " in source.columns[0]:
        remedy += ". For lines such as `clip.mp4 3`, pass --delimiter space --columns file,label"
    return Error(f"Cannot read {source.name}: {cause}. {remedy}.")


def _holds_media(kind: _core.CellType, content: Any) -> bool:
    if isinstance(content, list) or kind == _core.CellType.BYTES:
        return True
    text = os.fsdecode(content).strip()
    if kind == _core.CellType.JSON:
        with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
            text = str(json.loads(text)[0])
    name = text.partition("?")[0] if "://" in text else text
    return extension_of(name) in MEDIA_EXTENSIONS


def holds_files(source: Source | None, column: str) -> bool:
    """Whether the column holds the bytes of files, and not their paths."""
    return source is not None and source.shape_of(column) in ("FILE", "FILES")


def _probed_rows(source: Source) -> range:
    if source.identity.kind == "parquet":
        return range(min(len(source), _FIRST_ROWS))
    # An odd step meets both of two kinds of rows that take turns.
    return range(0, len(source), len(source) // _SPREAD_ROWS | 1)


def probed_cells(source: Source, column: str) -> dict[int, tuple[_core.CellType, Any]]:
    """For each of some rows that has a value, that value."""
    found = {}
    with contextlib.suppress(_core.BadData, TypeError):  # Its name is shared, or is not UTF-8.
        texts = source.native().select([(column, False)])
        for row in _probed_rows(source):
            with contextlib.suppress(_core.BadData, _core.StorageError):
                ((kind, content, _),) = texts.read(row)
                if content and content != b"[]":
                    found[row] = kind, content
    return found


def _evidence(source: Source, column: str) -> dict[int, bool]:
    """For each row with a value, whether that is media."""
    if holds_files(source, column):
        return dict.fromkeys(_probed_rows(source), True)
    return {row: _holds_media(*cell) for row, cell in probed_cells(source, column).items()}


def _leads_to_a_file(source: Source, column: str, rows: list[int]) -> bool:
    if holds_files(source, column):
        return True
    reader = _core.SampleReader(
        source.native(), False, [column], [""], [column], False, None, [], 1
    )
    for row in rows[:: max(len(rows) // _TRIED_ROWS, 1)]:
        for file in reader.read(row).media:
            with contextlib.suppress(_core.BadData, _core.StorageError):
                file.size_bytes()
                return True
    return False


def _leave_out(column: str, reason: str) -> None:
    message = f"The column {column!r} is left out, since {reason}. --media names the columns."
    warnings.warn(message, stacklevel=1)


def media_columns(source: Source) -> list[str]:
    """Warns of each that it leaves out and that may hold some."""
    rows = _probed_rows(source)
    found: dict[str, list[int]] = {}
    for column in source.columns:
        if column == "__key__":
            continue
        evidence = _evidence(source, column)
        hits = [row for row, is_media in evidence.items() if is_media]
        if hits and 2 * len(hits) >= len(evidence):
            found[column] = hits
        elif hits:
            _leave_out(column, "few of its values name an image or a video")
        elif not evidence and len(rows) < len(source):
            _leave_out(column, f"it has no value in the {len(rows):,} rows that were searched")
    if not found:
        raise no_media(source, "No column holds paths that end as an image's or a video's do")
    # A table may also record where each file came from.
    present = [column for column, hits in found.items() if _leads_to_a_file(source, column, hits)]
    for column in found:
        if present and column not in present:
            _leave_out(column, "none of its paths that were tried leads to a file")
    return present or list(found)
