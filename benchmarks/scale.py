"""CPU time and peak memory at ten times the size. It fails if either grows faster than the job.

Each measurement is a new process, which first rehearses at a tenth of the smaller size. So imports
and first uses, which would bring every ratio nearer to 1, are left out.
"""

import argparse
import gc
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from feedline.study.experiments.design import schedule
from index import peak_resident_bytes
from scale_cases import CASES, Case
from spread import ratio

# By a case's growth, the ratio that fails it. Larger data fits the processor's caches less well.
TOO_MUCH = {1: 2, 10: 15}
# A smaller peak hides in memory that the allocators hold already.
LEAST_PEAK_BYTES = 4 << 20

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    added_peak_bytes: int


def in_child(function: Callable[..., _Result], *arguments: Any) -> _Result:
    gc.freeze()  # Or only the larger size might pay for the collector's pass over torch's modules.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(function, *arguments).result()


def path_of(case: Case, scratch: Path, size: int) -> Path:
    return scratch / f"{size} {case.data.unit}"


def write_data(number: int, scratch: Path, sizes: list[int]) -> None:
    case = CASES[number]
    for size in sizes:
        if not (path := path_of(case, scratch, size)).exists():
            case.data.write(path, size)
        if case.data.open and case.has_index:
            case.data.open(path)


def measure(number: int, scratch: Path, size: int) -> Cost:
    case = CASES[number]
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if not case.has_index:
        os.environ["FEEDLINE_CACHE"] = tempfile.mkdtemp(dir=scratch)
    rehearsal = case.size // 10
    case.prepare(case.data, path_of(case, scratch, rehearsal), rehearsal)()
    work = case.prepare(case.data, path_of(case, scratch, size), size)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again.
    before_bytes, start_s = peak_resident_bytes(), time.process_time()
    work()
    return Cost(time.process_time() - start_s, peak_resident_bytes() - before_bytes)


def keeps_pace(number: int, scratch: Path, repeats: int) -> bool:
    case = CASES[number]
    costs: dict[int, list[Cost]] = {case.size: [], 10 * case.size: []}
    in_child(write_data, number, scratch, [case.size // 10, *costs])
    for _, size in schedule(list(costs), repeats, seed=0):
        costs[size].append(in_child(measure, number, scratch, size))
    usual_s, tenfold_s = ([cost.cpu_s for cost in each] for each in costs.values())
    usual_bytes, tenfold_bytes = (
        max(statistics.median(cost.added_peak_bytes for cost in each), LEAST_PEAK_BYTES)
        for each in costs.values()
    )
    time_ratio = statistics.geometric_mean(tenfold_s) / statistics.geometric_mean(usual_s)
    passed = max(time_ratio, tenfold_bytes / usual_bytes) < TOO_MUCH[case.growth]
    print(
        f"| {case.name} | {case.size:,} {case.data.unit} | {case.growth} "
        f"| {statistics.median(usual_s):.3f} | {ratio(tenfold_s, usual_s, 1)} "
        f"| {usual_bytes / 2**20:.1f} | {tenfold_bytes / usual_bytes:.1f} "
        f"| {'yes' if passed else 'NO'} |",
        flush=True,
    )
    return passed


def main() -> None:
    names = list(dict.fromkeys(case.name for case in CASES))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--repeats", type=int, default=3, choices=range(2, 100), metavar="N")
    options = parser.parse_args()
    print("| Work | Usual size | Job grows | CPU, s | Ratio | Peak, MiB | Ratio | Keeps pace |")
    print("| --- " * 8 + "|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEEDLINE_CACHE"] = os.path.join(scratch, "indexes")
        behind = [
            case.name
            for number, case in enumerate(CASES)
            if case.name in options.only and not keeps_pace(number, Path(scratch), options.repeats)
        ]
    if behind:
        raise SystemExit(f"These grow faster than the job: {', '.join(behind)}.")


if __name__ == "__main__":
    main()
