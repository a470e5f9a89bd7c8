"""Write indexes beside existing shards, so that a job starts without reading them."""

import argparse
import sys
from dataclasses import asdict

from feedline.cli import options
from feedline.cli.data_options import redacting_errors
from feedline.report.terminal import console_on, say
from feedline.study.files import json_text
from feedline.units import count

_FORMAT = 1


def describe(parser: argparse.ArgumentParser) -> None:
    text = "tar files, folders of them or patterns, on this machine or in S3"
    parser.add_argument("shards", nargs="+", metavar="SHARDS", help=text)
    options.add_json(parser, "the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    # The sources would slow the start of every other command.
    from feedline.loader.sources.patterns import expand
    from feedline.loader.sources.sidecars import write_indexes
    from feedline.loader.sources.webdataset import SHARD_ENDINGS

    with redacting_errors():
        shards = write_indexes(dict.fromkeys(expand(arguments.shards, SHARD_ENDINGS)))
    samples = sum(shard.samples for shard in shards)
    if arguments.json:
        print(json_text({"format": _FORMAT, "samples": samples, "shards": [*map(asdict, shards)]}))
        return 0
    console = console_on(sys.stdout)
    say(console, f"Indexed {count(samples, 'sample')} in {count(len(shards), 'shard')}.")
    if bare := [shard.name for shard in shards if shard.samples and not shard.has_sidecar]:
        say(
            console,
            f"Only the count is kept of {count(len(bare), 'shard')}, such as {bare[0]}, because of "
            "gzip or hard links. `feedline pack` writes shards that can have a full index.",
            "yellow",
        )
    return 0
