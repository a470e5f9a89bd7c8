"""A dataset's composition and scale, from what it already holds in memory."""

import contextlib
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from feedline.hooks import composition, describe_native
from feedline.hooks.peek import (
    class_of,
    defines,
    is_a,
    is_array,
    items_of,
    number_of,
    path_of,
    peek,
    shown,
    size_of,
)

_MOST_DATASETS = 64
_DEEPEST = 8
_MOST_SAMPLED = 256
_MOST_NAMES = 16
_ROOTS = (
    *("root", "roots", "root_dir", "data_root", "data_dir", "data_path", "folder", "directory"),
    *("image_dir", "img_dir", "image_folder", "image_root", "video_dir", "video_folder"),
)
_LISTS = (
    *("samples", "_samples", "imgs", "files", "_files", "paths", "filenames", "file_list"),
    *("image_paths", "video_paths", "_image_files", "images", "_images", "videos", "items"),
    *("records", "annotations", "list_data_dict", "urls", "data"),
)
_SHARDS = ("shards", "shard_urls", "shard_paths", "tar_files")
_SUFFIX = r"\.[a-z0-9]{0,2}[a-z][a-z0-9]{0,5}"


def samples_in(dataset: Any) -> int | None:
    """The only call into the user's code. An iterable's length may be costly, or wrong."""
    if composition.is_iterable_style(dataset) or not defines(dataset, "__len__"):
        return None
    try:
        return len(dataset)
    except Exception:
        return None


def _holder(dataset: Any) -> Any:
    """timm keeps its files in a reader."""
    has_reader = is_a(dataset, "timm", "ImageDataset", "IterableImageDataset")
    return peek(dataset, "reader") if has_reader else dataset


def _classes(dataset: Any) -> int | None:
    named = size_of(peek(_holder(dataset), "classes", "class_to_idx", "class_names"))
    return named or number_of(peek(dataset, "num_classes"))


def _roots(dataset: Any) -> list[str] | None:
    root = peek(_holder(dataset), *_ROOTS)
    paths = map(path_of, items_of(root, _MOST_NAMES) or [root])
    return [shown(path) for path in paths if path] or None


def _shards(dataset: Any) -> dict[str, Any] | None:
    sources = filter(composition.has_shards, composition.stages_of(dataset))
    # A map-style dataset's URLs are its samples.
    names = (*_SHARDS, "urls") if composition.is_iterable_style(dataset) else _SHARDS
    urls = peek(next(sources, dataset), *names)
    example = next(map(path_of, items_of(urls, 1)), None)
    return {"count": size_of(urls), "example": shown(example)} if example else None


def _suffix_in(sample: Any) -> str | None:
    """Of a path, or of the first path among a record's fields."""
    if type(sample) is dict:
        fields = list(itertools.islice(sample.values(), 8))
    else:
        fields = items_of(sample, 4) or [sample]
    for path in filter(None, map(path_of, fields)):
        suffix = posixpath.splitext(path[:4096].partition("?")[0])[1].lower()
        if re.fullmatch(_SUFFIX, suffix):
            return suffix
    return None


def _files(dataset: Any) -> dict[str, Any] | None:
    for name in _LISTS:
        listed = peek(_holder(dataset), name)
        # An array of numbers holds pixels or labels, and no paths.
        if is_array(listed) and listed.dtype.kind not in "OSU":
            continue
        sampled = items_of(listed, _MOST_SAMPLED, spread=True)
        if sampled and _suffix_in(sampled[0]):
            counts = Counter(filter(None, map(_suffix_in, sampled))).most_common(_MOST_NAMES)
            return {"listed": size_of(listed), "sampled": len(sampled), "suffixes": dict(counts)}
    return None


def _hugging_face_info(dataset: Any) -> Any:
    is_theirs = is_a(dataset, "datasets", "Dataset", "IterableDataset")
    return peek(dataset, "_info") if is_theirs else None


def _features(dataset: Any) -> dict[str, str] | None:
    features = peek(_hugging_face_info(dataset), "features")
    if not issubclass(type(features), dict):
        return None
    kinds = {}
    for name, feature in itertools.islice(dict.items(features), 4 * _MOST_NAMES):
        dtype = path_of(peek(feature, "dtype")) if class_of(feature) == "Value" else None
        kinds[shown(path_of(name) or "")] = shown(dtype or class_of(feature))
    return kinds


_FIELDS: dict[str, Callable[[Any], Any]] = {
    "class": class_of,
    "kind": lambda dataset: "iterable" if composition.is_iterable_style(dataset) else "map",
    "samples": samples_in,
    "classes": _classes,
    "roots": _roots,
    "shards": _shards,
    "files": _files,
    "features": _features,
    "size_bytes": lambda dataset: number_of(peek(_hugging_face_info(dataset), "dataset_size")),
    "stages": lambda dataset: list(map(composition.stage_name, composition.stages_of(dataset))),
    "transforms": composition.transforms_of,
}


def _one(dataset: Any) -> dict[str, Any]:
    described = dict.fromkeys(_FIELDS)
    for key, read in _FIELDS.items():
        with contextlib.suppress(Exception):
            value = read(dataset)
            described[key] = None if value == [] else value
    return described | {"part_count": None, "parts": []}


def describe_dataset(dataset: Any) -> dict[str, Any]:
    """Never raises. Fewer `parts` than `part_count` means that some are left out."""
    if describe_native.is_source(dataset):
        with contextlib.suppress(Exception):
            blank: dict[str, Any] = dict.fromkeys(_FIELDS) | {"part_count": None, "parts": []}
            return describe_native.describe_source(dataset, blank)
    top = _one(dataset)
    # Breadth first, so that the limit costs the deepest parts and not a mixture's later ones.
    found: list[tuple[Any, dict[str, Any], tuple[int, ...]]] = [(dataset, top, ())]
    for whole, described, above in found:
        above = (*above, id(whole))
        with contextlib.suppress(Exception):
            parts, described["part_count"] = composition.parts_of(whole)
            for part in parts if len(above) < _DEEPEST else ():
                if len(found) < _MOST_DATASETS and id(part.dataset) not in above:
                    name = part.name and shown(part.name)
                    inner = _one(part.dataset) | {"name": name, "weight": part.weight}
                    described["parts"].append(inner)
                    found.append((part.dataset, inner, above))
    return top
