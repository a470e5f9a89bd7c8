"""One small data set for each kind of source, to be read from a disk and from a store."""

import json
import random
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

import corpus
import feedline as fl
import pictures
from feedline.loader.sources.sidecars import write_indexes
from videos import make_video

SAMPLES, SAMPLE_BYTES, BATCH_SIZE = 36, 30_000, 3


@dataclass(frozen=True)
class StoredSet:
    """It lies in the folder `name`. `victim` is one of the objects there that hold samples."""

    name: str
    source: Callable
    entry: str
    victim: str
    field: fl.Field

    def open(self, root, storage=None):
        return self.source(f"{root}/{self.name}{self.entry}", storage=storage)

    def loader(self, root, storage=None, **options):
        fields = {"pixels": self.field, "number": fl.Value("cls;label")}
        usual = {"shuffle": True, "threads": 1}
        return fl.Loader(self.open(root, storage), fields, BATCH_SIZE, **usual | options)

    def epoch(self, root, storage=None, **options):
        loader = self.loader(root, storage, **options)
        try:
            return digests(loader)
        finally:
            loader.close()


_IMAGE = fl.Image("jpg;file", corpus.CROP)
# No name is a part of another, so a fault can pick a set's requests by it.
SETS = [
    StoredSet("loose", fl.folder, "", "1/07.jpg", _IMAGE),
    StoredSet("listed", fl.manifest, "/rows.jsonl", "07.jpg", _IMAGE),
    StoredSet("tars", partial(fl.webdataset, index="full"), "/{0..2}.tar", "1.tar", _IMAGE),
    StoredSet("stream", partial(fl.webdataset, index="stream"), "/{0..2}.tar", "1.tar", _IMAGE),
    StoredSet("sidecars", fl.webdataset, "/{0..2}.tar", "1.tar", _IMAGE),
    StoredSet("tables", fl.parquet, "/{0..2}.parquet", "1.parquet", _IMAGE),
    StoredSet("clips", fl.folder, "", "1/07.mp4", fl.Video("file", fl.Uniform(2))),
]
BY_NAME = {each.name: each for each in SETS}


def digests(batches):
    return [(zlib.crc32(each["pixels"].numpy()), each["number"].tolist()) for each in batches]


def side_by_side(work, sets=SETS):
    """Each set's result, by name. Most of the time goes to pauses, which the sets then share."""
    with ThreadPoolExecutor(len(sets)) as pool:
        return dict(zip((each.name for each in sets), pool.map(work, sets), strict=True))


def write_sets(root):
    def write(name, content):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)

    def filled(content, number):
        return content + random.Random(number).randbytes(SAMPLE_BYTES - len(content))

    # Decoders pass over what follows a JPEG's end, and over an MP4's `free` box.
    images = [filled(pictures.encode(corpus.picture(n)), n) for n in range(SAMPLES)]
    clips = [make_video(root / f"{n}.mp4", frames=6 + n, size=(32, 32)) for n in range(2)]
    for number, image in enumerate(images):
        write(f"loose/{number % 2}/{number:02}.jpg", image)
        write(f"listed/{number:02}.jpg", image)
        clip = clips[number % 2].read_bytes()
        box = (SAMPLE_BYTES - len(clip)).to_bytes(4, "big") + b"free"
        write(f"clips/{number % 2}/{number:02}.mp4", filled(clip + box, number))
    rows = (json.dumps({"file": f"{n:02}.jpg", "label": n}) + "\n" for n in range(SAMPLES))
    write("listed/rows.jsonl", "".join(rows).encode())

    for name in ("tars", "stream", "sidecars", "tables"):
        (root / name).mkdir()
    for part in range(3):
        numbers = range(part * SAMPLES // 3, (part + 1) * SAMPLES // 3)
        members = [member for n in numbers for member in corpus.members_of(n, images[n])[:2]]
        for name in ("tars", "stream", "sidecars"):
            corpus.write_tar(root / name / f"{part}.tar", members)
        table = pa.table({"jpg": [images[n] for n in numbers], "label": list(numbers)})
        pq.write_table(table, root / "tables" / f"{part}.parquet", row_group_size=3)
    write_indexes(sorted((root / "sidecars").glob("*.tar")))
    return root
