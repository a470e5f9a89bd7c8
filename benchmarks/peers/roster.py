"""Who takes part. To add a library, write its file and a line here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Peer:
    name: str
    # What `with_MODULE.py` defines: `photos`, `videos` or both.
    module: str
    media: tuple[str, ...]
    # Whose version is reported.
    package: str
    # Whether it gets an environment of its own, with that package.
    apart: bool = False
    # Each is tried, where it has several for a medium.
    photo_ways: tuple[str, ...] = ("",)
    video_ways: tuple[str, ...] = ("",)


PHOTOS, VIDEOS, BOTH = ("photos",), ("videos",), ("photos", "videos")

FEEDLINE = Peer("Feedline", "feedline", BOTH, "feedline")
PEERS = (
    Peer("Pillow", "pillow", PHOTOS, "pillow"),
    Peer("torchvision", "torchvision", PHOTOS, "torchvision"),
    Peer("OpenCV", "opencv", PHOTOS, "opencv-python-headless"),
    Peer("WebDataset", "webdataset", PHOTOS, "webdataset"),
    Peer("SPDL", "spdl", BOTH, "spdl", apart=True),
    Peer("DALI", "dali", BOTH, "nvidia-dali-cuda130", True, ("", "no antialiasing")),
    Peer("torchcodec", "torchcodec", BOTH, "torchcodec", video_ways=("", "FFmpeg's filters")),
    Peer("decord", "decord", VIDEOS, "decord"),
)
