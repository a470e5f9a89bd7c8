"""What a user can choose about a pack."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

# The least and the most of each number.
_RANGES = {
    **dict.fromkeys(("shard_bytes", "shard_samples", "shards"), (1, 2**62)),
    "seed": (0, 2**64 - 1),
    "short_side": (2, 2**15),
    "quality": (1, 100),
    "keyframe_interval": (1, 2**16),
    "crf": (1, 51),
    "threads": (1, 1024),
}


@dataclass(frozen=True)
class PackOptions:
    # The most that a shard has on average. `shard_samples` or `shards` takes its place.
    shard_bytes: int = 256 << 20
    shard_samples: int | None = None
    shards: int | None = None
    seed: int = 0
    shuffle: bool = True
    # Larger images and videos are shrunk to this.
    short_side: int | None = None
    # Of a JPEG or WebP that is shrunk.
    quality: int = 90
    # Videos with more frames from one keyframe to the next are encoded again.
    keyframe_interval: int | None = None
    # x264's measure of loss, for a video that is encoded again.
    crf: int = 23
    keep_audio: bool = False
    # Columns. Those that are not named are found.
    media: Sequence[str] = ()
    caption: str | None = None
    label: str | None = None
    drop: Sequence[str] = ()
    # Arguments of feedline.manifest.
    table: Mapping[str, Any] = field(default_factory=dict)
    skip_broken: bool = False
    threads: int | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                raise ValueError(
                    f"{name} must be a whole number from {least} to {most}, not {value!r}"
                )
        if self.shards and self.shard_samples:
            raise ValueError("give shards or shard_samples, and not both")
        if isinstance(self.media, str) or isinstance(self.drop, str):
            raise ValueError("media and drop must be lists of names")

    def that_shape_the_shards(self) -> dict[str, Any]:
        """The others may change between a run and the one that goes on with it."""
        return {k: v for k, v in asdict(self).items() if k not in ("skip_broken", "threads")}

    def shard_count(self, samples: int, total_bytes: int) -> int:
        by_samples = self.shard_samples and -(-samples // self.shard_samples)
        return min(self.shards or by_samples or -(-total_bytes // self.shard_bytes), samples)
