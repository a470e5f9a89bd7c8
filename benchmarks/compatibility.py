"""Other people's training code by itself, under `feedline run`, and under `feedline profile`.

The jobs are those of tests/integration. The three runs of a job take turns, and the interval is
over equal parts of their epoch. The status is 1 if a job falls short in anything but speed.
"""

import argparse
import importlib.metadata
import itertools
import json
import os
import random
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from spread import ratio
from turns import Transcript, in_step

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from integration.catalog import JOBS, Job, native_counts

FEEDLINE = [sys.executable, "-m", "feedline"]
SUFFIXES = {"images": (".jpg", ".jpeg"), "videos": (".mp4", ".mov", ".mkv", ".webm")}
LEAST_NATIVE_SHARE = 0.9


@dataclass(frozen=True)
class Load:
    batch_size: int
    size: int
    # In each timed part, for each worker.
    batches: int


def load_of(job: Job) -> Load:
    if job.media == "videos":
        return Load(batch_size=1, size=448, batches=1)
    if "qwen-vl-utils" in job.packages:
        return Load(batch_size=4, size=448, batches=14)
    return Load(batch_size=32, size=224, batches=4)


def files_in(folder: Path, media: str) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES[media])
    return files or sys.exit(f"{folder} has no file that ends in {', '.join(SUFFIXES[media])}.")


def link_epoch(files: list[Path], samples: int, root: Path) -> None:
    """Two classes of links, which repeat the files if there are too few."""
    shuffled = random.Random(0).sample(files, len(files))
    for number, file in zip(range(samples), itertools.cycle(shuffled)):
        link = root / f"class_{number % 2}" / f"{number}{file.suffix.lower()}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file.resolve())


def parts_s(transcript: Transcript, batches: int, parts: int) -> list[float]:
    """The first part is the warm-up. In the last, the workers run out of work."""
    ends_s = transcript.times_s[batches - 1 :: batches][: parts + 1]
    return [end_s - start_s for start_s, end_s in itertools.pairwise(ends_s)]


def measure(job: Job, files: list[Path], parts: int, scratch: Path) -> tuple[list[str], bool]:
    """The cells of a job's row, and whether it passes."""
    workers, load = len(os.sched_getaffinity(0)), load_of(job)
    part = load.batches * workers
    # Each worker is two batches ahead.
    batches = (parts + 1) * part + 2 * workers
    link_epoch(files, batches * load.batch_size, scratch / "data")
    command = job.command(scratch / "data", load.batch_size, workers, load.size)
    warmup = part // job.accumulation_steps
    profile = [*FEEDLINE, "profile", "-o", str(scratch / "profile"), f"--warmup={warmup}"]
    runs = in_step(
        {
            "plain": command,
            "run": [*FEEDLINE, "run", "--", *command],
            "profile": [*profile, "--", *command],
        }
    )

    summary = json.loads((scratch / "profile" / "summary.json").read_text())
    steps = batches // job.accumulation_steps - warmup
    misreadings = job.misreadings(summary, load.batch_size, steps)
    plain = runs["plain"].lines
    identical = len(plain) == batches + 1 and all(run.lines == plain for run in runs.values())
    native, in_all = native_counts(runs["run"].errors, job.media)
    share = native / max(in_all, 1)
    times_s = {name: parts_s(run, part, parts) for name, run in runs.items()}
    cells = [
        job.name,
        ", ".join(f"{name} {importlib.metadata.version(name)}" for name in job.packages),
        "; ".join(misreadings) or "Yes",
        "Yes" if identical else "No",
        f"{share:.1%}",
        f"{parts * part * load.batch_size / sum(times_s['plain']):,.1f}",
        *(ratio(times_s["plain"], times_s[name]) for name in ("run", "profile")),
    ]
    return cells, identical and not misreadings and share >= LEAST_NATIVE_SHARE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("clips", type=Path, nargs="?", help="a folder of videos")
    parser.add_argument("--parts", type=int, default=8, help="of an epoch, which are timed")
    parser.add_argument("--only", default="", help="the jobs whose name holds this")
    options = parser.parse_args()
    folders = {"images": options.photos, "videos": options.clips}
    files = {media: files_in(folder, media) for media, folder in folders.items() if folder}
    jobs = [job for job in JOBS if job.media in files and options.only in job.name]
    if not jobs or options.parts < 2:
        parser.error("it takes two parts at least, and a job that --only and the folders leave")
    # A trainer on a GPU would not compete with its workers for every core.
    os.environ.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1")

    print(
        "| Job | Tested with | Profile right | Batches identical | Native "
        "| Plain, samples a second | `run` over plain | `profile` over plain |"
    )
    print("| --- " * 8 + "|", flush=True)
    passed = []
    for job in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            cells, passes = measure(job, files[job.media], options.parts, Path(scratch))
        print(f"| {' | '.join(cells)} |", flush=True)
        passed.append(passes)
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
