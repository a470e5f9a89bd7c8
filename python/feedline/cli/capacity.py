"""Project the cores, memory and bandwidth for a rate on N GPUs, from runs that were profiled."""

import argparse
import math
import sys
from dataclasses import asdict
from pathlib import Path

from feedline.cli import options
from feedline.errors import Error
from feedline.report import terminal
from feedline.report.choices import show_capacity
from feedline.study import summary
from feedline.study.capacity import projection
from feedline.study.capacity.records import Capacity, Target
from feedline.study.capacity.usage import usage_of
from feedline.study.files import FORMAT, json_text
from feedline.study.run_folder import RunFolder

_GPUS = 8


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 1e-3 <= rate <= 1e10:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of samples a second")
    return rate


def add_target(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the capacity plan is for")
    for name, text in (("--gpus", "GPUs in all"), ("--gpus-per-node", "GPUs in a node")):
        number, text = options.whole_number(1, 1 << 20), f"{text} (default: {_GPUS})"
        group.add_argument(name, type=number, default=_GPUS, metavar="N", help=text)
    text = "samples a second, over all GPUs (default: on each, the rate that one rank had)"
    group.add_argument("--rate", type=_rate, metavar="R", help=text)


def target_of(arguments: argparse.Namespace) -> Target:
    return Target(arguments.gpus, arguments.gpus_per_node, arguments.rate)


def describe(parser: argparse.ArgumentParser) -> None:
    text = "a run folder; several runs of one job give measured intervals"
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help=text)
    text = "a run of the same job under other conditions, to check the plan; may be repeated"
    parser.add_argument("--check", type=Path, action="append", default=[], metavar="DIR", help=text)
    options.add_json(parser, "the plan as JSON")
    add_target(parser)


def _plan(runs: list[summary.Summary], others: list[summary.Summary], target: Target) -> Capacity:
    if kept := next((run.capacity for run in (*runs, *others) if run.capacity), None):
        if len(runs) + len(others) > 1:
            raise Error("The folder of a comparison has its own runs and checks. Name it alone.")
        return projection.project(kept.cost, kept.basis, target, kept.checks)
    cost = projection.fit([usage_of(run) for run in runs])
    named = ((run.nodes[0].folder.path.absolute().name, usage_of(run)) for run in others)
    checks = [each for name, usage in named for each in projection.check(cost, name, usage)]
    return projection.project(cost, f"the loader {runs[0].workload.loader}", target, checks)


def run(arguments: argparse.Namespace) -> int:
    folders = [*arguments.folders, *arguments.check]
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise Error("A folder is named twice, and a run cannot vouch for itself. Name each once.")
    runs = [summary.read(RunFolder(folder)) for folder in folders]
    fitted = len(arguments.folders)
    capacity = _plan(runs[:fitted], runs[fitted:], target_of(arguments))
    warnings = [f"{run.nodes[0].folder.path}: {text}" for run in runs for text in run.warnings]
    if arguments.json:
        print(json_text({"format": FORMAT, **asdict(capacity), "warnings": warnings}))
        return 0
    console = terminal.console_on(sys.stdout)
    show_capacity(console, capacity)
    for warning in warnings:
        terminal.say(console, f"Warning: {warning}", "yellow")
    return 0
