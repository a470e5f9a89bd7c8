"""The rate of `feedline scan` beside a full decode of the same files on the same cores."""

import argparse
import multiprocessing
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path

from PIL import Image

from feedline.scan.data import Data
from feedline.scan.survey import scan
from spread import ratio

CORES = len(os.sched_getaffinity(0))


def repeat(photos: Path, folder: Path, copies: int) -> list[Path]:
    """Copies and not links, so that each has its own pages in the cache."""
    for copy in range(copies):
        shutil.copytree(photos, folder / f"{copy}")
    os.sync()
    return sorted(path for path in folder.rglob("*") if path.is_file())


def decode_with_pillow(paths: list[Path]) -> float:
    start_s = time.process_time()
    for path in paths:
        with Image.open(path) as image:
            image.load()
    return time.process_time() - start_s


def pillow(pool: Pool, paths: list[Path]) -> float:
    """A process for each core, so that none waits for the interpreter. Gives their CPU time."""
    tasks = [paths[at : at + 25] for at in range(0, len(paths), 25)]
    return sum(pool.imap_unordered(decode_with_pillow, tasks))


def feedline(folder: Path, files: int, check: str, is_indexed: bool = True) -> float:
    """The whole scan, from opening the folder to the result."""
    if not is_indexed:
        shutil.rmtree(os.environ["FEEDLINE_CACHE"], ignore_errors=True)
    result = scan(Data([str(folder)]), files, check)
    if result.images is None or result.images.count != files:
        raise SystemExit("The folder must hold nothing but readable images.")
    return 0


def measure(side: Callable[[], float], files: int) -> tuple[float, float]:
    """Files a second, and files a CPU-second."""
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    others_cpu_s = side()
    cpu_s = time.process_time() - start_cpu_s + others_cpu_s
    return files / (time.perf_counter() - start_s), files / cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of images")
    parser.add_argument("--copies", type=int, default=10, help="of it, under new names")
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    with (
        multiprocessing.get_context("fork").Pool(CORES) as pool,
        tempfile.TemporaryDirectory() as top,
    ):
        os.environ["FEEDLINE_CACHE"] = f"{top}/cache"
        paths = repeat(options.photos, folder := Path(top, "data"), options.copies)
        scanned = partial(feedline, folder, len(paths))
        decodes = {
            "Pillow's decode": partial(pillow, pool, paths),
            "Feedline's decode": partial(scanned, "pixels"),
        }
        scans = {
            "scan": partial(scanned, "structure"),
            "scan, with no index yet": partial(scanned, "structure", False),
            "scan --check headers": partial(scanned, "headers"),
        }
        sides = decodes | scans
        scanned("structure")
        rates: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
        shuffler = random.Random(0)
        for _ in range(options.rounds):
            for name in shuffler.sample(list(sides), len(sides)):
                rates[name].append(measure(sides[name], len(paths)))

    print(f"{len(paths):,} files in a warm page cache, on {CORES} cores")
    for clock, unit in enumerate(("second", "CPU-second")):
        by_name = {name: [each[clock] for each in found] for name, found in rates.items()}
        for name, each in by_name.items():
            others = decodes if name in scans else ()
            gains = "".join(f"; over {it} {ratio(each, by_name[it], 1)}" for it in others)
            print(f"{name}: {statistics.median(each):,.0f} files a {unit}{gains}")


if __name__ == "__main__":
    main()
