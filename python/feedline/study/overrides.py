"""The vocabulary of --workload: what the user knows better than Feedline can infer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from feedline.errors import Error
from feedline.redact import redact_text
from feedline.settings.values import suggestion

GIVEN = "given with --workload"
QUANTITIES = (
    *("sequence_length", "image_width", "image_height", "images_per_sample"),
    *("video_frames", "video_width", "video_height"),
)
_COUNTS = (
    *("accumulation_steps", "batch_size_per_device", "global_batch_size", "world_size"),
    *(f"{form}.{quantity}" for form in ("stored", "batched") for quantity in QUANTITIES),
)
_CHOICES = {"step": ("optimizer", "batch"), "includes_compute": ("true", "false")}
_KEYS = (*_CHOICES, "loader", "sync", *_COUNTS)


def _check(key: str, value: str) -> None:
    if key not in _KEYS:
        raise Error(f"The workload has no value {key!r}. {suggestion(key, _KEYS)}")
    if key in _CHOICES and value not in _CHOICES[key]:
        raise Error(f"{key} cannot be {value!r}. {suggestion(value, _CHOICES[key])}")
    if key in _COUNTS and not (value.isdecimal() and len(value) < 10 and int(value) > 0):
        raise Error(f"{key} cannot be {value!r}. Give a whole number from 1 to 999999999.")
    if not value or not value.isprintable():
        raise Error(f"{key} cannot be {value!r}. Give it a name in printable letters.")


@dataclass(frozen=True)
class Overrides:
    values: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, value in self.values.items():
            _check(key, value)

    @staticmethod
    def parse(assignments: Iterable[str]) -> "Overrides":
        """From KEY=VALUE texts. The last value of a key stands."""
        values = {}
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not equals:
                raise Error(f"--workload {key} has no value. Write it as KEY=VALUE.")
            values[key] = redact_text(value)
        return Overrides(values)

    def count(self, key: str) -> int | None:
        return int(self.values[key]) if key in self.values else None

    def batches_per_step(self, data_only: bool) -> int | None:
        """Set if steps are to be counted in batches, whether or not an optimizer steps."""
        accumulation = self.count("accumulation_steps")
        if self.values.get("step") == "batch":
            return accumulation or 1
        return accumulation if data_only else None
