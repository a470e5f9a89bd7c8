"""What scale.py measures. Each case writes data of a size, and then does one thing with it."""

import functools
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
import torch

import analysis
import feedline as fl
import index
from feedline.cli.main import main as feedline
from feedline.loader.sources.source import Source
from feedline.study import inventory
from feedline.study.run_folder import RunFolder
from soak_data import write_images

BATCH_SIZE = 32

Work = Callable[[], object]


@dataclass(frozen=True)
class Data:
    unit: str
    write: Callable[[Path, int], object]
    open: Callable[[Path], Source] | None = None


@dataclass(frozen=True)
class Case:
    name: str
    data: Data
    size: int
    # Gets the data's path and size. Only the work that it returns is measured.
    prepare: Callable[[Data, Path, int], Work]
    # How many times the work may cost, at ten times the size.
    growth: int = 10
    has_index: bool = True


def write_shards(folder: Path, count: int) -> None:
    """The samples are alike in all of them."""
    index.make_tars(folder, 20)
    (first,) = folder.iterdir()
    for number in range(1, count):
        (folder / f"{number:09}.tar").write_bytes(first.read_bytes())


def write_parquet(folder: Path, count: int) -> None:
    folder.mkdir()
    table = pyarrow.table({"label": range(count), "caption": [index.CAPTION] * count})
    pyarrow.parquet.write_table(table, folder / "rows.parquet", row_group_size=1000)


def write_for_ranks(path: Path, _: int) -> None:
    """The same tars serve any number of ranks."""
    tars = path.with_name("tars for ranks")
    if not tars.exists():
        index.make_tars(tars, 500_000)
    path.symlink_to(tars)


def real_profile(scratch: Path) -> Path:
    if (raw := scratch / "real" / "raw").exists():
        return raw
    write_images(scratch / "photos", 200, damaged=False)
    script = [str(Path(__file__).with_name("plain_loader.py")), str(scratch / "photos"), "ImageNet"]
    job = [sys.executable, *script, "--workers=2", "--batch-size=4"]
    profile = [*analysis.FEEDLINE, "profile", "-o", str(scratch / "real"), "--steps=20", "--"]
    subprocess.run([*profile, *job], check=True, capture_output=True)
    return raw


def write_run(folder: Path, ranks: int, events: int) -> None:
    for rank in range(ranks):
        node = RunFolder(folder / str(rank))
        analysis.grow(real_profile(folder.parent), node.raw, rank, events)
        inventory.write(node)


CSV = Data("rows", index.make_csv, fl.manifest)
JSON_LINES = Data("lines", index.make_json_lines, fl.manifest)
TARS = Data("samples in tars", index.make_tars, fl.webdataset)
SHARDS = Data("shards", write_shards, fl.webdataset)
FOLDER = Data("files", index.make_folder, fl.folder)
PARQUET = Data("rows of Parquet", write_parquet, fl.parquet)
RANKS = Data("ranks", write_for_ranks, fl.webdataset)
IMAGES = Data("images", write_images)
LONG_RUN = Data("events", lambda path, events: write_run(path, 1, events))
WIDE_RUN = Data("ranks of a run", lambda path, ranks: write_run(path, ranks, 0))


def source_of(data: Data, path: Path) -> Source:
    assert data.open is not None
    return data.open(path)


def loader_of(source: Source, **options: Any) -> fl.Loader:
    """It decodes nothing, so that the order and the scheduler are all of the cost."""
    fields: dict[str, fl.Field] = {"key": fl.Text("__key__"), "label": fl.Value("label;cls")}
    return fl.Loader(source, fields, BATCH_SIZE, shuffle=True, threads=1, **options)


def take(loader: fl.Loader, batches: int) -> None:
    if sum(1 for _ in itertools.islice(loader, batches)) != batches:
        raise SystemExit("The epoch ended early.")
    loader.close()


def opening(data: Data, path: Path, _: int) -> Work:
    return lambda: len(source_of(data, path))


