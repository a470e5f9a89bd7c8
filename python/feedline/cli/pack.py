"""Write a data set as balanced, shuffled WebDataset shards."""

import argparse
import sys
import warnings
from dataclasses import fields

from feedline.cli.data_options import add_data, column_name, redacting_errors, table_of
from feedline.cli.options import add_json, byte_size, whole_number
from feedline.errors import Error
from feedline.redact import redact_text
from feedline.report import terminal
from feedline.study.files import json_text


def _add_shards(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("shards")
    size = group.add_mutually_exclusive_group()
    text = "the most that a shard has on average (default: 256M)"
    size.add_argument("--shard-size", dest="shard_bytes", type=byte_size, metavar="SIZE", help=text)
    text = "the most samples in a shard"
    size.add_argument("--shard-samples", type=whole_number(1), metavar="N", help=text)
    text = "how many to write, such as a multiple of the ranks times their workers"
    size.add_argument("--shards", type=whole_number(1), metavar="N", help=text)
    group.add_argument(
        "--seed", type=whole_number(0), metavar="N", help="of the shuffle (default: 0)"
    )
    text = "keep the samples' order, and balance the shards by count alone"
    group.add_argument("--no-shuffle", dest="shuffle", action="store_false", help=text)


def _add_shrinking(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("shrinking, which changes pixels")
    text = "shrink images and videos whose short side is longer"
    group.add_argument("--short-side", type=whole_number(2, 2**15), metavar="PIXELS", help=text)
    text = "of a JPEG or WebP that is shrunk (default: 90)"
    group.add_argument("--quality", type=whole_number(1, 100), metavar="N", help=text)
    text = "encode again the videos whose keyframes lie further apart (default: 16 in those shrunk)"
    group.add_argument(
        "--keyframe-interval", type=whole_number(1, 2**16), metavar="FRAMES", help=text
    )
    text = "x264's loss in a video that is encoded again: lower is better and larger (default: 23)"
    group.add_argument("--crf", type=whole_number(1, 51), metavar="N", help=text)
    text = "keep the sound of a video that is encoded again, as AAC"
    group.add_argument("--keep-audio", action="store_true", help=text)


def describe(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    text = "a new or empty folder, or that of the same pack, to go on with it"
    parser.add_argument("out", metavar="OUT", help=text)
    text = "the table's column for the member `txt` (default: txt, caption or text)"
    parser.add_argument("--caption", type=column_name, metavar="COLUMN", help=text)
    text = "the table's column for the member `cls` (default: cls, label or class)"
    parser.add_argument("--label", type=column_name, metavar="COLUMN", help=text)
    text = "leave out a column; may be repeated"
    parser.add_argument("--drop", type=column_name, action="append", metavar="COLUMN", help=text)
    text = "leave out broken samples and list them, where the default is to stop"
    parser.add_argument("--skip-broken", action="store_true", help=text)
    text = "how many samples to work on at once (default: one for each core)"
    parser.add_argument("--threads", type=whole_number(1, 1024), metavar="N", help=text)
    add_json(parser, "the result as JSON")
    _add_shards(parser)
    _add_shrinking(parser)


def run(arguments: argparse.Namespace) -> int:
    # Pillow and NumPy would slow the start of every other command.
    from feedline.pack import PackOptions, pack
    from feedline.report.pack import progress_on, show_pack

    if arguments.quality and not arguments.short_side:
        raise Error("--quality is for images that are shrunk. Add --short-side, or leave it out.")
    given = {each.name: getattr(arguments, each.name, None) for each in fields(PackOptions)}
    chosen = {name: value for name, value in given.items() if value is not None}
    options = PackOptions(**chosen, table=table_of(arguments))
    errors = terminal.console_on(sys.stderr)
    with redacting_errors(), warnings.catch_warnings(), progress_on(errors) as watch:
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: terminal.say(
            errors, redact_text(f"Warning: {message}"), "yellow"
        )
        result = pack(arguments.data, arguments.out, options, watch)
    if arguments.json:
        print(json_text(result.to_json()))
    else:
        show_pack(terminal.console_on(sys.stdout), result)
    return 0
