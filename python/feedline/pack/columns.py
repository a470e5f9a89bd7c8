"""Decides which member of a shard each column becomes."""

from collections.abc import Sequence
from dataclasses import dataclass

from feedline import _core
from feedline.errors import Error
from feedline.loader.sources.source import Source
from feedline.pack.options import PackOptions
from feedline.scan.captions import existing_column
from feedline.scan.samples import Samples, stems_of

_CAPTIONS, _LABELS = ("txt", "caption", "text"), ("cls", "label", "class")
# The members that a pack adds, which --drop takes too.
_OWN_MEMBERS = ("source_key",)


@dataclass(frozen=True)
class Columns:
    # Those that are read beside the media.
    values: list[str]
    naming: _core.MemberNaming


def _usual(names: Sequence[str], columns: Sequence[str]) -> str | None:
    return next((each for name in names for each in columns if each.lower() == name), None)


def _of_table(
    source: Source, media: Sequence[str], options: PackOptions, own: list[str]
) -> Columns:
    dropped = [existing_column(source, each, "--drop") for each in options.drop if each not in own]
    if both := set(dropped) & set(media):
        raise Error(f"{min(both)!r} holds media. To leave it out, name the others with --media.")
    shapes = {each: source.shape_of(each) for each in source.columns}
    values = [
        each
        for each in source.columns
        if each not in (*dropped, "__key__")
        and not (each in media and shapes[each] in ("FILE", "FILES"))
    ]
    if unfit := [each for each in values if shapes[each] in ("FILES", "OPAQUE")]:
        raise Error(
            f"The column {unfit[0]!r} holds bytes inside a list or a struct, which JSON cannot. "
            "Name it with --media if those are images or videos, or leave it out with --drop."
        )
    others = [each for each in values if each not in media and shapes[each] != "FILE"]
    caption, label = (
        _usual(usual, others) if named is None else existing_column(source, named, flag)
        for named, flag, usual in (
            (options.caption, "--caption", _CAPTIONS),
            (options.label, "--label", _LABELS),
        )
    )
    if lost := {caption, label} - {None, *values}:
        raise Error(f"{lost.pop()!r} is left out or holds media, so it is no caption or label.")
    return Columns(values, _core.MemberNaming(False, True, caption, label, stems_of(values), own))


def columns_of(samples: Samples, options: PackOptions) -> Columns:
    source, own = samples.source, [each for each in options.drop if each in _OWN_MEMBERS]
    if source and samples.kind in ("manifest", "parquet"):
        return _of_table(source, samples.media, options, own)
    if options.caption or options.label:
        raise Error(
            "--caption and --label name a table's columns, and this is none. Leave them out."
        )
    others = [each for each in options.drop if each not in own]
    if source and samples.kind == "webdataset":
        dropped = [existing_column(source, each, "--drop") for each in others]
        return Columns([], _core.MemberNaming(True, False, None, None, {}, dropped + own))
    if others:
        raise Error("--drop names a column, and loose files have none. Leave it out.")
    label = "label" if source else None
    return Columns([label] if label else [], _core.MemberNaming(False, False, None, label, {}, own))
