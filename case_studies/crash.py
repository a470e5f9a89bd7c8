"""Profiles a job, kills one of its trainers in mid-epoch, and lets it resume by its own means."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from case_studies.case import Crash

# As a scheduler would queue it again. The profiler stays, and so sees both attempts.
_TWICE = ("sh", "-c", '"$@" || "$@"', "sh")


def _trainer(profiler: int) -> psutil.Process:
    """Loaders' workers lie deepest in the tree of processes, and a trainer is their parent."""
    descendants = psutil.Process(profiler).children(recursive=True)
    return max(descendants, key=lambda each: (len(each.parents()), each.pid)).parent()


def profile(
    crash: Crash, profiler: Sequence[str], folder: Path, variables: Mapping[str, str]
) -> None:
    """`profiler` is the command's start. The job's output goes to crash.log in `folder`."""
    log, is_killed = folder / "crash.log", False
    process = subprocess.Popen(
        [*profiler, "--", *_TWICE, *crash.command],
        cwd=folder,
        env={**variables, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    with process, log.open("wb", buffering=0) as file:
        for line in process.stdout or ():
            file.write(line)
            if not is_killed and re.search(crash.at_line, line.decode(errors="replace")):
                _trainer(process.pid).kill()
                is_killed = True
    if process.returncode or not is_killed:
        what = "failed" if process.returncode else "ended before it was killed"
        raise SystemExit(f"The job {what}. Its output is in {log}.")
