"""fl.Loader's clips beside DataLoader's with torchcodec, and many threads that mostly open."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from loader import CORES, WORKERS, rounds
from spread import ratio
from turns import batches_per_s
from video_memory import SUFFIXES, make_video


def job(*arguments: object) -> list[str]:
    return [sys.executable, *map(str, (Path(__file__).with_name("endless_video.py"), *arguments))]


def throughput(folder: Path, options: argparse.Namespace) -> None:
    plain = {str(workers): job("DataLoader", folder, 2, workers) for workers in WORKERS}
    sweep = batches_per_s(plain, options.seconds)
    best = max(sweep, key=sweep.__getitem__)
    jobs = {"DataLoader": plain[best], "feedline": job("feedline", folder, 2, len(CORES))}
    rates = rounds(jobs, options.rounds, options.seconds)
    medians = ", ".join(f"{name} {statistics.median(each):.1f}" for name, each in rates.items())
    gain = ratio(rates["feedline"], rates["DataLoader"])
    print(f"{folder.name}, {best} workers: {medians} clips a second, ratio {gain}", flush=True)


def openings(folder: Path, options: argparse.Namespace) -> None:
    """A lock inside FFmpeg would show here, since each video is tiny and gives one frame."""
    for suffix in SUFFIXES:
        make_video(folder / f"tiny.{suffix}", 1, "64x48")
    jobs = {str(count): job("openings", folder, 64, count) for count in (len(CORES), 32)}
    rates = rounds({"one": job("openings", folder, 64, 1, CORES[0]), **jobs}, options.rounds, 3)
    linear = [rate * len(CORES) for rate in rates["one"]]
    print(f"One thread opens {statistics.median(rates['one']):.0f} videos a second.")
    for count in jobs:
        print(f"{count} threads on {len(CORES)} cores: {ratio(rates[count], linear)} of linear")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="each is one set of videos")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=8, help="that each side runs in a round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as tiny, tempfile.TemporaryDirectory() as cache:
        os.environ["FEEDLINE_CACHE"] = cache
        for folder in options.folders:
            throughput(folder, options)
        openings(Path(tiny), options)


if __name__ == "__main__":
    main()
