"""Commands that a reader can paste."""

import itertools
import shlex
from collections.abc import Iterable, Sequence

from feedline.redact import HIDDEN, redact_text
from feedline.report.document.model import Command
from feedline.settings import DIAGNOSTIC_KEYS
from feedline.study.summary import Summary

# It stands for the job's command, where that is too long for its place or is not known.
_PLACEHOLDER = "COMMAND"


def _escape(letter: str) -> str:
    if letter.isprintable():
        return f"\\{letter}" if letter in "\\'" else letter
    errors = "surrogateescape" if "\udc80" <= letter <= "\udcff" else "surrogatepass"
    return "".join(f"\\x{byte:02x}" for byte in letter.encode(errors=errors))


def _quote(word: str) -> str:
    """With $'...', a line break or a byte that is no text fits in one printable line."""
    return shlex.quote(word) if word.isprintable() else f"$'{''.join(map(_escape, word))}'"


def command(words: Iterable[str]) -> Command:
    return Command(" ".join(map(_quote, words)))


def _inherited(summary: Summary, words: Sequence[str]) -> dict[str, str]:
    """The baseline's settings, but for those that the words replace and those that are implied."""
    pairs = itertools.pairwise(words)
    replaced = {value.partition("=")[0] for flag, value in pairs if flag in ("--set", "--vary")}
    settings = summary.record.settings
    if "--plan" in words:
        # A plan holds the baseline's settings too, but no secret and no diagnostic one.
        replaced |= {k for k, v in settings.items() if HIDDEN not in v} - DIAGNOSTIC_KEYS
    if words[0] == "run":
        replaced |= DIAGNOSTIC_KEYS
    implied = "exact" if words[0] == "run" else "off"
    return {
        key: value
        for key, value in settings.items()
        if key not in replaced and (key, value) != ("accelerate", implied)
    }


def on_job(summary: Summary, *words: str, room: int | None = None) -> Command:
    """A feedline command on the summary's job, with the settings that the baseline had."""
    start = ["feedline", *words]
    for key, value in _inherited(summary, words).items():
        start += ["--set", f"{key}={value}"]
    whole = command([*start, "--", *(summary.record.command or [_PLACEHOLDER])])
    fits = room is None or len(whole.line) <= room
    return whole if fits else command([*start, "--", _PLACEHOLDER])


def defining(summary: Summary) -> list[str]:
    """The options that say what is measured."""
    record = summary.record
    pairs = (("--workload", f"{key}={value}") for key, value in record.workload.items())
    return [*["--data-only"] * record.data_only, *itertools.chain(*pairs)]


def measuring(summary: Summary) -> list[str]:
    """The options under which another run can be compared with the summary's."""
    record = summary.record
    words = ["--warmup", str(record.warmup)]
    words += ["--steps", str(steps)] if (steps := record.steps or summary.metrics.steps) else []
    return [*words, "--seed", str(record.seed or 0), *defining(summary)]


def plan_path(summary: Summary) -> str:
    return redact_text(str(summary.nodes[0].folder.plan))


def criteria_path(summary: Summary) -> str:
    return redact_text(str(summary.nodes[0].folder.criteria))
