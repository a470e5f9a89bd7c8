"""One profiled run of a command."""

import dataclasses
import os
import socket
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import feedline
from feedline import redact
from feedline.errors import StorageError
from feedline.hooks.job import Job
from feedline.hooks.notice import say_once
from feedline.study.launch import Ending, launch
from feedline.study.run_folder import Git, RunFolder, RunRecord
from feedline.study.settings import Settings, has_placeholder


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    settings: Settings = field(default_factory=Settings)
    warmup: int = 0
    steps: int | None = None
    seed: int | None = None
    data_only: bool = False
    digest: bool = False


def _ask_git(*arguments: str) -> str | None:
    try:
        command = ["git", "--no-optional-locks", *arguments]
        answer = subprocess.run(command, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.decode(errors="replace").strip()


def _git() -> Git:
    commit = _ask_git("rev-parse", "HEAD")
    changes = _ask_git("status", "--porcelain", "--untracked-files=no") if commit else None
    return Git(commit, None if changes is None else bool(changes))


def _record_of(request: Request) -> RunRecord:
    pairs = request.settings.as_pairs()
    # An argument is as secret as the place in the command where it goes.
    command = redact.redact_command(request.command)
    for name in request.settings.arg:
        if not has_placeholder(command, name):
            pairs[f"arg.{name}"] = redact.HIDDEN
    return RunRecord(
        command=command,
        settings={key: redact.redact_value(key, value) for key, value in pairs.items()},
        warmup=request.warmup,
        steps=request.steps,
        seed=request.seed,
        data_only=request.data_only,
        git=_git(),
        feedline_version=feedline.__version__,
        host=socket.gethostname(),
        usable_cores=len(os.sched_getaffinity(0)),
    )


def profile(
    request: Request,
    folder: RunFolder,
    stdout: IO[Any] | None = None,
    stderr: IO[Any] | None = None,
) -> Ending:
    """Runs the command, and leaves the raw records in `folder`."""
    work = folder.path.absolute() / "work"
    command = request.settings.expand(request.command, str(work))
    if has_placeholder(request.command, "run"):
        work.mkdir()
    record = _record_of(request)
    folder.write_record(record)
    job = Job(
        folder=str(folder.raw.absolute()),
        accelerate=request.settings.accelerate,
        profile=True,
        warmup=request.warmup,
        steps=request.steps,
        seed=request.seed,
        data_only=request.data_only,
        digest=request.digest,
    )
    ending = launch(command, job, request.settings.env, stdout, stderr)
    try:
        folder.write_record(dataclasses.replace(record, exit_status=ending.status))
    except StorageError as error:
        say_once(str(error))
    return ending
