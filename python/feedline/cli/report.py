"""Rebuild a run's summary and trace from its raw events, also after a crash."""

import argparse
import sys
from pathlib import Path

from feedline.cli import options
from feedline.report import terminal
from feedline.study import summary
from feedline.study.run_folder import RunFolder


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run folder")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    result = summary.build(RunFolder(arguments.folder))
    if arguments.json:
        options.print_json(result)
    else:
        terminal.show_summary(terminal.console_on(sys.stdout), result)
    return 0
