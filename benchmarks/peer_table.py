"""fl.Loader beside the other loaders, each at its best settings, as Markdown tables."""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from case_studies.environment import prepare

from peers import data, remainder
from peers.entrant import Entrant, Figures, WouldNotRunError, race
from peers.roster import FEEDLINE, PEERS, Peer
from peers.task import Task
from recipes import find_photos
from spread import ratio

CORES = len(os.sched_getaffinity(0))
WORKERS = CORES, CORES + max(CORES // 2, 1)
ENVIRONMENTS = Path(__file__).parent.parent / "build" / "peers"
# Without these, glibc gives each decoded picture back to the kernel, which then clears it again.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


@dataclass(frozen=True)
class Row:
    title: str
    medium: str
    folder: str
    batch_size: int
    may_reduce: bool = False
    # Slower samples need longer turns to be counted as closely.
    time_factor: float = 1


ROWS = {
    "small": Row("Small photos", "photos", "small", 32),
    "large": Row("Large photos, decoded at full size", "photos", "large", 4),
    "reduced": Row("Large photos, reduced decoding allowed", "photos", "large", 4, may_reduce=True),
    "video": Row("Video", "videos", "video", 2, time_factor=2),
}


def lay_out(folder: Path, options: argparse.Namespace) -> None:
    if folder.exists():
        return
    if folder.name == "video":
        videos = sorted(path for each in options.videos for path in each.iterdir())
        data.link(videos, folder, repeats=max(100 // len(videos), 1))
        return
    photos = [Path(each) for each in find_photos(options.photos)]
    (data.link if folder.name == "small" else data.write_mosaics)(photos, folder)
    data.write_tars(folder, folder.with_suffix(".tars"))


def python_of(peer: Peer) -> Path:
    if not peer.apart:
        return Path(sys.executable)
    try:
        prepare(ENVIRONMENTS / peer.module, [peer.package])
    except subprocess.CalledProcessError:
        raise WouldNotRunError(f"pip could not install {peer.package}.") from None
    return ENVIRONMENTS / peer.module / "bin" / "python"


def settings_of(peer: Peer, row: Row, folder: Path) -> Iterator[Entrant]:
    """Feedline gets no sweep."""
    ways = peer.photo_ways if row.medium == "photos" else peer.video_ways
    for way, workers in itertools.product(ways, [CORES] if peer is FEEDLINE else WORKERS):
        tars = folder.with_suffix(".tars")
        task = Task(folder, tars, row.batch_size, workers, row.may_reduce, way)
        yield Entrant(peer, python_of(peer), row.medium, task)


def at_its_best(peer: Peer, row: Row, folder: Path, seconds: float) -> tuple[Entrant, int]:
    """With its peak PSS."""
    first, *others = settings_of(peer, row, folder)
    # Alone, so that a library that cannot do the task says why.
    peak_bytes = first.peak_pss_bytes()
    if not others:
        return first, peak_bytes
    figures = race([first, *others], seconds)
    best = max(figures, key=lambda entrant: figures[entrant].samples_per_s)
    return best, peak_bytes if best == first else best.peak_pss_bytes()


def rounds(entrants: Sequence[Entrant], count: int, seconds: float) -> dict[Entrant, list[Figures]]:
    shuffler = random.Random(0)
    races = [race(shuffler.sample(entrants, len(entrants)), seconds) for _ in range(count)]
    return {entrant: [each[entrant] for each in races] for entrant in entrants}


def rates(figures: Sequence[Figures]) -> list[float]:
    return [each.samples_per_s for each in figures]


def print_table(results: Mapping[Entrant, list[Figures]], peaks: Mapping[Entrant, int]) -> None:
    columns = "Workers | Samples a second | CPU ms a sample | Peak PSS, MB | First batch, ms"
    print(f"| Library | {columns} |")
    print("| --- " * 6 + "|")
    for entrant, figures in results.items():
        way = f", {entrant.task.way}" if entrant.task.way else ""
        cells = [
            f"{entrant.peer.name} {figures[0].version}{way}",
            entrant.task.workers,
            f"{statistics.median(rates(figures)):,.1f}",
            f"{1e3 * statistics.median(each.cpu_s_per_sample for each in figures):.2f}",
            f"{peaks[entrant] / 1e6:,.0f}",
            f"{1e3 * statistics.median(each.first_batch_s for each in figures):,.0f}",
        ]
        print(f"| {' | '.join(map(str, cells))} |")
    print(flush=True)


def measure(row: Row, folder: Path, options: argparse.Namespace) -> None:
    print(f"## {row.title}\n", flush=True)
    seconds = options.seconds * row.time_factor
    ours, our_peak = at_its_best(FEEDLINE, row, folder, seconds)
    peaks = {ours: our_peak}
    for peer in PEERS:
        if row.medium in peer.media and peer.name in options.peers:
            try:
                entrant, peak = at_its_best(peer, row, folder, seconds)
                peaks[entrant] = peak
            except WouldNotRunError as error:
                print(f"{peer.name} would not run: {error}\n", flush=True)

    results = rounds(list(peaks), options.rounds, seconds)
    order = sorted(results, key=lambda each: -statistics.median(rates(results[each])))
    print_table({entrant: results[entrant] for entrant in order}, peaks)
    # The winner of many may have been lucky, or the second unlucky, so both run again.
    finalists = [entrant for entrant in order if entrant != ours][:2]
    final = rounds([ours, *finalists], options.finals, seconds)
    for entrant in finalists:
        lead = ratio(rates(final[ours]), rates(final[entrant]))
        print(f"Feedline over {entrant.peer.name}, in fresh rounds: {lead}\n", flush=True)
    print(f"{remainder.beside_the_bare_codec(ours)}\n\n{remainder.stages(ours)}\n", flush=True)


def main() -> None:
    names = [peer.name for peer in PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs, at any depth")
    parser.add_argument("--videos", type=Path, nargs="+", default=[], help="folders of videos")
    parser.add_argument("--rows", choices=ROWS, nargs="+", default=list(ROWS))
    parser.add_argument("--peers", choices=names, nargs="+", default=names)
    parser.add_argument("--rounds", type=int, default=3, help="of all the libraries")
    parser.add_argument("--finals", type=int, default=6, help="rounds with the two fastest")
    parser.add_argument("--seconds", type=float, default=3, help="that each runs in a round")
    options = parser.parse_args()
    if "video" in options.rows and not options.videos:
        parser.error("the video row needs --videos. Name them, or leave it out of --rows")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= ALLOCATOR | {
            "FEEDLINE_CACHE": f"{scratch}/cache",
            "PYTHONPATH": str(Path(__file__).parent.resolve()),
        }
        for row in (ROWS[name] for name in options.rows):
            lay_out(Path(scratch, row.folder), options)
            measure(row, Path(scratch, row.folder), options)


if __name__ == "__main__":
    main()
