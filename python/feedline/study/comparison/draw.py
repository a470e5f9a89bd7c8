"""Draws samples from DATA at random, and stores their media as a folder of loose files.

The files are numbered as they are drawn. So the folder is shuffled already, shards that keep its
order are too, and a position means the same sample in every layout.
"""

import collections
import itertools
import random
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from feedline import _core
from feedline.errors import Error, StorageError
from feedline.loader.sources.folder import MEDIA_EXTENSIONS
from feedline.scan import media
from feedline.scan.broken import Broken
from feedline.scan.samples import Samples

# Most of them wait for a store.
THREADS = 16
_LONGEST_RUN = 64
# The first so many samples decide between images and videos.
_ROUND = 32
_MOST_TRIED = 1 << 20
_USUAL_EXTENSIONS = {"image": "jpg", "video": "mp4"}


@dataclass(frozen=True)
class Drawn:
    sample: int
    # In DATA.
    name: str
    label: int
    path: Path
    size_bytes: int


@dataclass(frozen=True)
class _Usable:
    sample: int
    file: _core.MediaFile
    kind: str
    size_bytes: int


def _order(samples: Samples, seed: int) -> Iterator[int]:
    """In runs of neighbours, where one sample costs as much to read as several."""
    run = min(samples.native.locality.least_run, _LONGEST_RUN)
    starts = range(0, samples.count, run)
    for start in random.Random(seed).sample(starts, min(len(starts), _MOST_TRIED)):
        yield from range(start, min(start + run, samples.count))


class Draw:
    """The same seed gives the same files, however they are asked for."""

    def __init__(self, samples: Samples, folder: Path, seed: int) -> None:
        self.folder = folder
        folder.mkdir()
        self.drawn: list[Drawn] = []
        self.left_out = 0
        self._samples, self._order = samples, _order(samples, seed)
        self._first_broken: Broken | None = None
        self._reader, self._labels = samples.reader([], THREADS), None
        if samples.kind == "folder":
            self._labels = samples.native.select([("label", False)], THREADS)
        self._waiting = collections.deque(self._examine_more())
        kinds = collections.Counter(each.kind for each in self._waiting if each)
        if not kinds:
            broken = self._first_broken
            why = f" {broken.name}: {broken.cause}." if broken else ""
            raise Error(
                f"None of {len(self._waiting)} samples of DATA is a readable image or video.{why} "
                "`feedline scan` tells more."
            )
        self.media = kinds.most_common(1)[0][0]

    def _examine(self, sample: int) -> _Usable | None:
        whole = self._reader.read(sample)
        faults = self._samples.faults_of(whole)
        for file in whole.media[:1]:
            verdict = media.examine(file, sample)
            if isinstance(verdict, media.ImageFile | media.VideoFile):
                kind = "image" if isinstance(verdict, media.ImageFile) else "video"
                return _Usable(sample, file, kind, verdict.size_bytes)
            faults += [verdict] if isinstance(verdict, Broken) else []
        self._first_broken = self._first_broken or next(iter(faults), None)
        return None

    def _examine_more(self) -> list[_Usable | None]:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(self._examine, itertools.islice(self._order, _ROUND)))

    def _path(self, position: int, suffix: str) -> Path:
        return self.folder / f"{position:09}{suffix}"

    def _store(self, position: int, found: _Usable) -> Drawn:
        label = int(self._labels.read(found.sample)[0][1]) if self._labels else 0
        extension = media.extension_of(found.file.name)
        extension = extension if extension in MEDIA_EXTENSIONS else _USUAL_EXTENSIONS[self.media]
        path = self._path(position, f".{extension}")
        try:
            path.write_bytes(found.file.content())
        except (_core.BadData, _core.StorageError) as error:
            raise StorageError(f"Cannot copy a sample of DATA: {error}.") from None
        return Drawn(found.sample, found.file.name, label, path, found.size_bytes)

    def _usable(self) -> Iterator[_Usable]:
        """One stays in the queue until the next is asked for."""
        while self._waiting:
            if (found := self._waiting[0]) and found.kind == self.media:
                yield found
            else:
                self.left_out += 1
            self._waiting.popleft()
            if not self._waiting:
                self._waiting.extend(self._examine_more())

    def extend(self, samples: int, most_bytes: int) -> None:
        """Up to so many in all, or as DATA and the bytes allow."""
        total_bytes, chosen = sum(each.size_bytes for each in self.drawn), list[_Usable]()
        for found in self._usable():
            total_bytes += found.size_bytes
            if len(self.drawn) + len(chosen) >= samples or total_bytes > most_bytes:
                break
            chosen.append(found)
        with ThreadPoolExecutor(THREADS) as pool:
            self.drawn += pool.map(self._store, itertools.count(len(self.drawn)), chosen)

    def fill(self, samples: int, most_bytes: int, batch_size: int) -> list[Drawn]:
        """Leaves whole batches in the folder, with copies where DATA has too few samples."""
        self.extend(samples, most_bytes)
        # Each round of copies has its own order, or the lanes of a shuffle would meet them in step.
        wanted, draws = list(self.drawn), random.Random(0)
        while self.drawn and len(wanted) < samples:
            wanted += draws.sample(self.drawn, min(len(self.drawn), samples - len(wanted)))
        ends = list(itertools.accumulate(each.size_bytes for each in wanted))
        count = sum(end <= most_bytes for end in ends) // batch_size * batch_size
        for position in range(len(self.drawn), count):
            path = wanted[position].path
            shutil.copyfile(path, self._path(position, path.suffix))
        for each in self.drawn[count:]:
            each.path.unlink()
        del self.drawn[count:]
        return wanted[:count]
