"""The local files that a loader's dataset names."""

import contextlib
import itertools
import json
import os
from collections.abc import Callable, Iterator
from typing import Any

from feedline.hooks import describe_native
from feedline.hooks.peek import is_a, is_array, items_of, path_of
from feedline.settings import reach

_MOST_ROOTS = 16
_MOST_FIELDS = 16
_PROBED = 3


def _local(value: Any) -> str | None:
    path = path_of(value)
    return path.removeprefix("file://") if path and len(path) < 4096 else None


def _fields(item: Any) -> Iterator[Callable[[Any], Any]]:
    """The ways to get a path out of such an item."""
    yield lambda each: each
    if type(item) is dict:
        keys = list(itertools.islice(item, _MOST_FIELDS))
    else:
        keys = list(range(len(items_of(item, _MOST_FIELDS))))
    for key in keys:
        yield lambda each, key=key: each[key]  # type: ignore[misc]
    for name in itertools.islice(reach.attributes_of(item), _MOST_FIELDS):
        yield lambda each, name=name: vars(each)[name]  # type: ignore[misc]


def _paths(items: Any, field: Callable[[Any], Any], root: str) -> Iterator[str]:
    for item in items:
        with contextlib.suppress(LookupError, TypeError):
            if path := _local(field(item)):
                yield os.path.join(root, path)


def _listed(items: Any, roots: list[str]) -> Iterator[str]:
    some = items_of(items, _PROBED, spread=True)
    for field in _fields(some[0]) if some else ():
        for root in roots:
            if any(map(os.path.isfile, _paths(some, field, root))):
                yield from _paths(items, field, root)
                break


def _of_dataset(dataset: Any) -> Iterator[str]:
    held = list(reach.objects([dataset]))
    values = (value for each in held for value in reach.attributes_of(each).values())
    named = list(dict.fromkeys(filter(None, map(_local, values))))
    roots = [*itertools.islice(filter(os.path.isdir, named), _MOST_ROOTS), ""]
    yield from filter(os.path.isfile, named)
    for each in held:
        # An array of numbers holds pixels or labels.
        if type(each) is list or (is_array(each) and each.dtype.kind in "OSU"):
            yield from _listed(each, roots)


def _in_column(source: Any, column: str) -> Iterator[str]:
    reader, root = source.native().select([(column, False)]), os.fsdecode(source._root)
    for row in range(len(source)):
        # The loader reports a bad row itself.
        with contextlib.suppress(Exception):
            ((kind, content, _),) = reader.read(row)
            found = json.loads(content) if kind.name == "JSON" else os.fsdecode(content)
            yield from [os.path.join(root, x) for x in (found if type(found) is list else [found])]


def _of_source(source: Any, media_columns: set[str]) -> Iterator[str]:
    if source.identity.kind == "folder":
        yield from map(source.native().describe, range(len(source)))
    elif source.identity.kind == "manifest":
        for column in media_columns:
            yield from _in_column(source, column)
    else:
        yield from source.shard_names()


def _of_native_loader(loader: Any) -> Iterator[str]:
    settings = loader._settings
    fields = settings.fields.values()
    columns = {field.column for field in fields if is_a(field, "feedline", "Image", "Video")}
    for source in settings.mixture.sources:
        for path in _of_source(source, columns):
            if os.path.isdir(path):  # The frames of one video.
                yield from (entry.path for entry in os.scandir(path))
            else:
                yield path


def data_files(loader: Any) -> Iterator[str]:
    """Some may be repeated or missing. It walks no folder, which could hold others' files too."""
    if describe_native.is_loader(loader):
        return _of_native_loader(loader)
    return _of_dataset(loader.dataset)
