"""The settings of one run, from --set and a plan."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from feedline import redact
from feedline.errors import Error
from feedline.hooks import job
from feedline.settings import SETTINGS
from feedline.settings.values import quoted, suggestion

KEYS = (*SETTINGS, "env.NAME", "arg.NAME")
# Linux starts no program with a longer word or variable, and one variable holds all the settings.
_LONGEST_TEXT = 32_000


def has_placeholder(command: Sequence[str], name: str) -> bool:
    """${NAME} is a shell's."""
    return any(re.search(r"(?<!\$)" + re.escape(f"{{{name}}}"), word) for word in command)


def canonical(key: str, value: str) -> str:
    """The value as it is stored. Refuses an unknown key or value."""
    if key in SETTINGS:
        return SETTINGS[key].values.canonical(key, value)
    group, _, name = key.partition(".")
    if group not in ("env", "arg") or not name:
        as_variable = f"For a variable, write env.{key}. " if re.fullmatch("[A-Z_]+", key) else ""
        raise Error(f"There is no setting {quoted(key)}. {as_variable}{suggestion(key, KEYS)}")
    if key == "arg.run":
        raise Error("arg.run is taken: {run} stands for the run's folder. Use another name.")
    if key == f"env.{job.VARIABLE}":
        raise Error(f"{key} is taken: it carries the settings into the job. Leave it out.")
    if not name.isprintable() or re.search(r"[\s={}]", name):
        raise Error(f"{quoted(key)} is no name. Leave out spaces, braces and equals signs.")
    if "\0" in value or len(value) > _LONGEST_TEXT:
        raise Error(f"{key} has a NUL or is too long. Give up to {_LONGEST_TEXT} characters.")
    return value


def split(assignments: Iterable[str]) -> dict[str, str]:
    """From KEY=VALUE texts. Each is checked, and the last value of a key stands."""
    pairs = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            hint = "" if key in SETTINGS or "." in key else f" {suggestion(key, KEYS)}"
            raise Error(f"--set {key} has no value. Write it as KEY=VALUE.{hint}")
        pairs[key] = canonical(key, value)
    return pairs


@dataclass(frozen=True)
class Settings:
    accelerate: str = "off"
    env: Mapping[str, str] = field(default_factory=dict)
    arg: Mapping[str, str] = field(default_factory=dict)
    # All the others, by key.
    values: Mapping[str, str] = field(default_factory=dict)

    def with_values(self, pairs: Mapping[str, str]) -> "Settings":
        """These on top. Refuses an unknown key or value."""
        merged = self.as_pairs() | {key: canonical(key, value) for key, value in pairs.items()}

        def group(start: str) -> dict[str, str]:
            return {key[len(start) :]: v for key, v in merged.items() if key.startswith(start)}

        accelerate = merged.pop("accelerate")
        values = {key: merged[key] for key in SETTINGS if key in merged}
        return Settings(accelerate, group("env."), group("arg."), values)

    def expand(self, command: Sequence[str], run_folder: str) -> list[str]:
        """Fills in {run} and the {NAME} of each arg.NAME. Other braces are the command's own."""
        values = {"run": run_folder, **self.arg}
        for name in self.arg:
            if not has_placeholder(command, name):
                raise Error(f"arg.{name} has no effect. Put {{{name}}} in the command.")
        pattern = re.compile(r"(?<!\$)\{(" + "|".join(map(re.escape, values)) + r")\}")
        return [pattern.sub(lambda match: values[match[1]], word) for word in command]

    def as_pairs(self) -> dict[str, str]:
        pairs = {"accelerate": self.accelerate, **self.values}
        pairs |= {f"env.{name}": value for name, value in self.env.items()}
        return pairs | {f"arg.{name}": value for name, value in self.arg.items()}

    def for_job(self) -> dict[str, str]:
        """Those that the job's own processes apply or check."""
        return {**self.values, **{f"env.{name}": value for name, value in self.env.items()}}

    def redacted(self, command: Sequence[str]) -> dict[str, str]:
        """The pairs, fit for a report."""
        pairs = self.as_pairs()
        # An argument is as secret as the place in the command where it goes.
        shown = redact.redact_command(command)
        for name in self.arg:
            if not has_placeholder(shown, name):
                pairs[f"arg.{name}"] = redact.HIDDEN
        return {k: redact.redact_value(k.split(".", 1)[-1], value) for k, value in pairs.items()}

    def secrets(self, command: Sequence[str]) -> dict[str, str]:
        """The words and values that a report hides, and what it shows in their place."""
        given = (*command, *self.as_pairs().values())
        shown = (*redact.redact_command(command), *self.redacted(command).values())
        return {text: fit for text, fit in zip(given, shown, strict=True) if text and text != fit}
