"""The sizes of the inputs, as they are stored and as they are batched."""

import contextlib
import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from feedline import _core
from feedline.study.distribution import Distribution
from feedline.study.overrides import GIVEN, QUANTITIES, Overrides

_MOST_FIELDS, _MOST_SHAPES = 16, 4
_CHANNELS = (1, 3, 4)
# A side of an image is larger than any number of channels.
_LEAST_SIDE = 5
# Hugging Face's processors give each input's sides in these, which have the shape of tokens.
_SIZE_FIELDS = ("grid_thw", "image_sizes", "spatial_shapes")

# For each quantity: the fact that holds it, and how the hooks came by it.
_STORED = {
    "sequence_length": ("sequence length", "each sample's tokens, or mask, before collate_fn"),
    "image_width": ("image width", "the decoder's header or result"),
    "image_height": ("image height", "the decoder's header or result"),
    "images_per_sample": ("images in a sample", "the images opened while a sample is made"),
    "video_frames": ("video frames", "the length that the video's reader gives"),
    "video_width": ("video width", "the size that the video's reader gives"),
    "video_height": ("video height", "the size that the video's reader gives"),
}


@dataclass(frozen=True)
class Shape:
    shape: list[int]
    count: int


@dataclass(frozen=True)
class Field:
    name: str
    dtype: str
    # "image", "video", "sequence" or "other".
    kind: str
    distinct_shapes: int
    # The commonest.
    shapes: list[Shape]


@dataclass(frozen=True)
class Inputs:
    stored: dict[str, Distribution | None]
    batched: dict[str, Distribution | None]
    # The frames that the reader handed out for one sample.
    decoded_frames_per_sample: Distribution | None
    fields: list[Field]


def _sides(shape: tuple[int, ...]) -> dict[str, int] | None:
    """Takes three dimensions, with the channels first or last."""
    for channels, height, width in (shape, (shape[2], *shape[:2])):
        if channels in _CHANNELS and min(height, width) >= _LEAST_SIDE:
            return {"width": width, "height": height}
    return None


def _read_clip(shape: tuple[int, ...]) -> dict[str, int] | None:
    """Takes four dimensions: frames and then an image, or else channels before the frames."""
    if sides := _sides(shape[1:]):
        return {"frames": shape[0], **sides}
    sides = _sides((shape[0], *shape[2:]))
    return {"frames": shape[1], **sides} if sides else None


def _interpret(
    name: str, dtype: str, shape: tuple[int, ...], batch_size: int, has_video: bool
) -> tuple[str, dict[str, float]]:
    """What a field's shape says, where it is one of the usual layouts."""
    if name.endswith(_SIZE_FIELDS):
        return "other", {}
    is_batched = not name.endswith("[]") or shape[:1] == (batch_size,)
    one = shape[1:] if is_batched else shape
    if len(one) == 1 and one[0] > 1 and "int" in dtype and dtype != "uint8":
        return "sequence", {"sequence_length": one[0]}
    if len(one) == 3 and (sides := _sides(one)):
        count = shape[0] / batch_size if is_batched else 1
    elif len(one) >= 4 and (clip := _read_clip(one[-4:])):
        if has_video:
            return "video", {f"video_{key}": value for key, value in clip.items()}
        count, sides = clip.pop("frames"), clip
    else:
        return "other", {}
    return "image", {"images_per_sample": count, **{f"image_{k}": v for k, v in sides.items()}}


def _shapes_by_field(work: _core.Work) -> dict[tuple[str, str], Counter[tuple[int, ...]]]:
    fields: dict[tuple[str, str], Counter[tuple[int, ...]]] = defaultdict(Counter)
    for text, count in work.notes("batch field").items():
        with contextlib.suppress(ValueError, TypeError):  # A damaged note.
            name, dtype, sizes = json.loads(text)
            shape = tuple(map(int, sizes))
            fields[str(name), str(dtype)][shape] += count
    return fields


def describe(
    work: _core.Work, batch_size: int, overrides: Overrides
) -> tuple[Inputs, dict[str, str]]:
    """Also gives how each value was found."""
    facts = {name: values for name, values in work.facts.items() if values.sum > 0}
    has_video = any(name.startswith("video_") for name in work.stages)
    histograms = {quantity: _core.Histogram() for quantity in QUANTITIES}
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    fields = []
    for (name, dtype), shapes in _shapes_by_field(work).items():
        kind = "other"
        for shape, count in reversed(shapes.most_common()):
            kind, values = _interpret(name, dtype, shape, batch_size, has_video)
            for quantity, value in values.items():
                histograms[quantity].add(value, count)
                sources[quantity][name or "the batch"] = None
        common = [Shape(list(shape), count) for shape, count in shapes.most_common(_MOST_SHAPES)]
        fields.append(Field(name, dtype, kind, len(shapes), common))

    forms = {
        "stored": {key: Distribution.of(facts.get(fact)) for key, (fact, _) in _STORED.items()},
        "batched": {key: Distribution.of(values) for key, values in histograms.items()},
    }
    found = {}
    for form, quantities in forms.items():
        for key, spread in quantities.items():
            if (given := overrides.count(f"{form}.{key}")) is not None:
                quantities[key] = Distribution(given, given, given, given)
                found[f"inputs.{form}.{key}"] = GIVEN
            elif spread is not None:
                shaped = f"the shape of field {', '.join(list(sources[key])[:3])}"
                found[f"inputs.{form}.{key}"] = _STORED[key][1] if form == "stored" else shaped
    decoded = Distribution.of(facts.get("frames in a sample"))
    return Inputs(forms["stored"], forms["batched"], decoded, fields[:_MOST_FIELDS]), found
