"""Takes a pack from wherever an earlier run left it to its end."""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import PIL

from feedline import _core
from feedline.errors import DecodeError, Error, StorageError
from feedline.loader.sources.sidecars import CATALOGUE, SUFFIX, write_indexes
from feedline.machine.cores import default_threads
from feedline.pack.assembly import assemble, written_path
from feedline.pack.destination import Destination, refuse_overlap
from feedline.pack.options import PackOptions
from feedline.pack.progress import Watcher
from feedline.pack.record import FORMAT, Origin, Record, ShardEntry
from feedline.pack.staging import InputChangedError, Staging
from feedline.pack.videos import ffmpeg_release
from feedline.redact import redact_text
from feedline.scan.broken import Broken
from feedline.scan.data import Data, open_data
from feedline.scan.samples import Samples
from feedline.storage.locations import is_remote, shown
from feedline.storage.objects import Stored, stamped
from feedline.storage.storage import Storage


@dataclass(frozen=True)
class Packed:
    shards: list[Path]
    samples: int
    total_bytes: int
    # For each shard.
    shard_samples: list[int]
    shard_bytes: list[int]
    # How many of the samples an earlier run had read.
    resumed: int
    skipped: list[Broken]

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self), "shards": list(map(str, self.shards))}


def _origin(samples: Samples) -> Origin:
    facts: list[object] = [
        samples.source.identity.digest if samples.source else [*map(shown, samples.paths)]
    ]
    if samples.kind in ("webdataset", "parquet"):
        # Their identity leaves out most of their bytes.
        found = [os.stat(path) for path in samples.paths if not is_remote(path)]
        remote = stamped(
            [Stored(path) for path in samples.paths if is_remote(path)], samples.storage
        )
        facts += [(each.size_bytes, each.tag) for each in remote]
        facts += [(each.st_size, each.st_mtime_ns) for each in found]
    digest = _core.digest(json.dumps([facts, list(samples.media)]).encode())
    return Origin(samples.kind, samples.count, f"{digest:016x}")


def _wanted_record(data: Sequence[str], samples: Samples, options: PackOptions) -> Record:
    programs = {"pillow": f"Pillow {PIL.__version__}"} if options.short_side else {}
    if (options.short_side or options.keyframe_interval) and (release := ffmpeg_release()):
        programs["ffmpeg"] = release
    # The files' stamps tell whether another root holds the same.
    chosen = options.that_shape_the_shards()
    chosen["table"] = {name: value for name, value in options.table.items() if name != "root"}
    return Record(
        [redact_text(shown(name)) for name in data],
        _origin(samples),
        json.loads(json.dumps(chosen)),
        programs,
        classes=getattr(samples.source, "classes", []),
    )


def _another_pack(out: Path, difference: str) -> Error:
    return Error(
        f"Cannot go on with the pack in {out}: {redact_text(difference)}. To start again, delete "
        "that folder or name another."
    )


def _index_names(shards: Sequence[ShardEntry]) -> list[str]:
    return [CATALOGUE, *(shard.name + SUFFIX for shard in shards)]


