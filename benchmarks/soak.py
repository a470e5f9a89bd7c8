"""Long runs, which fail unless memory, descriptors, threads and mappings stay flat.

Each job pauses 20 times, and all its processes are then read from outside, Feedline's own too.
Growth is the highest of the last five readings, less the highest of the sixth to the tenth.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from feedline.loader.sources.sidecars import write_indexes
from soak_data import write_images, write_videos

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import NotInstalledError, Seaweed

PAUSES = 20


class Reading(NamedTuple):
    pss_mib: float
    descriptors: float
    threads: float
    mappings: float


# A pool may hold one more batch by chance, and that takes 3 MiB.
ALLOWED_GROWTH = Reading(pss_mib=4, descriptors=4, threads=0, mappings=8)


@dataclass(frozen=True)
class Soak:
    job: str
    data: Literal["images", "videos", "s3"]
    samples: int
    # Feedline's command around the job.
    under: Sequence[str] = ()


SOAKS = {
    "loader": Soak("images", "images", 1_000_000),
    "loader-python": Soak("python", "images", 40_000),
    "loader-reopened": Soak("reopened", "images", 6_400),
    "loader-profile": Soak("images", "images", 80_000, ["profile", "--"]),
    "video": Soak("videos", "videos", 5_000),
    "s3": Soak("cached", "s3", 20_000),
    "run": Soak("DataLoader", "images", 20_000, ["run", "--metrics=job.prom", "--"]),
    "profile": Soak("DataLoader", "images", 20_000, ["profile", "--"]),
}


def read_process(process: psutil.Process) -> Reading:
    """Libraries are left out of the PSS, since their share moves with whatever else is running."""
    mappings = process.memory_maps(grouped=False)
    libraries = {each.path for each in mappings if "x" in each.perms and each.path[0] == "/"}
    pss_bytes = sum(each.pss for each in mappings if each.path not in libraries)
    return Reading(pss_bytes / 2**20, process.num_fds(), process.num_threads(), len(mappings))


def read_tree(root: psutil.Process) -> Reading:
    readings = []
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            readings.append(read_process(process))
    return Reading(*map(sum, zip(*readings, strict=True)))


def watch(command: Sequence[str], folder: str) -> Iterator[tuple[int, Reading]]:
    """The samples so far, and a reading, at each pause."""
    pipe, log = subprocess.PIPE, Path(folder, "errors.log")
    with (
        log.open("w") as errors,
        subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=errors) as job,
    ):
        assert job.stdin is not None and job.stdout is not None
        for line in job.stdout:
            yield int(line), read_tree(psutil.Process(job.pid))
            os.write(job.stdin.fileno(), b"\n")
    if job.returncode:
        raise SystemExit(f"The job failed:\n{log.read_text()[-3000:]}")


def highest(readings: Sequence[Reading]) -> Reading:
    return Reading(*map(max, zip(*readings, strict=True)))


@contextlib.contextmanager
def data_of(soak: Soak, scratch: Path) -> Iterator[str]:
    folder = scratch / soak.data
    if not folder.exists():
        if soak.data == "videos":
            write_videos(folder, 125)
        else:
            write_images(folder, 500 if soak.data == "s3" else 1000)
    if soak.data != "s3":
        yield str(folder)
        return
    write_indexes(sorted(folder.glob("*.tar")))
    with Seaweed() as server:
        os.environ.update(server.environment())
        yield server.put_folder(folder)


def stays_flat(name: str, scratch: Path, options: argparse.Namespace) -> bool:
    soak = SOAKS[name]
    feedline = [sys.executable, "-m", "feedline", *soak.under] if soak.under else []
    job = [sys.executable, str(Path(__file__).resolve().with_name("soak_job.py")), soak.job]
    numbers = round(soak.samples * options.times), PAUSES, options.leak_bytes
    with data_of(soak, scratch) as data, tempfile.TemporaryDirectory(dir=scratch) as folder:
        command = [*feedline, *job, data, *map(str, numbers)]
        counts, readings = zip(*watch(command, folder), strict=True)
    if options.verbose:
        print(*zip(counts, readings, strict=True), sep="\n", file=sys.stderr)
    early, late = highest(readings[PAUSES // 4 : PAUSES // 2]), highest(readings[-PAUSES // 4 :])
    figures = list(zip(early, late, ALLOWED_GROWTH, strict=True))
    flat = all(after - before <= allowed for before, after, allowed in figures)
    cells = " | ".join(f"{round(before, 1)} to {round(after, 1)}" for before, after, _ in figures)
    print(f"| {name} | {counts[-1]:,} | {cells} | {'yes' if flat else 'NO'} |", flush=True)
    return flat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SOAKS, default=list(SOAKS))
    parser.add_argument("--times", type=float, default=1, help="multiplies the samples")
    text = "makes each job keep so much for each sample, to see the check fail"
    parser.add_argument("--leak-bytes", type=int, default=0, help=text)
    parser.add_argument("--verbose", action="store_true", help="print every reading")
    options = parser.parse_args()
    print("| Soak | Samples | PSS, MiB | Descriptors | Threads | Mappings | Flat |")
    print("| --- " * 7 + "|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEEDLINE_CACHE"] = os.path.join(scratch, "indexes")
        try:
            grown = [name for name in options.only if not stays_flat(name, Path(scratch), options)]
        except NotInstalledError as error:
            raise SystemExit(str(error)) from None
    if grown:
        raise SystemExit(f"Not flat: {', '.join(grown)}.")


if __name__ == "__main__":
    main()
