"""Takes a case through Feedline's commands. Each part is made once, so it can be interrupted."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from case_studies import crash, figures, publish
from case_studies.case import Case
from feedline.study import summary
from feedline.study.run_folder import RunFolder
from feedline.study.summary import Summary

_FEEDLINE = (sys.executable, "-m", "feedline")


def _once(folder: Path, make: Callable[[], None]) -> None:
    """`make` gets the folder empty. What an interrupted one has left there is thrown away."""
    done = folder.with_name(f"{folder.name}.done")
    if not (done.exists() and folder.exists()):
        done.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make()
        done.touch()


def _tune(case: Case, work: Path, variables: Mapping[str, str]) -> Summary:
    options = [f"--budget={case.budget_s}s", f"--repeats={case.repeats}"]
    options += [f"--warmup={case.warmup}", f"--steps={case.steps}"]
    command = [*_FEEDLINE, "tune", "-o", "tune", *options, "--", *case.command]
    if status := subprocess.run(command, cwd=work, env=variables).returncode:
        raise SystemExit(status)
    return summary.read(RunFolder(work / "tune"))


def _rulings(tuned: Summary, work: Path) -> Iterator[str]:
    """The plan's criteria on the runs of every experiment, so that a rollback shows too."""
    for index, each in enumerate(tuned.experiments):
        arms = {trial.arm: str(Path("tune", trial.folder).parent) for trial in each.trials}
        if each.problems:
            continue
        if tuned.decision and tuned.decision.confirmation == index:
            arms = dict.fromkeys(arms, "tune")  # The study's own folder stands for these runs.
        words = ["gate", arms["baseline"], arms["candidate"], "--criteria", "tune/criteria.toml"]
        done = subprocess.run(
            [*_FEEDLINE, *words], cwd=work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        yield f"$ feedline {' '.join(words)}"
        yield done.stdout.decode().rstrip()
        yield f"Exit status {done.returncode}\n"


def conduct(
    case: Case, sources: Sequence[Path], work: Path, output: Path, variables: Mapping[str, str]
) -> None:
    """The job runs in `work`, and what is worth keeping goes to `output`."""
    _once(work / "data", lambda: case.write_data(sources, work / "data"))
    tuned = _tune(case, work, variables)
    print("Killing a trainer, and letting the job resume", flush=True)
    profiler = [*_FEEDLINE, "profile", "-o", "crash", "--seed=0"]
    _once(work / "crash", lambda: crash.profile(case.crash, profiler, work, variables))
    crashed = summary.read(RunFolder(work / "crash"))

    output.mkdir(parents=True, exist_ok=True)
    rulings = publish.anonymous("\n".join(_rulings(tuned, work)), work)
    (output / "gate.txt").write_text(rulings)
    publish.write_markdown(work / "tune", work, output / "report.md")
    publish.write_markdown(work / "crash", work, output / "restart.md")
    publish.write_screenshot(work / "tune", work, output / "report.png")
    lines = [*figures.of_baseline(tuned), *figures.of_experiments(tuned)]
    lines += figures.of_acceleration(tuned)
    print("", *lines, *figures.of_restarts(crashed), "", rulings, f"Wrote {output}", sep="\n")
