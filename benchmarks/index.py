"""The size of each kind of index, and the time and memory that it takes to build and reopen it.

    python benchmarks/index.py SCRATCH [--rows N] [--tar-samples N] [--files N]

The data is made in SCRATCH and removed at the end. A sample in a tar takes 1 KiB of disk, and
a file an inode. The page cache is warm as far as it holds the data.
"""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from feedline.loader.sources.folder import folder
from feedline.loader.sources.manifest import manifest
from feedline.loader.sources.source import Source
from feedline.loader.sources.webdataset import webdataset

CAPTION = "a photo of a small dog, asleep on a red sofa by the window"
SHARD_SAMPLES = 10_000
CLASS_FILES = 1_000


@dataclass(frozen=True)
class Opening:
    seconds: float
    samples: int
    added_peak_bytes: int


# Each maker returns the bytes of text that the index must keep: the keys. A manifest keeps its own.
def make_csv(path: Path, count: int) -> int:
    with path.open("w") as file:
        file.write("file,caption,label\n")
        file.writelines(f'images/{n:09}.jpg,"{CAPTION}",{n % 1000}\n' for n in range(count))
    return 0


def make_json_lines(path: Path, count: int) -> int:
    with path.open("w") as file:
        file.writelines(
            f'{{"file": "images/{n:09}.jpg", "caption": "{CAPTION}", "label": {n % 1000}}}\n'
            for n in range(count)
        )
    return 0


def make_tars(root: Path, count: int) -> int:
    """tarfile would take many minutes, so one header of its making is patched for every sample."""
    info = tarfile.TarInfo("000000000.cls")
    info.size = 1
    header = info.tobuf(tarfile.USTAR_FORMAT)
    checksum = int(header[148:154], 8) - sum(header[:9])
    middle, rest = header[9:148], header[154:] + b"7".ljust(512, b"\0")
    root.mkdir()
    for first in range(0, count, SHARD_SAMPLES):
        keys = (b"%09d" % n for n in range(first, min(count, first + SHARD_SAMPLES)))
        members = (b"%b%b%06o%b" % (key, middle, checksum + sum(key), rest) for key in keys)
        (root / f"{first:09}.tar").write_bytes(b"".join(members) + bytes(1024))
    return 9 * count


def make_folder(root: Path, count: int) -> int:
    text_bytes = 0
    for number in range(count):
        key = f"n{number // CLASS_FILES:08}/{number:09}.jpg"
        if number % CLASS_FILES == 0:
            (root / key).parent.mkdir(parents=True)
        os.close(os.open(f"{root}/{key}", os.O_CREAT | os.O_WRONLY, 0o644))
        text_bytes += len(key)
    return text_bytes


KINDS: dict[str, tuple[Callable[[Path, int], int], Callable[[Path], Source]]] = {
    "csv": (make_csv, manifest),
    "jsonl": (make_json_lines, manifest),
    "tars": (make_tars, webdataset),
    "folder": (make_folder, folder),
}


def peak_resident_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def open_here(data: Path) -> Opening:
    before_bytes, start_s = peak_resident_bytes(), time.perf_counter()
    source = KINDS[data.name][1](data)
    source.native().select([("__key__", False)]).read(len(source) - 1)
    return Opening(time.perf_counter() - start_s, len(source), peak_resident_bytes() - before_bytes)


def open_in_fresh_process(data: Path, cache: Path) -> Opening:
    command = [sys.executable, __file__, str(data), "--open"]
    output = subprocess.check_output(command, env={**os.environ, "FEEDLINE_CACHE": str(cache)})
    return Opening(**json.loads(output))


def measure(data: Path, count: int) -> str:
    cache = data.with_name("cache")
    text_bytes = KINDS[data.name][0](data, count)
    built, reopened = open_in_fresh_process(data, cache), open_in_fresh_process(data, cache)
    if not built.samples == reopened.samples == count:
        raise SystemExit(f"{data.name}: made {count} samples, and found {built.samples}")
    index_bytes = sum(path.stat().st_size for path in cache.iterdir())
    return (
        f"| {data.name} | {count:,} | {built.seconds:.2f} s "
        f"| {built.added_peak_bytes / 2**20:.0f} MiB "
        f"| {(index_bytes - text_bytes) / count:.1f} | {reopened.seconds:.3f} s "
        f"| {reopened.added_peak_bytes / 2**20:.0f} MiB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000, help="0 leaves a kind out")
    parser.add_argument("--tar-samples", type=int, default=10_000_000)
    parser.add_argument("--files", type=int, default=1_000_000)
    parser.add_argument("--open", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.open:
        print(json.dumps(asdict(open_here(options.scratch))))
        return
    options.scratch.mkdir(parents=True, exist_ok=True)
    print("| Source | Samples | Build | Peak | Bytes a sample beyond text | Reopen | Peak |")
    print("| --- " * 7 + "|")
    counts = [options.rows, options.rows, options.tar_samples, options.files]
    for kind, count in zip(KINDS, counts, strict=True):
        if count > 0:
            with tempfile.TemporaryDirectory(dir=options.scratch) as place:
                print(measure(Path(place, kind), count), flush=True)


if __name__ == "__main__":
    main()
