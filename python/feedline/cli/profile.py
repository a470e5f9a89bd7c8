"""Measure where a job's time goes, with no edits to it."""

import argparse
import sys

from feedline.cli import options
from feedline.errors import Error
from feedline.report import terminal
from feedline.study import summary
from feedline.study.profile import Request, profile
from feedline.study.run_folder import RunFolder
from feedline.study.settings import Settings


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
    parser.add_argument(
        "--data-only", action="store_true", help="drain the script's loader, with no model"
    )
    parser.add_argument(
        "--digest", action="store_true", help="record a digest of the batches, to compare runs"
    )
    options.add_json(parser)
    options.add_command(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = Settings.parse(arguments.set)
    request = Request(
        command=options.command_of(arguments, settings),
        settings=settings,
        warmup=arguments.warmup,
        steps=arguments.steps,
        seed=arguments.seed,
        data_only=arguments.data_only,
        digest=arguments.digest,
    )
    folder = RunFolder.claim(arguments.output)
    ending = profile(request, folder, stdout=sys.stderr if arguments.json else None)

    # Standard output is the job's.
    console = terminal.console_on(sys.stderr)
    try:
        result = summary.build(folder)
    except Error as error:
        terminal.say(console, f"feedline: {error}", "red")
        return ending.status or 2
    console.print()
    terminal.show_summary(console, result)
    terminal.say(console, f"Wrote {folder.summary} and {folder.trace}")
    if arguments.json:
        options.print_json(result)
    return ending.status
