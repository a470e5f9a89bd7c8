"""Small data sets for the loader's tests, and ways to compare its batches."""

import ctypes
import io
import json
import sys
import tarfile

import torch
from torchvision import transforms as T

import feedline as fl
import pictures

CROP = T.Compose(
    [
        T.RandomResizedCrop(16),
        T.RandomHorizontalFlip(),
        T.ToTensor(),
        T.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4)),
    ]
)
SIZES = [(40, 30), (30, 44), (64, 24)]


def picture(number):
    return pictures.textured(*SIZES[number % 3], seed=number)


def caption(number):
    return " ".join(["word"] * (1 + number * 7 % 11))


def tokenize(text):
    return [len(word) + position for position, word in enumerate(text.split())]


def write_tar(path, members):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))


def members_of(number, image=None):
    return [
        (f"{number:05}.jpg", pictures.encode(picture(number)) if image is None else image),
        (f"{number:05}.cls", b"%d" % number),
        (f"{number:05}.txt", caption(number).encode()),
        (
            f"{number:05}.json",
            json.dumps({"number": number, "tags": ["a"] * (number % 3)}).encode(),
        ),
    ]


def shards(folder, count, parts=3, broken=(), first=0):
    """Sample n has the class n."""
    folder.mkdir(exist_ok=True)
    for part in range(parts):
        numbers = range(first + count * part // parts, first + count * (part + 1) // parts)
        members = [m for n in numbers for m in members_of(n, b"<html>" if n in broken else None)]
        write_tar(folder / f"{part}.tar", members)
    return fl.webdataset(str(folder / "*.tar"))


def rows(folder, records):
    """A JSON Lines manifest."""
    path = folder / "rows.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return fl.manifest(path)


def loader(source, batch_size=6, transform=CROP, **options):
    fields = {"image": fl.Image("jpg", transform), "number": fl.Value("cls")}
    return fl.Loader(source, fields, batch_size, **{"shuffle": True, "threads": 2, **options})


def prefetches_under_the_gil(each):
    """Whether a new pass gets two batches ready while this thread never lets the GIL go."""
    holding, interval = ctypes.PyDLL(None), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        iter(each)
        scheduler = each._engine.pipeline.scheduler
        for _ in range(30_000):
            if scheduler.ready_batches == 2:
                return True
            holding.usleep(2000)
        return False
    finally:
        sys.setswitchinterval(interval)


def plain(value):
    """For comparison with ==."""
    if isinstance(value, torch.Tensor):
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def numbers(batches):
    return [number for batch in batches for number in batch["number"].tolist()]


def joined(ranks):
    """The global batches of some ranks' batches, without padding."""
    whole = []
    for batches in zip(*map(list, ranks), strict=True):
        real = [batch for batch in batches if not any(batch.get("__padding__", [False]))]
        keys = [key for key in real[0] if key != "__padding__"]
        whole.append({key: [v for batch in real for v in plain(batch[key])] for key in keys})
    return whole
