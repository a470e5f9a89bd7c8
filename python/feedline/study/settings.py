"""The vocabulary of --set."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from feedline.errors import Error

ACCELERATE = ("off", "exact", "fast")
_KEYS = ("accelerate", "env.NAME", "arg.NAME")


def suggestion(word: str, choices: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    known = f"Choose from {', '.join(choices)}."
    return f"Did you mean {nearest[0]}? {known}" if nearest else known


def has_placeholder(command: Sequence[str], name: str) -> bool:
    return any(f"{{{name}}}" in word for word in command)


@dataclass(frozen=True)
class Settings:
    accelerate: str = "off"
    env: Mapping[str, str] = field(default_factory=dict)
    arg: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def parse(assignments: Iterable[str], accelerate: str = "off") -> "Settings":
        """From KEY=VALUE texts. The last value of a key stands."""
        named: dict[str, dict[str, str]] = {"env": {}, "arg": {}}
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not equals:
                raise Error(f"--set {key} has no value. Write it as KEY=VALUE.")
            group, _, name = key.partition(".")
            if key == "accelerate":
                if value not in ACCELERATE:
                    raise Error(f"accelerate cannot be {value!r}. {suggestion(value, ACCELERATE)}")
                accelerate = value
            elif key == "arg.run":
                raise Error(
                    "arg.run is taken: {run} stands for the run's folder. Use another name."
                )
            elif group in named and name:
                named[group][name] = value
            else:
                raise Error(f"There is no setting {key!r}. {suggestion(key, _KEYS)}")
        return Settings(accelerate, named["env"], named["arg"])

    def expand(self, command: Sequence[str], run_folder: str) -> list[str]:
        """Fills in {run} and the {NAME} of each arg.NAME. Other braces are the command's own."""
        values = {"run": run_folder, **self.arg}
        for name in self.arg:
            if not has_placeholder(command, name):
                raise Error(f"arg.{name} has no effect. Put {{{name}}} in the command.")
        pattern = re.compile(r"(?<!\$)\{(" + "|".join(map(re.escape, values)) + r")\}")
        return [pattern.sub(lambda match: values[match[1]], word) for word in command]

    def as_pairs(self) -> dict[str, str]:
        pairs = {"accelerate": self.accelerate}
        pairs |= {f"env.{name}": value for name, value in self.env.items()}
        return pairs | {f"arg.{name}": value for name, value in self.arg.items()}
