"""What a run counts by itself over its measured steps, which the profiler samples or cannot see."""

from dataclasses import asdict, dataclass
from pathlib import Path

from feedline.errors import Error
from feedline.study.distribution import Distribution
from feedline.study.files import DAMAGE, read_versioned, write_versioned
from feedline.study.typed_json import rebuild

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
        write_versioned(work / _NAME, asdict(self))

    @staticmethod
    def of_run(folder: Path) -> "Readings":
        path = folder / "work" / _NAME
        try:
            found: Readings = rebuild(Readings, read_versioned(path), "readings")
        except DAMAGE as error:
            raise Error(
                f"{path} is damaged ({error}). Remove {folder}, and repeat the command."
            ) from None
        return found
