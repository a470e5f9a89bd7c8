"""What a run counts by itself over its measured steps, which the profiler samples or cannot see."""

from dataclasses import asdict, dataclass
from pathlib import Path

from feedline.errors import Error
from feedline.study.distribution import Distribution
from feedline.study.manifest import stored
from feedline.study.run_folder import FORMAT, read_versioned, write_json

_NAME = "readings.json"


@dataclass(frozen=True)
class Readings:
    samples: int
    # Of the whole process.
    cpu_s: float
    requests: int
    network_bytes: int
    cache_hit_bytes: int
    # Of the requests, with those of the warm-up.
    latency_s: Distribution | None
    # The samples that were made where the placement says. None for the placement "cpu".
    placed_share: float | None

    def write(self, work: Path) -> None:
        write_json(work / _NAME, {"format": FORMAT, **asdict(self)})

    @staticmethod
    def of_run(folder: Path) -> "Readings":
        path = folder / "work" / _NAME
        try:
            found: Readings = stored.rebuild(Readings, read_versioned(path), "readings")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise Error(
                f"{path} is damaged ({error}). Remove {folder}, and repeat the command."
            ) from None
        return found
