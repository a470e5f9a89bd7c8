"""Shrinks an image, so that it loads as the original would after a resize."""

import io
from dataclasses import dataclass
from typing import Any

from PIL import ExifTags, Image

_BICUBIC = Image.Resampling.BICUBIC
_EXTENSIONS = {"JPEG": "jpg", "PNG": "png", "WEBP": "webp"}
# A JPEG is decoded at a reduced scale only while so many pixels remain for each one wanted.
_LEAST_REDUCTION = 2


@dataclass(frozen=True)
class Shrunk:
    content: bytes
    extension: str


def shrunk_size(size: tuple[int, int], short_side: int) -> tuple[int, int]:
    """As torchvision's Resize has it."""
    width, height = size
    if width <= height:
        return short_side, short_side * height // width
    return short_side * width // height, short_side


def _resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    drafted = image.draft(None, (_LEAST_REDUCTION * size[0], _LEAST_REDUCTION * size[1]))
    box = drafted[1] if drafted else None
    if image.mode in ("P", "1"):
        # Such an image is often a mask, in which a blend of two labels is a third.
        return image.resize(size, Image.Resampling.NEAREST)
    if image.mode in ("LA", "RGBA"):
        # Pillow would blacken what is transparent, and a loader shows those colours.
        return Image.merge(image.mode, [band.resize(size, _BICUBIC) for band in image.split()])
    if image.mode.startswith("I;16"):
        return image.convert("I").resize(size, _BICUBIC).convert("I;16")
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return image.resize(size, _BICUBIC, box)


def _kept_facts(image: Image.Image, small: Image.Image, orientation: int | None) -> dict[str, Any]:
    facts: dict[str, Any] = {"icc_profile": None}
    if small.mode == image.mode:
        facts |= {
            key: image.info[key] for key in ("icc_profile", "transparency") if key in image.info
        }
    if orientation is not None:
        facts["exif"] = exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
    return facts


def _orientation(image: Image.Image) -> int | None:
    try:
        found = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Damaged EXIF data does not keep the pixels from loading.
        return None
    return int(found) if found and found in range(2, 9) else None


def shrink_image(content: bytes, extension: str, short_side: int, quality: int) -> Shrunk | None:
    """None for one that is small already, or that shrinking would rob of frames or of range."""
    with Image.open(io.BytesIO(content)) as image:
        has_frames = getattr(image, "is_animated", False) and image.format != "MPO"
        has_range = image.mode in ("I", "F") and image.format != "PNG"
        if min(image.size) <= short_side or has_frames or has_range:
            return None
        kind = {"MPO": "JPEG", "AVIF": "JPEG"}.get(image.format or "", image.format or "")
        if kind not in _EXTENSIONS or (kind == "JPEG" and "A" in image.mode):
            kind = "PNG"
        if image.format == "TIFF":
            image.load()  # Pillow turns it upright now, which may swap its sides.
        source = image.convert("I;16") if image.mode == "I" else image
        small = _resized(source, shrunk_size(image.size, short_side))
        facts = _kept_facts(image, small, _orientation(image))
    if kind != "PNG":
        facts["quality"] = quality
    if kind == "WEBP":
        facts |= {"exact": True, "lossless": b"VP8L" in content[:64]}
    small.info = {}
    small.save(stored := io.BytesIO(), kind, **{k: v for k, v in facts.items() if v is not None})
    # A file whose name belies its format keeps it, so that no sample leaves its column.
    is_converted = kind != image.format and image.format != "MPO"
    return Shrunk(stored.getvalue(), _EXTENSIONS[kind] if is_converted else extension)
