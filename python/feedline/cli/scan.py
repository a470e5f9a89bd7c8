"""Show what a data set's images and videos are, and which are broken."""

import argparse
import sys

from feedline.cli.data_options import add_data, column_name, redacting_errors, table_of
from feedline.cli.options import add_json, whole_number
from feedline.report import terminal
from feedline.study.files import json_text


def _samples(text: str) -> int:
    return sys.maxsize if text.lower() == "all" else whole_number(1)(text)


def describe(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    text = "how many samples to examine, or `all` (default: up to 10000, or about 256 videos)"
    parser.add_argument("--samples", type=_samples, metavar="N", help=text)
    text = "how much of an image to look at: its two ends, all its markers (default), or its pixels"
    parser.add_argument(
        "--check", choices=("headers", "structure", "pixels"), default="structure", help=text
    )
    text = "a column that holds captions (default: those that seem to); may be repeated"
    parser.add_argument(
        "--caption", type=column_name, action="append", default=[], metavar="COLUMN", help=text
    )
    add_json(parser, "the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    # Pillow and NumPy would slow the start of every other command.
    from feedline.report.scan import show_scan
    from feedline.scan.data import Data
    from feedline.scan.survey import scan

    data = Data(arguments.data, arguments.media, table_of(arguments))
    with redacting_errors():
        result = scan(data, arguments.samples, arguments.check, arguments.caption)
    if arguments.json:
        print(json_text(result.to_json()))
    else:
        show_scan(terminal.console_on(sys.stdout), result)
    return 0
