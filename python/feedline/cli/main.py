"""Parses the command line, and turns Feedline's own errors into exit status 2."""

import argparse
import sys
from collections.abc import Sequence

import feedline
from feedline.cli import (
    ab,
    capacity,
    compare,
    demo,
    env,
    gate,
    index,
    pack,
    profile,
    report,
    run,
    scan,
    tune,
)
from feedline.report.terminal import console_on, say

_COMMANDS = {
    "demo": demo,
    "profile": profile,
    "ab": ab,
    "tune": tune,
    "run": run,
    "gate": gate,
    "report": report,
    "compare": compare,
    "capacity": capacity,
    "scan": scan,
    "pack": pack,
    "index": index,
    "env": env,
}


def _parser() -> argparse.ArgumentParser:
    # A flag that is added later must not break an abbreviation in somebody's script.
    parser = argparse.ArgumentParser("feedline", description=feedline.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"feedline {feedline.__version__}")
    commands = parser.add_subparsers(title="commands", dest="name", required=True)
    for name, module in _COMMANDS.items():
        text = module.__doc__
        module.describe(commands.add_parser(name, help=text, description=text, allow_abbrev=False))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    arguments.words = list(sys.argv[1:] if argv is None else argv)
    try:
        status: int = _COMMANDS[arguments.name].run(arguments)
    except (feedline.Error, PermissionError) as error:
        say(console_on(sys.stderr), f"feedline: {error}", "red")
        return 2
    except KeyboardInterrupt:
        return 130
    return status
