"""Runs a case study. Repeat the command to go on after an interruption."""

import argparse
import dataclasses
from pathlib import Path

from case_studies import clip_job, environment, method, video_job

_CASES = {"open-clip": clip_job.case, "video": video_job.case}
_ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser("python -m case_studies", description=__doc__)
    parser.add_argument("name", choices=_CASES)
    parser.add_argument("data", nargs="+", type=Path, help="folders of photos, or of videos")
    parser.add_argument("--budget", type=int, metavar="SECONDS", help="for tune's runs")
    text = "only see that it works: too little to measure, and nothing goes to docs/"
    parser.add_argument("--tiny", action="store_true", help=text)
    options = parser.parse_args()
    case = _CASES[options.name](options.tiny)
    case = dataclasses.replace(case, budget_s=options.budget or case.budget_s)
    home = _ROOT / "build" / "cases" / case.name
    work = home / ("tiny" if options.tiny else "study")
    output = work / "output" if options.tiny else _ROOT / "docs" / "case-studies" / case.name
    print(f"The runs are kept in {work}. Remove that folder to start anew.", flush=True)
    try:
        variables = environment.prepare(home / "venv", case.requirements)
        method.conduct(case, options.data, work, output, variables)
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
