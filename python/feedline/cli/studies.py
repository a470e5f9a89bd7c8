"""What the commands that run experiments share."""

import argparse
import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from feedline import redact
from feedline.cli import options
from feedline.report import document, terminal
from feedline.report.studies import show_progress
from feedline.study import summary
from feedline.study.decision import Decision
from feedline.study.experiments.baseline import Length
from feedline.study.experiments.journal import Journal
from feedline.study.experiments.lab import Lab
from feedline.study.experiments.records import Experiment
from feedline.study.overrides import Overrides
from feedline.study.profile import Request, refuse_if_disabled
from feedline.study.run_folder import RunFolder
from feedline.study.settings import Settings


def add_options(parser: argparse.ArgumentParser) -> None:
    """The command comes with these, and so they are added last."""
    text = "a new folder for the results, or that of an interrupted study to go on with it"
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help=text)
    for name, least, default, text in (
        ("--steps", 1, None, "measure N steps in each run (default: chosen by a pilot run)"),
        ("--warmup", 0, None, "leave out each run's first N steps (default: 5, or by the pilot)"),
        ("--seed", 0, 0, "seed every run, and the order of the runs, with N (default: 0)"),
    ):
        number = options.whole_number(least)
        parser.add_argument(name, type=number, default=default, metavar="N", help=text)
    text = "drain the script's loader, with no model"
    parser.add_argument("--data-only", action="store_true", help=text)
    options.add_workload(parser)
    options.add_json(parser)
    options.add_command(parser)


def request_of(arguments: argparse.Namespace, settings: Settings) -> tuple[Request, Length]:
    request = Request(
        command=options.command_of(arguments, settings),
        settings=settings,
        seed=arguments.seed,
        data_only=arguments.data_only,
        overrides=Overrides.parse(arguments.workload),
    )
    return request, Length(arguments.warmup, arguments.steps)


def console_for(arguments: argparse.Namespace) -> Console:
    return terminal.console_on(sys.stderr if arguments.json else sys.stdout)


def question(kind: str, request: Request, length: Length) -> dict[str, Any]:
    """What has to stay the same for an interrupted study to go on."""
    return {
        "kind": kind,
        "command": redact.redact_command(request.command),
        "working folder": os.getcwd(),
        "--set": request.settings.redacted(request.command),
        "--steps": length.steps,
        "--warmup": length.warmup,
        "--seed": request.seed,
        "--data-only": request.data_only,
        "--workload": dict(request.overrides.values),
    }


@contextlib.contextmanager
def open_lab(console: Console, folder: Path | None, asked: Mapping[str, Any]) -> Iterator[Lab]:
    refuse_if_disabled()
    journal = Journal(folder, asked)
    doing = "Going on with the study" if journal.is_resumed else "The runs are kept"
    terminal.say(console, f"{doing} in {journal.folder}")
    try:
        yield Lab(journal, functools.partial(show_progress, console))
    except KeyboardInterrupt:
        terminal.say(console, f"Interrupted. To go on, repeat the command with -o {journal.folder}")
        raise


def conclude(
    lab: Lab, experiments: Sequence[Experiment], decision: Decision | None = None
) -> tuple[RunFolder, summary.Summary]:
    """Writes the study's own summary and report."""
    folder = RunFolder(lab.folder)
    folder.write_experiments(list(experiments), decision)
    result = summary.build(folder)
    document.write(result, folder)
    return folder, result
