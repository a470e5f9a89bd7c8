"""Show what a data set's images and videos are, and which are broken."""

import argparse
import sys

from feedline.cli.options import whole_number
from feedline.errors import Error
from feedline.redact import redact_text
from feedline.report import terminal
from feedline.study.run_folder import json_text

_TABLE_OPTIONS = ("root", "columns", "delimiter", "quotes", "encoding")


def _samples(text: str) -> int:
    return sys.maxsize if text.lower() == "all" else whole_number(1)(text)


def _name(text: str) -> str:
    if any("\ud800" <= letter <= "\udfff" for letter in text):
        raise argparse.ArgumentTypeError(f"{text!a} is not UTF-8")
    return text


def _names(text: str) -> list[str]:
    return [_name(name).strip() for name in text.split(",")]


def _delimiter(text: str) -> str:
    return {"\\t": "\t", "tab": "\t", "space": " "}.get(text, text)


def describe(parser: argparse.ArgumentParser) -> None:
    text = "a folder, a manifest, or shards, Parquet files, images or videos, also as patterns"
    parser.add_argument("data", nargs="+", metavar="DATA", help=text)
    text = "how many samples to examine, or `all` (default: up to 10000, or about 256 videos)"
    parser.add_argument("--samples", type=_samples, metavar="N", help=text)
    text = "a column that holds media (default: those that seem to); may be repeated"
    parser.add_argument(
        "--media", type=_name, action="append", default=[], metavar="COLUMN", help=text
    )
    text = "print the result as JSON, and nothing else, on standard output"
    parser.add_argument("--json", action="store_true", help=text)
    table = parser.add_argument_group("for a manifest, as in feedline.manifest")
    table.add_argument("--root", metavar="DIR", help="where its paths start (default: its folder)")
    text = "the columns' names, if it has no header"
    table.add_argument("--columns", type=_names, metavar="A,B", help=text)
    table.add_argument("--delimiter", type=_delimiter, help="one character, `tab` or `space`")
    text = "whether fields may be quoted"
    table.add_argument("--quotes", action=argparse.BooleanOptionalAction, help=text)
    table.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: utf-8)")


def run(arguments: argparse.Namespace) -> int:
    # Pillow and NumPy would slow the start of every other command.
    from feedline.report.scan import show_scan
    from feedline.scan.data import Data
    from feedline.scan.survey import scan

    given = vars(arguments)
    table = {name: given[name] for name in _TABLE_OPTIONS if given[name] is not None}
    try:
        result = scan(Data(arguments.data, arguments.media, table), arguments.samples)
    except Error as error:
        raise Error(redact_text(str(error))) from None
    if arguments.json:
        print(json_text(result.to_json()))
    else:
        show_scan(terminal.console_on(sys.stdout), result)
    return 0
