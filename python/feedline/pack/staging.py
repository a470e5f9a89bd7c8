"""The first pass: checks every sample, shrinks its media, and puts it in the spool."""

import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from feedline import _core
from feedline.errors import DecodeError, Error
from feedline.pack.columns import columns_of
from feedline.pack.images import shrink_image
from feedline.pack.options import PackOptions
from feedline.pack.progress import Progress, Watcher, run_lanes
from feedline.pack.videos import Encoder, needs_encoding
from feedline.scan import media
from feedline.scan.broken import Broken
from feedline.scan.samples import FAR_THREADS, Samples

# Opening a video finds that it is cut short, and its first frame that it can be decoded.
_DEPTH = media.Depth([_core.FrameSampler(_core.UniformFrames(1, False), 1, True)])
# For a file whose name does not tell. Any other is called as Pillow or FFmpeg calls its format.
_EXTENSIONS = {
    "jpeg": "jpg",
    "mpo": "jpg",
    "jpeg2000": "jp2",
    "mov": "mp4",
    "matroska": "mkv",
    "mpegts": "ts",
    "ogg": "ogv",
    "asf": "wmv",
}


class InputChangedError(Error):
    """A file is not as it was when an earlier run read it."""


@dataclass(frozen=True)
class Staged:
    # Of the size and time of the files that the samples name.
    stamp: int
    resumed: int
    skipped: list[Broken]


class Staging:
    def __init__(self, samples: Samples, options: PackOptions, threads: int) -> None:
        self._samples, self._options = samples, options
        self._columns = columns_of(samples, options)
        self._reader = samples.reader(self._columns.values, threads)
        self._threads = max(threads, FAR_THREADS if self._reader.is_far else 1)
        self._cores = threading.Semaphore(threads)
        self._encoder = Encoder(options)

    def stamp(self, watch: Watcher) -> int:
        """As `run` would find it now, with no look into any file."""
        stager = self._stager(None)

        def work(lane: int) -> None:
            stager.next(lane)

        def tick() -> None:
            watch(Progress("checking", stager.taken, self._samples.count))

        run_lanes(self._threads, work, tick, stager.stop)
        return stager.stamp

    def run(self, spool: _core.Spool, scratch: Path, watch: Watcher) -> Staged:
        stager = self._stager(spool)
        in_hand: set[int] = set()
        skipped: dict[int, Broken] = {}

        def work(lane: int) -> None:
            while (held := self._next(stager, lane)) is not None:
                in_hand.add(lane)
                if broken := self._stage(stager, lane, held, scratch):
                    skipped[held.sample.number] = broken
                    # The samples in other hands are finished, so the first broken one is named.
                    if not self._options.skip_broken:
                        stager.stop()
                in_hand.remove(lane)

        def tick() -> None:
            watch(Progress("reading", stager.taken - len(in_hand), self._samples.count))

        def stop() -> None:
            stager.stop()
            self._reader.cancel()
            self._encoder.stop()

        run_lanes(self._threads, work, tick, stop)
        if skipped and not self._options.skip_broken:
            first = skipped[min(skipped)]
            raise DecodeError(
                f"Cannot pack {first.name}: {first.cause}. {first.remedy}. Or add --skip-broken, "
                "which goes on from here and lists such samples."
            )
        return Staged(stager.stamp, stager.resumed, [skipped[each] for each in sorted(skipped)])

    def _stager(self, spool: _core.Spool | None) -> _core.Stager:
        short_side = self._options.short_side or 2**31
        naming = self._columns.naming
        return _core.Stager(self._reader, spool, naming, short_side, media.most_pixels())

    @staticmethod
    def _next(stager: _core.Stager, lane: int) -> _core.HeldSample | None:
        try:
            return stager.next(lane)
        except _core.BadData as error:
            raise InputChangedError(str(error)) from None

    def _stage(
        self, stager: _core.Stager, lane: int, held: _core.HeldSample, scratch: Path
    ) -> Broken | None:
        sample = held.sample
        if sample.faults:
            return self._samples.faults_of(sample)[0]
        with self._cores, _Scratch(scratch) as files:
            for file in sample.media:
                if broken := self._prepare(file, files):
                    return self._named(broken, sample.number)
            try:
                stager.add(lane, held)
            except _core.BadData as error:
                return Broken.of(self._samples.native.describe(sample.number), str(error))
        return None

    def _named(self, broken: Broken, sample: int) -> Broken:
        """Bytes in a table have no name of their own."""
        if self._samples.kind != "parquet":
            return broken
        row = self._samples.native.describe(sample)
        return Broken.of(f"{row}, {broken.name}", f"{broken.cause}. {broken.remedy}")

    def _prepare(self, file: _core.MediaFile, files: "_Scratch") -> Broken | None:
        if (size := file.plain_size) is not None:
            return self._shrink_image(file, size)
        match verdict := media.examine(file, 0, _DEPTH):
            case Broken():
                return verdict
            case media.Unexamined():
                raise Error(f"Cannot pack {file.name}, which may be a video: {verdict.reason}.")
            case media.ImageFile():
                file.extension = file.extension or _extension(verdict.format.lower())
                return self._shrink_image(file, verdict.size)
            case media.VideoFile():
                traits = verdict.examination.traits
                file.extension = file.extension or _extension(traits.description.container)
                return self._shrink_video(file, traits, files)

    def _shrink_image(self, file: _core.MediaFile, size: tuple[int, int]) -> Broken | None:
        short_side, quality = self._options.short_side, self._options.quality
        if short_side is None or min(size) <= short_side:
            return None
        content = file.content()
        try:
            small = shrink_image(content, file.extension, short_side, quality)
        except MemoryError:
            raise
        except Exception as error:  # Pillow's plugins raise many types for a damaged file.
            return Broken.of(file.name, f"it is truncated or damaged ({error})")
        if small is not None:
            file.set_content(small.content)
            file.extension = small.extension
        return None

    def _shrink_video(
        self, file: _core.MediaFile, traits: _core.VideoTraits, files: "_Scratch"
    ) -> Broken | None:
        if not needs_encoding(traits, self._options):
            return None
        # ffmpeg is never given a user's name or address, only a copy.
        source, target = files.new_path(), files.new_path()
        file.save(source)
        try:
            self._encoder.encode(source, traits.description, target)
        except (DecodeError, _core.BadData) as error:
            return Broken.of(file.name, str(error))
        source.unlink()
        file.set_path(bytes(target))
        file.extension = "mp4"
        return None


def _extension(kind: str) -> str:
    return _EXTENSIONS.get(kind, kind)


class _Scratch:
    """The files of one sample's videos. An image needs none, and so makes no folder."""

    def __init__(self, parent: Path) -> None:
        self._parent, self._paths = parent, 0
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> "_Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            self._folder.cleanup()

    def new_path(self) -> Path:
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="scratch-", dir=self._parent)
        self._paths += 1
        return Path(self._folder.name, str(self._paths)).absolute()
