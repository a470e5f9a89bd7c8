"""One profiled run of a command."""

import contextlib
import dataclasses
import os
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import feedline
from feedline import _core, redact
from feedline.errors import Error, StorageError
from feedline.hooks import shells
from feedline.hooks.job import SWITCH, Job, is_disabled
from feedline.hooks.notice import say_once
from feedline.study import inventory, joining, specimens
from feedline.study.files import DiskFullError, write_versioned
from feedline.study.launch import Ending, Launcher, launch
from feedline.study.manifest import host
from feedline.study.manifest.git import read_git
from feedline.study.overrides import Overrides
from feedline.study.run_folder import RunFolder, RunRecord
from feedline.study.settings import Settings, has_placeholder

MAX_DISK_BYTES = 2 << 30
# The job's checkpoints may go to the same disk.
_SHARE_OF_FREE_SPACE = 0.25
_SAMPLERS_SHARE = 1 / 16
_LEAST_SAMPLER_BYTES = 1 << 15


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    settings: Settings = field(default_factory=Settings)
    warmup: int = 0
    steps: int | None = None
    seed: int | None = None
    data_only: bool = False
    digest: bool = False
    replay: bool = False
    overrides: Overrides = field(default_factory=Overrides)
    max_disk_bytes: int = MAX_DISK_BYTES

    def job(self, folder: str, specimens: str = "") -> Job:
        return Job(
            folder=folder,
            accelerate=self.settings.accelerate,
            profile=True,
            warmup=self.warmup,
            steps=self.steps,
            seed=self.seed,
            data_only=self.data_only,
            digest=self.digest,
            replay=self.replay,
            loader=self.overrides.values.get("loader"),
            batches_per_step=self.overrides.batches_per_step(self.data_only),
            specimens=specimens,
            settings=self.settings.for_job(),
        )


def _record_of(request: Request, machine: host.Host) -> RunRecord:
    return RunRecord(
        command=redact.redact_command(request.command),
        settings=request.settings.redacted(request.command),
        warmup=request.warmup,
        steps=request.steps,
        seed=request.seed,
        data_only=request.data_only,
        git=read_git(),
        feedline_version=feedline.__version__,
        host=machine.name,
        usable_cores=machine.usable_cores,
        replay=request.replay,
        workload=dict(request.overrides.values),
    )


def _share_disk(request: Request, folder: RunFolder) -> int:
    """Gives the event logs their budget, and returns the sampler's."""
    free_bytes = shutil.disk_usage(folder.raw).free
    room_bytes = min(request.max_disk_bytes, int(free_bytes * _SHARE_OF_FREE_SPACE))
    try:
        _core.create_budget(folder.raw, int(room_bytes * (1 - _SAMPLERS_SHARE)))
    except _core.StorageError as error:
        raise DiskFullError(f"Cannot write {error}. Check the disk.") from None
    return max(int(room_bytes * _SAMPLERS_SHARE), _LEAST_SAMPLER_BYTES)


@contextlib.contextmanager
def _sampling(folder: RunFolder, most_bytes: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that starts the sampler on a process and its descendants."""
    with contextlib.ExitStack() as stack:

        def start(pid: int) -> None:
            try:
                stack.callback(_core.Sampler(folder.samples, pid, most_bytes).stop)
            except (_core.StorageError, RuntimeError) as error:
                say_once(f"memory and CPU are not sampled ({error})")

        yield start


def refuse_if_disabled() -> None:
    if is_disabled():
        raise Error(f"{SWITCH} is set, so nothing can be measured. Unset it.")


def profile(
    request: Request,
    folder: RunFolder,
    stdout: IO[Any] | None = None,
    stderr: IO[Any] | None = None,
    stdin: int | None = None,
    on_start: Callable[[int], object] = lambda pid: None,
    launcher: Launcher = launch,
) -> Ending:
    """Runs the command, and leaves the raw records in `folder`.

    Raises DiskFullError only before the command has started.
    """
    refuse_if_disabled()
    work = folder.path.absolute() / "work"
    command = request.settings.expand(request.command, str(work))
    if has_placeholder(request.command, "run"):
        work.mkdir()
    machine = host.collect(environment={**os.environ, **request.settings.env})
    record = _record_of(request, machine)
    folder.write_record(record)
    write_versioned(folder.host, host.to_json(machine))
    with specimens.place() as videos:
        job = request.job(str(folder.raw.absolute()), videos)
        with _sampling(folder, _share_disk(request, folder)) as sample:

            def start(pid: int) -> None:
                sample(pid)
                on_start(pid)

            ending = launcher(command, job, request.settings.env, stdout, stderr, start, stdin)
        if ending.status == 128 + signal.SIGTERM and (folder.raw / shells.ENDED).exists():
            ending = dataclasses.replace(ending, status=0)
        settings = record.settings | joining.read_settings(folder.raw)
        record = dataclasses.replace(record, settings=settings, exit_status=ending.status)
        try:
            folder.write_record(record)
            specimens.describe(videos, folder.videos)
            inventory.write(folder)
        except StorageError as error:
            say_once(str(error))
    return ending
