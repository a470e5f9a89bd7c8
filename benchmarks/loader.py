"""fl.Loader beside DataLoader: throughput on files and tars, scaling with threads, and memory."""

import argparse
import itertools
import os
import random
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

import psutil

from spread import ratio
from turns import batches_per_s, running

CORES = sorted(os.sched_getaffinity(0))
WORKERS = len(CORES), len(CORES) + max(len(CORES) // 2, 1)
BATCH_SIZES = 32, 128
SHARDS = 10


@dataclass(frozen=True)
class Job:
    loader: str
    data: Path
    recipe: str
    batch_size: int
    workers: int

    def command(self, *options: object) -> list[str]:
        script = Path(__file__).with_name("endless.py")
        return [sys.executable, *map(str, (script, *vars(self).values(), *options))]

    def on_feedline(self) -> "Job":
        return replace(self, loader="feedline", workers=len(CORES))


def write_tars(photos: Path, folder: Path) -> None:
    paths = sorted(path for path in photos.glob("*/*") if path.suffix.lower() in (".jpg", ".jpeg"))
    for shard in range(SHARDS):
        with tarfile.open(folder / f"{shard}.tar", "w") as tar:
            for number in range(shard, len(paths), SHARDS):
                for kind, content in ("jpg", paths[number].read_bytes()), ("cls", b"%d" % number):
                    member = tarfile.TarInfo(f"{number}.{kind}")
                    member.size = len(content)
                    tar.addfile(member, BytesIO(content))


def rounds(commands: Mapping[str, list[str]], count: int, seconds: float) -> dict[str, list[float]]:
    """Batches a second, from fresh processes in each round."""
    shuffler = random.Random(0)
    results = [
        batches_per_s(dict(shuffler.sample(list(commands.items()), len(commands))), seconds)
        for _ in range(count)
    ]
    return {name: [result[name] for result in results] for name in commands}


def best_data_loader(data: Path, recipe: str, seconds: float) -> Job:
    jobs = [
        Job("DataLoader", data, recipe, *each) for each in itertools.product(BATCH_SIZES, WORKERS)
    ]
    rates = batches_per_s({str(job): job.command() for job in jobs}, seconds)
    return max(jobs, key=lambda job: rates[str(job)] * job.batch_size)


def throughput(data: Mapping[str, Path], options: argparse.Namespace) -> None:
    for recipe in ("ImageNet", "CLIP", "RandAugment"):
        for storage, folder in data.items():
            best = best_data_loader(folder, recipe, options.seconds)
            jobs = {"DataLoader": best.command(), "feedline": best.on_feedline().command()}
            rates = rounds(jobs, options.rounds, options.seconds)
            medians = (f"{n} {best.batch_size * statistics.median(rates[n]):.0f}" for n in rates)
            print(
                f"{recipe}, {storage}, {best.workers} workers, batches of {best.batch_size}: "
                f"{', '.join(medians)} samples a second, "
                f"ratio {ratio(rates['feedline'], rates['DataLoader'])}",
                flush=True,
            )


def unedited(data: Mapping[str, Path], options: argparse.Namespace) -> None:
    """What `feedline run` gains from the same kernels."""
    plain = Job("DataLoader", data["files"], "RandAugment", 32, len(CORES)).command()
    jobs = {"plain": plain, "run": [sys.executable, "-m", "feedline", "run", "--", *plain]}
    rates = rounds(jobs, options.rounds, options.seconds)
    print(f"RandAugment under feedline run: {ratio(rates['run'], rates['plain'])}", flush=True)


def scaling(data: Mapping[str, Path], options: argparse.Namespace) -> None:
    """One thread is held to one core, so that its readers get no other."""
    for storage, folder in data.items():
        job = Job("feedline", folder, "ImageNet", 32, len(CORES))
        jobs = {"one": replace(job, workers=1).command("--cores", CORES[0]), "all": job.command()}
        rates = rounds(jobs, options.rounds, options.seconds)
        linear = [rate * len(CORES) for rate in rates["one"]]
        print(
            f"{len(CORES)} threads, {storage}: {ratio(rates['all'], linear)} of linear", flush=True
        )


def added_pss_mb(job: Job) -> float:
    """The peak over all the job's processes, less its PSS just before it made the loader.

    The trainer is slower than any loader, so that all prefetching is full.
    """
    with running(job.command("--baseline", "--step", job.batch_size / 200)) as process:
        assert process.stdout is not None
        before = int(process.stdout.readline())
        process.stdout.read(1)
        main, peak, end_s = psutil.Process(process.pid), 0, time.monotonic() + 4
        while time.monotonic() < end_s:
            peak = max(peak, sum(each.memory_full_info().pss for each in (main, *main.children())))
            time.sleep(0.02)
    return (peak - before) / 1e6


def memory(data: Mapping[str, Path], options: argparse.Namespace) -> None:
    for (storage, folder), batch_size in itertools.product(data.items(), BATCH_SIZES):
        jobs = [Job("DataLoader", folder, "ImageNet", batch_size, count) for count in WORKERS]
        runs = [[added_pss_mb(job) for job in (jobs[0].on_feedline(), *jobs)] for _ in range(3)]
        ours, *others = zip(*runs, strict=True)
        for job, theirs in zip(jobs, others, strict=True):
            print(
                f"Added PSS, {storage}, {job.workers} workers, batches of {batch_size}: "
                f"DataLoader {statistics.median(theirs):.0f} MB, "
                f"feedline {statistics.median(ours):.0f} MB, ratio {ratio(ours, theirs)}",
                flush=True,
            )


PARTS: dict[str, Callable[[Mapping[str, Path], argparse.Namespace], None]] = {
    each.__name__: each for each in (throughput, unedited, scaling, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="class folders of JPEGs")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=5, help="that each side runs in a round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as tars, tempfile.TemporaryDirectory() as cache:
        os.environ["FEEDLINE_CACHE"] = cache
        write_tars(options.photos, Path(tars))
        for name in [options.only] if options.only else PARTS:
            PARTS[name]({"files": options.photos, "tars": Path(tars)}, options)


if __name__ == "__main__":
    main()
