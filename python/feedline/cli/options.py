"""The options that several commands share."""

import argparse
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from feedline.errors import Error
from feedline.study.files import json_text
from feedline.study.plan import Plan, read_plan
from feedline.study.settings import KEYS, Settings, split
from feedline.study.summary import Summary
from feedline.units import parse_size_bytes


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= (most or 2**62 - 1):
            wanted = f"from {least} to {most}" if most else f"of {least} or more"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {wanted}")
        return int(text)

    return parse


def time_span(text: str) -> float:
    """In seconds, which a bare number counts too."""
    number = r"(\d{1,6}(?:\.\d+)?) ?"
    form = rf"(?:{number}h ?)?(?:{number}m(?:in)? ?)?(?:{number}s?)?"
    parts = match.groups("0") if (match := re.fullmatch(form, text.strip().lower())) else "000"
    time_s = sum(float(part) * unit_s for part, unit_s in zip(parts, (3600, 60, 1), strict=True))
    if not 0 < time_s <= 30 * 86400:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time of up to 30 days, such as 90s, 10m or 1h30m"
        )
    return time_s


def byte_size(text: str) -> int:
    size_bytes = parse_size_bytes(text) or 0
    if not 1 << 20 <= size_bytes < 2**62:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size of 1M or more, such as 500M or 4G"
        )
    return size_bytes


def add_workload(parser: argparse.ArgumentParser) -> None:
    text = "replace an inferred value, such as loader=NAME or global_batch_size=N; may be repeated"
    parser.add_argument("--workload", action="append", default=[], metavar="KEY=VALUE", help=text)


def add_output(parser: argparse.ArgumentParser) -> None:
    text = "a new or empty folder for the results (default: one under feedline-runs/)"
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help=text)


def add_json(parser: argparse.ArgumentParser, what: str = "summary.json") -> None:
    text = f"print {what}, and nothing else, on standard output"
    parser.add_argument("--json", action="store_true", help=text)


def add_command(parser: argparse.ArgumentParser) -> None:
    text = "apply the settings of a plan, such as the one that `feedline tune` writes"
    parser.add_argument("--plan", type=Path, metavar="FILE", help=text)
    text = f"a setting, on top of the plan's; may be repeated. The keys: {', '.join(KEYS)}"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=text)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="-- and then the job's command")


def plan_of(arguments: argparse.Namespace) -> Plan | None:
    """Reads the file once, since it may be a pipe."""
    if isinstance(arguments.plan, Path):
        arguments.plan = read_plan(arguments.plan)
    plan: Plan | None = arguments.plan
    return plan


def settings_of(arguments: argparse.Namespace, accelerate: str = "off") -> Settings:
    """The plan's settings, with --set on top. `accelerate` holds only where there is no plan."""
    plan = plan_of(arguments)
    base = Settings().with_values(plan.settings) if plan else Settings(accelerate)
    return base.with_values(split(arguments.set))


def words_of(arguments: argparse.Namespace) -> list[str]:
    command: list[str] = arguments.command
    if command[:1] == ["--"]:
        command = command[1:]
    if not command:
        raise Error(f"There is no command. Write: feedline {arguments.name} -- python train.py")
    return command


def command_of(arguments: argparse.Namespace, settings: Settings) -> list[str]:
    """Refuses what cannot start, before any folder is made for it."""
    command = words_of(arguments)
    program = settings.expand(command, "")[0]
    if shutil.which(program, path=settings.env.get("PATH")) is None:
        remedy = "Put `python` before it" if program.endswith(".py") else "Check the name and PATH"
        raise Error(f"Cannot start {program}: there is no such program. {remedy}.")
    return command


def print_json(summary: Summary) -> None:
    print(json_text(summary.to_json()))
