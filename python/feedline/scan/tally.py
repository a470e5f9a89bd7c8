"""Adds up the files that a scan has examined."""

from collections import Counter
from dataclasses import dataclass

from feedline import _core
from feedline.scan.media import RECIPES, ImageFile, VideoFile
from feedline.study import seeking
from feedline.study.census import OTHER, Census, Composition, commonest, count_kind
from feedline.study.distribution import Distribution
from feedline.study.video import Decoding

# decord and torchcodec seek alike.
_LIBRARIES = {"decord, torchcodec": "torchcodec", "opencv": "opencv"}


@dataclass(frozen=True)
class Images:
    count: int
    formats: dict[str, int]
    modes: dict[str, int]
    resolutions: dict[str, int]
    # Of the images that are stored turned or mirrored: "2" to "8".
    exif_orientations: dict[str, int]
    width: Distribution | None
    height: Distribution | None
    size_bytes: Distribution | None
    total_bytes: int


@dataclass(frozen=True)
class Recipe:
    frames: str
    decoding: list[Decoding]


@dataclass(frozen=True)
class Videos:
    count: int
    stored: Composition
    pixel_formats: dict[str, int]
    # How the frames came to be numbered: from the "index", by "packets", or "decoded".
    numbering: dict[str, int]
    size_bytes: Distribution | None
    total_bytes: int
    open_s: Distribution | None
    recipes: list[Recipe]


class ImageTally:
    def __init__(self) -> None:
        self._formats: Counter[str] = Counter()
        self._modes: Counter[str] = Counter()
        self._resolutions: Counter[str] = Counter()
        self._orientations: Counter[str] = Counter()
        self._width, self._height, self._bytes = (_core.Histogram() for _ in range(3))

    def __len__(self) -> int:
        return self._bytes.count

    def add(self, image: ImageFile) -> None:
        width, height = image.size
        count_kind(self._formats, image.format)
        count_kind(self._modes, image.mode)
        count_kind(self._resolutions, f"{width}x{height}")
        if image.orientation != 1:
            self._orientations[str(image.orientation)] += 1
        self._width.add(width, 1)
        self._height.add(height, 1)
        self._bytes.add(image.size_bytes, 1)

    def add_counted(self, counts: _core.ImageCounts) -> None:
        self._formats.update(counts.formats)
        self._modes.update(counts.modes)
        for (width, height), times in counts.resolutions.items():
            self._resolutions[f"{width}x{height}" if width else OTHER] += times
        self._orientations.update({str(k): n for k, n in counts.orientations.items() if k != 1})
        self._width.merge(counts.width)
        self._height.merge(counts.height)
        self._bytes.merge(counts.size_bytes)

    def result(self) -> Images | None:
        if not self:
            return None
        return Images(
            count=len(self),
            formats=commonest(self._formats),
            modes=commonest(self._modes),
            resolutions=commonest(self._resolutions),
            exif_orientations=commonest(self._orientations),
            width=Distribution.of(self._width),
            height=Distribution.of(self._height),
            size_bytes=Distribution.of(self._bytes),
            total_bytes=round(self._bytes.sum),
        )


class VideoTally:
    def __init__(self) -> None:
        self._census = Census()
        self._pixel_formats: Counter[str] = Counter()
        self._numbering: Counter[str] = Counter()
        self._bytes, self._open_s = _core.Histogram(), _core.Histogram()
        # By recipe, and by recipe and reader.
        self._used: Counter[str] = Counter()
        self._decoded: Counter[tuple[str, str]] = Counter()

    def __len__(self) -> int:
        return self._bytes.count

    def add(self, video: VideoFile) -> None:
        found = video.examination
        traits, description, keyframes = found.traits, found.traits.description, found.keyframes
        resolution = "{}x{}".format(*description.size)
        self._census.add_format(description.container, description.codec, resolution)
        self._census.add_timing(traits.frames, traits.duration_s, traits.keyframe_interval)
        count_kind(self._pixel_formats, description.pixel_format)
        count_kind(self._numbering, description.numbering.name.lower())
        self._bytes.add(video.size_bytes, 1)
        self._open_s.add(found.open_s, 1)
        for recipe, trial in zip(RECIPES, found.trials, strict=True):
            self._used[recipe] += len(frames := trial.frames)
            self._decoded[recipe, "feedline"] += trial.decoded_frames
            for reader, library in _LIBRARIES.items():
                passed = seeking.frames_passed(library, -1, frames, keyframes)
                self._decoded[recipe, reader] += passed + len(frames)

    def _recipe(self, recipe: str) -> Recipe:
        decoding = [
            Decoding.of(reader, reader in _LIBRARIES, self._decoded[recipe, reader], used)
            for reader in ("feedline", *_LIBRARIES)
            if (used := self._used[recipe])
        ]
        return Recipe(recipe, decoding)

    def result(self) -> Videos | None:
        if (stored := self._census.composition()) is None:
            return None
        return Videos(
            count=len(self),
            stored=stored,
            pixel_formats=commonest(self._pixel_formats),
            numbering=commonest(self._numbering),
            size_bytes=Distribution.of(self._bytes),
            total_bytes=round(self._bytes.sum),
            open_s=Distribution.of(self._open_s),
            recipes=[self._recipe(recipe) for recipe in RECIPES],
        )
