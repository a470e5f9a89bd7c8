"""The second pass: deals the spool's samples to shards, and writes those."""

from pathlib import Path

from feedline import _core
from feedline.pack.destination import Destination
from feedline.pack.options import PackOptions
from feedline.pack.progress import Progress, Watcher, run_lanes
from feedline.pack.record import ShardEntry, shard_names


def written_path(destination: Destination, name: str) -> Path:
    """Where a finished shard waits for the others."""
    return destination.work / f"{name}.done"


def assemble(
    spool: _core.Spool, destination: Destination, options: PackOptions, threads: int, watch: Watcher
) -> list[ShardEntry]:
    names = shard_names(options.shard_count(*spool.samples_and_bytes()))
    assembly = _core.ShardAssembly(spool, len(names), options.seed if options.shuffle else None)
    paths = [written_path(destination, name) for name in names]
    due = [shard for shard, path in enumerate(paths) if not path.exists()]
    turns, written = iter(due), []

    def work(_: int) -> None:
        for shard in turns:
            if not assembly.write(shard, partial := paths[shard].with_suffix(".part")):
                return
            partial.rename(paths[shard])
            destination.sync_work()
            written.append(shard)
            # After the last few, the whole spool goes.
            if len(due) - len(written) >= threads:
                assembly.release(shard)

    def tick() -> None:
        watch(Progress("writing", len(names) - len(due) + len(written), len(names)))

    run_lanes(threads, work, tick, assembly.stop)
    return [
        ShardEntry(name, assembly.samples_of(shard), paths[shard].stat().st_size)
        for shard, name in enumerate(names)
    ]
