"""DATA and its options, for the commands that read a data set."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

from feedline.errors import Error
from feedline.redact import redact_text

_TABLE_OPTIONS = ("root", "columns", "delimiter", "quotes", "encoding")


def column_name(text: str) -> str:
    if any("\ud800" <= letter <= "\udfff" for letter in text):
        raise argparse.ArgumentTypeError(f"{text!a} is not UTF-8")
    return text


def _names(text: str) -> list[str]:
    return [column_name(name).strip() for name in text.split(",")]


def _delimiter(text: str) -> str:
    return {"\\t": "\t", "tab": "\t", "space": " "}.get(text, text)


def add_data(parser: argparse.ArgumentParser) -> None:
    text = "a folder, a manifest, or shards, Parquet files, images or videos, also as patterns"
    parser.add_argument("data", nargs="+", metavar="DATA", help=text)
    text = "a column that holds media (default: those that seem to); may be repeated"
    parser.add_argument(
        "--media", type=column_name, action="append", default=[], metavar="COLUMN", help=text
    )
    table = parser.add_argument_group("for a manifest, as in feedline.manifest")
    table.add_argument("--root", metavar="DIR", help="where its paths start (default: its folder)")
    text = "the columns' names, if it has no header"
    table.add_argument("--columns", type=_names, metavar="A,B", help=text)
    table.add_argument("--delimiter", type=_delimiter, help="one character, `tab` or `space`")
    text = "whether fields may be quoted"
    table.add_argument("--quotes", action=argparse.BooleanOptionalAction, help=text)
    table.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: utf-8)")


def table_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments of feedline.manifest that were given."""
    given = vars(arguments)
    return {name: given[name] for name in _TABLE_OPTIONS if given[name] is not None}


@contextlib.contextmanager
def redacting_errors() -> Iterator[None]:
    """An error may quote DATA or a name in it, and a URL may hold a secret."""
    try:
        yield
    except Error as error:
        raise Error(redact_text(str(error))) from None