def first_batch(data: Data, path: Path, _: int) -> Work:
    source = source_of(data, path)
    return lambda: take(loader_of(source, prefetch_bytes=0), 1)


def resume(data: Data, path: Path, size: int, **options: Any) -> Work:
    source = source_of(data, path)
    state = loader_of(source, **options).state_dict() | {"position": size // 64 * BATCH_SIZE}

    def work() -> None:
        loader = loader_of(source, prefetch_bytes=0, **options)
        loader.load_state_dict(state)
        take(loader, 1)

    return work


def epoch(data: Data, path: Path, _: int, **options: Any) -> Work:
    loader = loader_of(source_of(data, path), **options)
    return lambda: take(loader, len(loader))


def one_rank(data: Data, path: Path, ranks: int, split: Any = "sample") -> Work:
    """Its batches come from as many epochs as it takes."""
    loader = loader_of(
        fl.webdataset(path, split=split), rank=ranks - 1, world_size=ranks, drop_last=True
    )
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    return lambda: sum(1 for _ in itertools.islice(batches, 300))


def every_rank(data: Data, path: Path, size: int) -> Work:
    """A rank for each 250 samples. Together they must deliver each sample once."""
    source, ranks = source_of(data, path), size // 250
    times = torch.zeros(size, dtype=torch.int8)

    def work() -> None:
        for rank in range(ranks):
            for batch in loader_of(source, rank=rank, world_size=ranks, prefetch_bytes=0):
                numbers = torch.tensor([int(key) for key in batch["key"]])
                times.index_add_(0, numbers, torch.ones_like(numbers, dtype=torch.int8))
        if not times.eq(1).all():
            raise SystemExit(f"{ranks} ranks did not deliver each sample once.")

    return work


def command(*words: object) -> None:
    if feedline([str(word) for word in words]):
        raise SystemExit(f"feedline {words[0]} failed.")


def scan(_: Data, path: Path, size: int) -> Work:
    return lambda: command("scan", path / "rows.csv", "--samples=all", "--check=pixels")


def pack(_: Data, path: Path, size: int) -> Work:
    out = tempfile.mkdtemp(dir=path.parent)
    return lambda: command("pack", path / "rows.csv", out, "--shard-samples=100", "--skip-broken")


def report(_: Data, path: Path, size: int) -> Work:
    return lambda: command("report", *sorted(path.iterdir()))


_SOURCES = [(CSV, 200_000), (JSON_LINES, 200_000), (TARS, 16_000), (SHARDS, 1000), (FOLDER, 5000)]
_GROUPED = fl.Group("label")

CASES = [
    *(Case("index", *each, opening, has_index=False) for each in _SOURCES),
    Case("index", PARQUET, 100_000, opening, has_index=False),
    Case("open", CSV, 200_000, opening),
    Case("open", SHARDS, 1000, opening),
    Case("first-batch", CSV, 200_000, first_batch, growth=1),
    Case("first-batch", SHARDS, 1000, first_batch),
    Case("resume", CSV, 200_000, resume, growth=1),
    Case("resume-grouped", CSV, 16_000, functools.partial(resume, batching=_GROUPED)),
    Case("epoch", CSV, 16_000, epoch),
    Case("epoch", TARS, 16_000, epoch),
    Case("epoch-grouped", CSV, 16_000, functools.partial(epoch, batching=_GROUPED)),
    Case("one-rank", RANKS, 64, one_rank, growth=1),
    Case("one-rank", RANKS, 640, one_rank, growth=1),
    Case("one-rank-by-shard", RANKS, 64, functools.partial(one_rank, split="shard"), growth=1),
    Case("every-rank", TARS, 16_000, every_rank),
    Case("scan", IMAGES, 1000, scan),
    Case("pack", IMAGES, 1000, pack),
    Case("report", LONG_RUN, 300_000, report),
    Case("report", WIDE_RUN, 64, report),
]
