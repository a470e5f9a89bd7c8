"""The time and memory that `feedline report` takes, as a run grows longer and wider.

The events are those of a real profile, repeated in time and copied to further ranks.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FEEDLINE = [sys.executable, "-m", "feedline"]
HEADER_BYTES = 16384
RANK, WORKER, TEXT = 1, 3, 14
EVENT = np.dtype(
    {
        "names": ["start", "end", "value", "thread", "name", "flags", "kind"],
        "formats": ["<i8", "<i8", "<u8", "<u4", "<u2", "u1", "u1"],
    }
)
# Millions of events, and ranks.
CASES = ((1, 1), (3, 1), (10, 1), (30, 1), (10, 256))


def read_events(path: Path) -> NDArray[np.void]:
    events: NDArray[np.void] = np.fromfile(path, EVENT, offset=HEADER_BYTES)
    return events[: np.flatnonzero(events["kind"])[-1] + 1]


def grow(source: Path, target: Path, rank: int, wanted: float) -> int:
    """Writes one node's folder, and gives its number of events."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.setup.jsonl"))
    logs = {path: read_events(path) for path in target.glob("*.events")}
    timed = np.concatenate([events[events["kind"] > WORKER] for events in logs.values()])
    timed = timed[timed["kind"] != TEXT]
    period_ns = int(timed["end"].max() - timed["start"].min()) + 1
    count = 0
    for path, events in logs.items():
        events["value"][events["kind"] == RANK] = rank
        again = events[(events["kind"] > WORKER) & (events["kind"] != TEXT)]
        with path.open("r+b") as file:
            file.seek(HEADER_BYTES)
            count += file.write(events.tobytes()) // EVENT.itemsize
            for _ in range(int(wanted / len(timed))):
                again["start"] += period_ns
                again["end"] += period_ns
                count += file.write(again.tobytes()) // EVENT.itemsize
    for path in target.glob("*.loaders.jsonl"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"rank": rank}))
    record = json.loads((target / "run.json").read_text())
    (target / "run.json").write_text(json.dumps(record | {"steps": None}))
    return count


def report(folders: list[Path]) -> tuple[float, int]:
    """Seconds, and the peak of resident bytes."""
    start_s = time.perf_counter()
    process = subprocess.Popen([*FEEDLINE, "report", *folders], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("feedline report failed.")
    return time.perf_counter() - start_s, usage.ru_maxrss << 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="class folders of JPEGs")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    script = [str(Path(__file__).with_name("plain_loader.py")), options.photos, "ImageNet"]
    job = [sys.executable, *script, "--workers=2", "--batch-size=32"]
    with tempfile.TemporaryDirectory() as scratch:
        real = Path(scratch, "real")
        profile = [*FEEDLINE, "profile", "-o", str(real), "--steps=30", "--", *job]
        subprocess.run(profile, check=True, capture_output=True)
        for millions, ranks in CASES:
            folders = [Path(scratch, "grown", str(rank)) for rank in range(ranks)]
            events = sum(
                grow(real / "raw", folder / "raw", rank, millions * 1e6 / ranks)
                for rank, folder in enumerate(folders)
            )
            times_s, peaks = zip(*(report(folders) for _ in range(options.repeats)), strict=True)
            print(
                f"{events / 1e6:.1f} million events, {ranks} ranks: "
                f"{statistics.median(times_s):.2f} s ({min(times_s):.2f} to {max(times_s):.2f}), "
                f"{max(peaks) / 1e6:.0f} MB"
            )
            shutil.rmtree(Path(scratch, "grown"))


if __name__ == "__main__":
    main()