class _Run:
    """Each step ends by saving the record, and can be done again after a kill."""

    def __init__(self, samples: Samples, out: Path, options: PackOptions, watch: Watcher) -> None:
        self._samples, self._options, self._watch = samples, options, watch
        self._threads = options.threads or default_threads()
        self._staging = Staging(samples, options, self._threads)
        self._destination = Destination(out)
        self._resumed = 0

    def finish(self, wanted: Record, broken_shards: list[Broken]) -> Packed:
        destination = self._destination
        with destination.claimed() as earlier:
            if earlier:
                self._check(earlier, wanted)
            record = earlier or wanted
            if not record.is_complete:
                destination.prepare_work()
                if record.stamp is None:
                    record = self._read(record, broken_shards)
                if not record.shards:
                    record = self._write(record)
                record = self._publish(record)
            destination.remove_work()
        return Packed(
            shards=[destination.out / each.name for each in record.shards],
            samples=sum(each.samples for each in record.shards),
            total_bytes=sum(each.size_bytes for each in record.shards),
            shard_samples=[each.samples for each in record.shards],
            shard_bytes=[each.size_bytes for each in record.shards],
            resumed=self._resumed,
            skipped=record.skipped,
        )

    def _check(self, earlier: Record, wanted: Record) -> None:
        out = self._destination.out
        if difference := earlier.difference_from(wanted):
            raise _another_pack(out, difference)
        if earlier.stamp is None:
            return
        if earlier.stamp != f"{self._staging.stamp(self._watch):016x}":
            raise _another_pack(out, "some of the data's files have changed since they were read")
        if earlier.skipped and not self._options.skip_broken:
            raise _another_pack(out, "it leaves out broken samples, which needs --skip-broken")
        for shard in earlier.shards:
            paths = written_path(self._destination, shard.name), out / shard.name
            if not any(
                path.is_file() and path.stat().st_size == shard.size_bytes for path in paths
            ):
                raise _another_pack(out, f"{shard.name} is missing, or has changed")
        self._resumed = earlier.packed_samples

    def _spool(self) -> _core.Spool:
        return _core.Spool(self._destination.work, self._samples.count)

    def _read(self, record: Record, broken_shards: list[Broken]) -> Record:
        self._destination.save(record)
        spool = self._spool()
        try:
            staged = self._staging.run(spool, self._destination.work, self._watch)
        except InputChangedError as error:
            raise _another_pack(self._destination.out, str(error)) from None
        samples, _ = spool.samples_and_bytes()
        if not samples:
            first = staged.skipped[0]
            raise DecodeError(f"Every sample is broken, such as {first.name}: {first.cause}.")
        spool.sync()
        self._destination.sync_work()
        self._resumed = staged.resumed
        skipped = broken_shards + staged.skipped
        stamp = f"{staged.stamp:016x}"
        return self._saved(replace(record, stamp=stamp, packed_samples=samples, skipped=skipped))

    def _write(self, record: Record) -> Record:
        spool = self._spool()
        try:
            if spool.samples_and_bytes()[0] != record.packed_samples:
                raise _core.BadData("its work folder has lost samples")
            shards = assemble(spool, self._destination, self._options, self._threads, self._watch)
        except _core.BadData as error:
            raise _another_pack(self._destination.out, str(error)) from None
        self._destination.refuse_taken(_index_names(shards))
        return self._saved(replace(record, shards=shards))

    def _publish(self, record: Record) -> Record:
        destination = self._destination
        for shard in record.shards:
            destination.publish(written_path(destination, shard.name), shard.name)
        destination.remove_partial(_index_names(record.shards))
        write_indexes([destination.out / shard.name for shard in record.shards])
        sizes = {shard.name: shard.samples for shard in record.shards}
        destination.publish_text("sizes.json", json.dumps(sizes, indent=2) + "\n")
        return self._saved(replace(record, is_complete=True))

    def _saved(self, record: Record) -> Record:
        self._destination.save(record)
        return record


def _open(
    data: Sequence[str], options: PackOptions, storage: Storage | None
) -> tuple[Samples, list[Broken]]:
    samples, broken = open_data(Data(data, options.media, dict(options.table)), storage)
    if broken and not options.skip_broken:
        raise DecodeError(
            f"Cannot pack {broken[0].name}: {broken[0].cause}. {broken[0].remedy}. Or add "
            "--skip-broken, which leaves out the whole shard."
        )
    return samples, broken


def pack(
    data: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    options: PackOptions | None = None,
    watch: Watcher | None = None,
    storage: Storage | None = None,
) -> Packed:
    """Writes `data` as shards into the folder `out`, or goes on where an earlier call stopped.

    `data` is what `feedline scan` takes. `watch` is told the progress, on the calling thread.
    `storage` has the settings for data at `s3://` or `http(s)://`.

    Raises:
        feedline.DecodeError: A sample is broken, and `options.skip_broken` is off.
        feedline.StorageError: The disk is full, or cannot be written.
        feedline.Error: `out` overlaps the data, or holds anything but this very pack.
    """
    each_name = [data] if isinstance(data, str | os.PathLike) else data
    names, options = [os.fspath(each) for each in each_name], options or PackOptions()
    if "://" in os.fspath(out):
        raise Error("Shards are written to a local folder. Name one, and upload them from there.")
    samples, broken = _open(names, options, storage)
    root = [os.fspath(options.table["root"])] if options.table.get("root") else []
    try:
        refuse_overlap(Path(out), [*names, *samples.paths, *root])
        run = _Run(samples, Path(out), options, watch or (lambda _: None))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            return run.finish(_wanted_record(names, samples, options), broken)
    except (OSError, _core.StorageError) as error:
        raise StorageError(
            f"Cannot pack into {out}: {redact_text(str(error))}. What is done is kept: once that "
            "is mended, the same command goes on."
        ) from None
