"""A first epoch from a distant S3 server, beside the same shards on a disk, and beside webdataset.

The server is SeaweedFS, behind a proxy that holds every request. Feedline's epochs are cold: each
has a new process, no index and no cache, and its time includes opening the source. The local
shards are in the page cache. webdataset is timed in its steady state, so its start is left out.
"""

import argparse
import contextlib
import functools
import io
import itertools
import multiprocessing
import os
import random
import shutil
import statistics
import sys
import tarfile
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
import webdataset as wds
from torch.utils.data import DataLoader

import feedline as fl
from feedline.loader.sources.sidecars import write_indexes
from recipes import RECIPES, find_photos
from spread import ratio

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import NotInstalledError, Proxy, Seaweed

Index = Literal["auto", "full", "stream"]

BATCH_SIZE = 32
TRANSFORM = RECIPES["ImageNet"]


@dataclass(frozen=True)
class Layout:
    name: str
    loader_cores: Sequence[int]
    store_cores: Sequence[int]


@dataclass(frozen=True)
class Result:
    samples_per_s: float
    remark: str


def layouts() -> dict[str, Layout]:
    cores = sorted(os.sched_getaffinity(0))
    found = {"shared": Layout(f"Loader and store share {len(cores)} cores", cores, cores)}
    if half := len(cores) // 2:
        name = (
            f"The loader has {half} of the cores, and the store has the other {len(cores) - half}"
        )
        found = {"apart": Layout(name, cores[:half], cores[half:]), **found}
    return found


def write_shards(photos: Path, folder: Path, samples: int, shards: int) -> list[Path]:
    """The photos, shuffled and repeated under new names."""
    paths = find_photos(photos)
    random.Random(0).shuffle(paths)
    folder.mkdir()
    written = [folder / f"{shard:05}.tar" for shard in range(shards)]
    for shard, path in enumerate(written):
        with tarfile.open(path, "w") as tar:
            for number in range(samples * shard // shards, samples * (shard + 1) // shards):
                image = Path(paths[number % len(paths)]).read_bytes()
                for kind, content in ("jpg", image), ("cls", b"%d" % number):
                    member = tarfile.TarInfo(f"{number:08}.{kind}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
    return written


def loader_of(shards: str, index: Index = "auto") -> fl.Loader:
    fields: dict[str, fl.Field] = {"image": fl.Image("jpg", TRANSFORM), "label": fl.Value("cls")}
    threads = len(os.sched_getaffinity(0))
    source = fl.webdataset(shards, storage=fl.Storage(cache=False), index=index)
    return fl.Loader(source, fields, BATCH_SIZE, shuffle=True, threads=threads)


def first_epoch(shards: str, rehearsal: Path, index: Index = "auto") -> Result:
    with tempfile.TemporaryDirectory() as indexes:
        os.environ["FEEDLINE_CACHE"] = indexes
        # What any first loader of a process costs would bring every ratio nearer to 1.
        with contextlib.closing(loader_of(str(rehearsal))) as loader:
            list(loader)
        started = time.perf_counter()
        with contextlib.closing(loader_of(shards, index)) as loader:
            seen = [(time.perf_counter() - started, len(batch["label"])) for batch in loader]
        samples = sum(count for _, count in seen)
        chosen = getattr(loader.dataset, "index", None)
        remark = f"index={chosen}, {samples} samples, first batch after {seen[0][0]:.2f} s"
        return Result(samples / seen[-1][0], remark)


def with_webdataset(shards: str, workers: int, seconds: float) -> Result:
    """It has curl read each shard in one request, which needs no signature in a public bucket."""
    warnings.filterwarnings("ignore", "This DataLoader will create")
    stream = wds.WebDataset(shards, resampled=True, shardshuffle=False).shuffle(100, initial=100)
    stream = stream.decode("pilrgb").to_tuple("jpg", "cls").map_tuple(TRANSFORM, None)
    batches = iter(DataLoader(stream, BATCH_SIZE, num_workers=workers))
    # Workers deliver in rounds, so whole rounds are timed.
    list(itertools.islice(batches, workers))
    started, samples = time.perf_counter(), 0
    while time.perf_counter() - started < seconds:
        samples += sum(len(labels) for _, labels in itertools.islice(batches, workers))
    return Result(samples / (time.perf_counter() - started), f"{workers} workers, steady state")


def take_cores(cores: Sequence[int]) -> None:
    os.sched_setaffinity(0, cores)
    torch.set_num_threads(1)


def in_new_process(work: Callable[[], Result], cores: Sequence[int]) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), take_cores, (cores,)) as pool:
        return pool.submit(work).result()


