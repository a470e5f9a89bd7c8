"""Measure where a job's time goes, with no edits to it."""

import argparse
import contextlib
import sys
import tempfile
from typing import IO, Any

from feedline.cli import options, switch
from feedline.errors import Error
from feedline.hooks.job import is_disabled
from feedline.hooks.notice import say_once
from feedline.report import document, terminal
from feedline.report.baseline import show_summary
from feedline.study import summary
from feedline.study.files import DiskFullError
from feedline.study.launch import launch
from feedline.study.overrides import Overrides
from feedline.study.profile import MAX_DISK_BYTES, Request, profile
from feedline.study.run_folder import RunFolder
from feedline.study.settings import has_placeholder

# A replayed loader that has no length never ends.
_REPLAY_STEPS = 100


def describe(parser: argparse.ArgumentParser) -> None:
    options.add_output(parser)
    parser.add_argument(
        "--steps",
        type=options.whole_number(1),
        metavar="N",
        help="measure N optimizer steps (batches, where nothing trains), then end the command",
    )
    parser.add_argument(
        "--warmup",
        type=options.whole_number(0),
        default=5,
        metavar="N",
        help="leave out the first N steps (default: 5)",
    )
    parser.add_argument(
        "--seed",
        type=options.whole_number(0),
        metavar="N",
        help="seed random, NumPy and torch with N plus the rank",
    )
    alone = parser.add_mutually_exclusive_group()
    alone.add_argument(
        "--data-only", action="store_true", help="drain the script's loader, with no model"
    )
    alone.add_argument(
        "--replay",
        action="store_true",
        help=f"train on one cached batch, with no pipeline (default: {_REPLAY_STEPS} steps)",
    )
    parser.add_argument(
        "--max-disk",
        type=options.byte_size,
        default=MAX_DISK_BYTES,
        metavar="SIZE",
        help="the most that the raw events may take on this node (default: 2G)",
    )
    options.add_workload(parser)
    parser.add_argument(
        "--digest", action="store_true", help="record a digest of the batches, to compare runs"
    )
    options.add_json(parser)
    options.add_command(parser)


def _run_unrecorded(request: Request, stdout: IO[Any] | None) -> int:
    """The options that steer the job, such as --steps, still hold."""
    work = tempfile.mkdtemp(prefix="feedline-") if has_placeholder(request.command, "run") else ""
    command = request.settings.expand(request.command, work)
    return launch(command, request.job(folder=""), request.settings.env, stdout).status


def _report(folder: RunFolder, as_json: bool) -> None:
    # Standard output is the job's.
    console = terminal.console_on(sys.stderr)
    try:
        result = summary.build(folder)
    except Error as error:
        terminal.say(console, f"feedline: {error} Then run: feedline report {folder.path}", "red")
        return
    console.print()
    show_summary(console, result)
    try:
        document.write(result, folder)
    except Exception as error:  # Whatever it is, the job's exit status matters more.
        why = error if isinstance(error, Error) else f"{error!r}."
        terminal.say(console, f"feedline: the report could not be written. {why}", "red")
        terminal.say(console, f"Wrote {folder.summary} and {folder.trace}")
    else:
        terminal.say(console, document.written(folder))
    if as_json:
        options.print_json(result)


def run(arguments: argparse.Namespace) -> int:
    if is_disabled():
        switch.run_untouched(arguments)
    settings = options.settings_of(arguments)
    request = Request(
        command=options.command_of(arguments, settings),
        settings=settings,
        warmup=arguments.warmup,
        steps=arguments.steps or (_REPLAY_STEPS if arguments.replay else None),
        seed=arguments.seed,
        data_only=arguments.data_only,
        digest=arguments.digest,
        replay=arguments.replay,
        overrides=Overrides.parse(arguments.workload),
        max_disk_bytes=arguments.max_disk,
    )
    stdout = sys.stderr if arguments.json else None
    try:
        folder = RunFolder.claim(arguments.output)
        ending = profile(request, folder, stdout)
    except DiskFullError as error:
        say_once(f"{error} The job runs without a profile.")
        return _run_unrecorded(request, stdout)
    # A closed terminal must not cost the job its exit status.
    with contextlib.suppress(OSError):
        _report(folder, arguments.json)
    return ending.status
