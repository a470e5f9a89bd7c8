"""Judge a candidate against a baseline: exit 0 to roll out, 1 to roll back, 3 if unsure."""

import argparse
import os
import sys
from dataclasses import asdict
from pathlib import Path

from feedline.cli import options
from feedline.report import terminal
from feedline.report.studies import show_ruling
from feedline.study.criteria import Criteria
from feedline.study.criteria_file import read_criteria
from feedline.study.files import json_text
from feedline.study.gating import gate, sides
from feedline.study.run_folder import RunFolder

STATUSES = {"roll_out": 0, "roll_back": 1, "inconclusive": 3}


def describe(parser: argparse.ArgumentParser) -> None:
    text = "a run's folder, a folder of runs, or the folder of `ab` or `tune`"
    parser.add_argument("baseline", type=Path, metavar="BASELINE_DIR", help=text)
    parser.add_argument("candidate", type=Path, metavar="CANDIDATE_DIR", help="the same")
    text = "as `feedline tune` writes it (default: BASELINE_DIR's, or else no regression)"
    parser.add_argument("--criteria", type=Path, metavar="FILE", help=text)
    options.add_json(parser, "the ruling as JSON")


def ruling_on(baseline: Path, candidate: Path, criteria: Criteria) -> gate.Ruling:
    first, second = sides.open_side(baseline, "baseline"), sides.open_side(candidate, "candidate")
    sides.check_comparable(first, second)
    return gate.rule(first, second, sides.timed_runs(first, second), criteria)


def run(arguments: argparse.Namespace) -> int:
    own = RunFolder(arguments.baseline).criteria
    path = arguments.criteria or (own if os.path.exists(own) else None)
    criteria = read_criteria(path) if path else Criteria()
    ruling = ruling_on(arguments.baseline, arguments.candidate, criteria)
    if arguments.json:
        print(json_text({"format": gate.FORMAT, **asdict(ruling)}))
    else:
        console = terminal.console_on(sys.stdout)
        terminal.say(console, f"Criteria: {path or 'the defaults, which ask for no regression'}")
        show_ruling(console, ruling)
    return STATUSES[ruling.decision]
