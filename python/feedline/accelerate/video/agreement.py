"""The kinds of video on which each library was found to give the engine's frames."""

from collections.abc import Callable
from dataclasses import dataclass, field

from feedline import _core
from feedline.accelerate.video.stored import HandOver

Size = tuple[int, int]

_CONTAINERS = ("mov", "matroska")
_CODECS = ("h264", "hevc", "vp8", "vp9", "mpeg4")
# The format may be unknown until a frame has been decoded.
_USUAL_FORMATS = ("", "yuv420p", "yuvj420p")
_PIXEL_FORMATS = (
    *(*_USUAL_FORMATS, "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"),
    *("yuv420p10le", "yuv422p10le", "yuv444p10le", "yuv420p12le"),
)
# FFmpeg's numbers for one matrix, which it also takes where a file names none.
_BT601 = (5, 6, 2)
# Pillow's numbers.
_ROTATIONS = (2, 3, 4)


@dataclass(frozen=True)
class Kind:
    """What decides how a library numbers and converts a video's frames."""

    container: str
    codec: str
    pixel_format: str
    colours: tuple[int, bool]
    turn: int | None
    scaled: bool
    odd: bool
    # swscale's and torchcodec's choice of code depends on it.
    width_multiple: int

    @staticmethod
    def of(video: _core.VideoDescription, size: Size) -> "Kind":
        width, height = video.size
        return Kind(
            video.container,
            video.codec,
            video.pixel_format,
            (_BT601[0] if video.matrix in _BT601 else video.matrix, video.full_range),
            video.turn,
            scaled=size != video.size,
            odd=width % 2 == 1 or height % 2 == 1,
            width_multiple=min(size[0] & -size[0], 32),
        )

    @property
    def plain(self) -> bool:
        """Whether swscale converts it without a filter, and so alike in any orientation."""
        return self.pixel_format in _USUAL_FORMATS and not (self.scaled or self.odd)


@dataclass(frozen=True, eq=False)
class Rules:
    library: str
    codecs: tuple[str, ...] = field(repr=False)
    # Whether swscale's filter is bilinear, where the ffmpeg program's is bicubic.
    bilinear: bool = field(repr=False)
    # What else sets a file apart for this library, if anything.
    quirk: Callable[[_core.VideoDescription, Size], str] = field(repr=False)
    mode: str = ""

    def admit(self, video: _core.VideoDescription, size: Size) -> Kind:
        kind = Kind.of(video, size)
        if difference := self._difference(video, kind) or self.quirk(video, size):
            raise HandOver(f"{self.library} may differ from the engine on a file that {difference}")
        return kind

    def _difference(self, video: _core.VideoDescription, kind: Kind) -> str:
        if kind.container not in _CONTAINERS:
            return f"is in the container {kind.container}"
        if kind.codec not in self.codecs:
            return f"has the codec {kind.codec}"
        if kind.pixel_format not in _PIXEL_FORMATS:
            return f"has the pixel format {kind.pixel_format}"
        if kind.turn is not None and kind.turn not in _ROTATIONS:
            return "is mirrored"
        if kind.turn is not None and not kind.plain:
            return "is rotated, and scaled, of an odd size or not 8-bit 4:2:0"
        if video.claims.video_streams != 1:
            return "has several video streams"
        if video.claims.frame_rate.numerator <= 0:
            return "states no frame rate"
        if video.hides_frames:
            return "stores frames that it does not display"
        if not video.orderly or video.numbering == _core.Numbering.DECODED:
            return "misstates its keyframes, its times or its count of frames"
        return ""

    def imitation(self, kind: Kind, size: Size) -> _core.Imitation | None:
        filtered = self.bilinear and not kind.plain
        return _core.Imitation(_core.Size(*size), _core.Scaling.BILINEAR) if filtered else None


def _of_seeking(video: _core.VideoDescription, _size: Size) -> str:
    return "has open groups of pictures" if video.open_groups else ""


def _of_decord(video: _core.VideoDescription, size: Size) -> str:
    rate = video.claims.frame_rate
    if not video.claims.frames and video.claims.duration_s * rate.numerator < 2 * rate.denominator:
        return "states no length in its header"
    if video.claims.rotate_tag:
        return "has a `rotate` tag"
    # decord takes a padded row for more channels, if they come out whole.
    if size[0] % 32 and 3 * (size[0] + -size[0] % 32) % size[0] == 0:
        return f"is read {size[0]} pixels wide"
    return _of_seeking(video, size)


DECORD = Rules("decord", _CODECS, bilinear=True, quirk=_of_decord)
TORCHCODEC = Rules("torchcodec", (*_CODECS, "av1"), bilinear=False, quirk=lambda *_: "")
TORCHCODEC_APPROXIMATE = Rules(
    "torchcodec", TORCHCODEC.codecs, bilinear=False, quirk=_of_seeking, mode="approximate"
)