@contextlib.contextmanager
def distant_store(layout: Layout, delay_s: float) -> Iterator[tuple[Seaweed, Proxy]]:
    with (
        Seaweed(layout.store_cores) as server,
        Proxy(server.url, delay_s=delay_s, cores=layout.store_cores) as proxy,
    ):
        os.environ.update(server.environment(proxy.url), no_proxy="127.0.0.1")
        yield server, proxy


def measure(layout: Layout, folder: Path, options: argparse.Namespace) -> None:
    names, cores = f"{{00000..{options.shards - 1:05}}}.tar", layout.loader_cores
    with distant_store(layout, options.delay_ms / 1000) as (server, proxy):
        indexed = server.put_folder(folder / "indexed", "public")
        bare = server.put_folder(folder / "bare", "public")
        os.sync()
        over_http = f"{bare.replace('s3:/', proxy.url)}/{names}"
        peers = [
            functools.partial(with_webdataset, over_http, workers, options.peer_seconds)
            for workers in (len(cores), len(cores) + 1, 2 * len(cores) + 1)
        ]
        epoch = functools.partial(first_epoch, rehearsal=folder / "rehearsal")
        arms = {
            "local disk": functools.partial(epoch, f"{folder}/indexed/{names}"),
            "S3, with sidecars": functools.partial(epoch, f"{indexed}/{names}"),
            "S3, indexed at the start": functools.partial(epoch, f"{bare}/{names}", index="full"),
            # What a data set gets that is too large to be indexed at the start.
            "S3, streamed": functools.partial(epoch, f"{bare}/{names}", index="stream"),
            "webdataset": max(peers, key=lambda each: in_new_process(each, cores).samples_per_s),
        }
        rates: dict[str, list[float]] = {name: [] for name in arms}
        remarks, shuffler = {}, random.Random(0)
        for _ in range(options.rounds):
            for name in shuffler.sample(list(arms), len(arms)):
                proxy.clear()
                result = in_new_process(arms[name], cores)
                rates[name].append(result.samples_per_s)
                seen = proxy.traffic()
                fetched = f", {seen.requests} requests, {seen.body_bytes / 1e6:.0f} MB"
                remarks[name] = result.remark + (fetched if name.startswith("S3") else "")

    print(f"{layout.name}:")
    for name, each in rates.items():
        print(f"  {name}: {statistics.median(each):.0f} samples a second ({remarks[name]})")
        if name.startswith("S3"):
            print(f"    over local disk {ratio(each, rates['local disk'])}")
            print(f"    over webdataset {ratio(each, rates['webdataset'])}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("--only", choices=layouts())
    parser.add_argument("--samples", type=int, default=12000)
    parser.add_argument("--shards", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--delay-ms", type=float, default=30, help="added to every request")
    parser.add_argument("--peer-seconds", type=float, default=2.5, help="of each webdataset run")
    options = parser.parse_args()
    if shutil.which("curl") is None:
        raise SystemExit("webdataset reads URLs with the program curl. Install it.")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_shards(options.photos, folder / "rehearsal", BATCH_SIZE, 1)
        shards = write_shards(options.photos, folder / "bare", options.samples, options.shards)
        shutil.copytree(folder / "bare", folder / "indexed", copy_function=os.link)
        write_indexes([folder / "indexed" / shard.name for shard in shards])
        size_mb = sum(shard.stat().st_size for shard in shards) / 1e6
        print(
            f"{options.samples} samples in {options.shards} shards, {size_mb:.0f} MB, "
            f"{options.delay_ms:g} ms added to every request"
        )
        try:
            for name, layout in layouts().items():
                if options.only in (None, name):
                    measure(layout, folder, options)
        except NotInstalledError as error:
            raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
