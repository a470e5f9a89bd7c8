"""fl.Loader on packed videos beside torchcodec on the originals, and what packing costs.

Every side makes the same clips: 16 frames at stride 4 from a random start, cropped at random to
224 x 224, flipped and normalised.
"""

import argparse
import itertools
import math
import os
import statistics
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset
from torchcodec.decoders import VideoDecoder
from torchvision.transforms import v2

import feedline as fl
from feedline.pack import PackOptions, pack
from loader import CORES, WORKERS, rounds
from plain_video import TRANSFORM, window
from spread import ratio
from turns import batches_per_s
from video_peers import PEERS

SHORT_SIDE = 256
EPOCH = 100_000
TORCHCODEC = [name for name in PEERS if name.startswith("torchcodec")]
# The keyframe interval and the CRF. The first are the defaults.
SETTINGS = [(16, 23), (8, 23), (32, 23), (16, 18), (16, 28)]


class Clips(Dataset[torch.Tensor]):
    """Each video's length and size are looked up once, and cost the clips nothing."""

    def __init__(self, folder: Path, way: str) -> None:
        self._read = PEERS[way]
        self._videos = [(path, VideoDecoder(path).metadata) for path in sorted(folder.iterdir())]

    def __len__(self) -> int:
        return EPOCH

    def __getitem__(self, index: int) -> Any:
        path, facts = self._videos[index % len(self._videos)]
        assert facts.num_frames and facts.width and facts.height
        return self._read(path, window(facts.num_frames), (facts.width, facts.height))


def load_for_ever(way: str, folder: Path, workers: int) -> None:
    """Writes a byte for each clip."""
    warnings.filterwarnings("ignore", "This DataLoader will create")
    torch.set_num_threads(1)
    batches: Iterable[torch.Tensor]
    if way == "feedline":
        source = fl.mix([fl.webdataset(folder)], samples=EPOCH)
        field = fl.Video("mp4", fl.Window(16, 4), TRANSFORM)
        loader = fl.Loader(source, {"clip": field}, 1, threads=workers)
        batches = (batch["clip"] for _ in itertools.count() for batch in loader)
    else:
        batches = DataLoader(Clips(folder, way), 1, num_workers=workers)
    for batch in batches:
        assert batch.shape == (1, 16, 3, 224, 224)
        os.write(1, b"\0")


def job(way: str, folder: Path, workers: int) -> list[str]:
    return [sys.executable, __file__, str(folder), "--job", way, str(workers)]


def packed(videos: Path, out: Path, interval: int, crf: int) -> tuple[Path, Path]:
    """The shards, and their videos as files with the originals' names."""
    options = PackOptions(short_side=SHORT_SIDE, keyframe_interval=interval, crf=crf)
    (loose := out / "loose").mkdir(parents=True)
    for shard in pack(videos, out / "shards", options).shards:
        with tarfile.open(shard) as tar:
            content = {each.name: file.read() for each in tar if (file := tar.extractfile(each))}
        for name in [name for name in content if name.endswith(".mp4")]:
            original = os.fsdecode(content[name.replace(".mp4", ".source_key")])
            (loose / original).write_bytes(content[name])
    return out / "shards", loose


def throughput(videos: Path, scratch: Path, options: argparse.Namespace) -> None:
    shards, loose = packed(videos, scratch, *SETTINGS[0])
    tried = {str(each): each for each in itertools.product(TORCHCODEC, WORKERS)}
    commands = {name: job(way, videos, workers) for name, (way, workers) in tried.items()}
    sweep = batches_per_s(commands, options.seconds)
    way, workers = tried[max(sweep, key=sweep.__getitem__)]
    baseline = "torchcodec on the originals"
    jobs = {
        baseline: job(way, videos, workers),
        "torchcodec on the packed videos": job(way, loose, workers),
        "fl.Loader on the shards": job("feedline", shards, len(CORES)),
    }
    rates = rounds(jobs, options.rounds, options.seconds)
    print(f"{len(CORES)} cores. The best of DataLoader's settings: {way}, {workers} workers")
    for name, each in rates.items():
        gain = "" if name == baseline else f", ratio {ratio(each, rates[baseline], 1)}"
        print(f"{name}: {statistics.median(each):.1f} clips a second{gain}")


def errors(original: Path, small: Path) -> tuple[float, float]:
    """PSNR and mean error over every third frame, both decoded by torchcodec."""
    before, after = VideoDecoder(original), VideoDecoder(small)
    assert len(before) == len(after)
    squares, means = [], []
    for frame in range(0, len(before), 3):
        found = after.get_frame_at(frame).data
        expected = v2.functional.resize(
            before.get_frame_at(frame).data,
            list(found.shape[1:]),
            v2.InterpolationMode.BICUBIC,
            antialias=True,
        )
        difference = found.float() - expected.float()
        squares.append(difference.square().mean().item())
        means.append(difference.abs().mean().item())
    return 10 * math.log10(255**2 / statistics.fmean(squares)), statistics.fmean(means)


def cost(videos: Path, scratch: Path) -> None:
    originals = sorted(videos.iterdir())
    original_bytes = sum(path.stat().st_size for path in originals)
    print(f"The originals: {original_bytes:,} bytes")
    for interval, crf in SETTINGS:
        _, loose = packed(videos, scratch / f"{interval}-{crf}", interval, crf)
        size_bytes = sum(path.stat().st_size for path in loose.iterdir())
        psnr, means = zip(*(errors(path, loose / path.name) for path in originals), strict=True)
        print(
            f"Interval {interval}, CRF {crf}: {size_bytes:,} bytes "
            f"({size_bytes / original_bytes:.0%}), PSNR {statistics.fmean(psnr):.1f} dB "
            f"({min(psnr):.1f} to {max(psnr):.1f}), mean error {statistics.fmean(means):.2f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a flat folder of videos larger than 256 pixels")
    parser.add_argument("--cost", action="store_true", help="measure bytes and pixels instead")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=6, help="that each side runs in a round")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        load_for_ever(options.job[0], options.videos, int(options.job[1]))
        return
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEEDLINE_CACHE"] = f"{scratch}/cache"
        if options.cost:
            cost(options.videos, Path(scratch))
        else:
            throughput(options.videos, Path(scratch), options)


if __name__ == "__main__":
    main()
