"""The demo's runs: one profile, and then pairs with and without acceleration."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

from feedline.errors import Error
from feedline.study import experiment, summary
from feedline.study.profile import Request, profile
from feedline.study.run_folder import RunFolder
from feedline.study.settings import Settings

SCRIPT = Path(__file__).with_name("train.py")
ARMS = ("off", "exact")

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_WARMUP = 4
_BASELINE_STEPS = 30
# A run without acceleration is measured for about this long.
_MEASURED_S = 4.0


def batch_size_for(folder: Path) -> int:
    """Smaller for large files, so that the demo's time does not grow with them."""
    if not folder.is_dir():
        raise Error(f"{folder} is not a folder. Give --data a folder of photos.")
    photos = (p for p in folder.rglob("[!.]*") if p.suffix.lower() in _SUFFIXES and p.is_file())
    sizes = [path.stat().st_size for path in itertools.islice(photos, 200)]
    if not sizes:
        raise Error(f"{folder} holds no JPEG, PNG or WebP file. Give --data a folder of photos.")
    return min(max(round(6e6 * len(sizes) / max(sum(sizes), 1)), 2), 32)


@dataclass(frozen=True)
class Study:
    photos: Path
    batch_size: int

    def run(self, folder: RunFolder, arm: str, steps: int = _BASELINE_STEPS) -> summary.Summary:
        arguments = [str(self.photos.absolute()), "--batch-size", str(self.batch_size)]
        request = Request(
            [sys.executable, str(SCRIPT), *arguments],
            Settings(accelerate=arm),
            warmup=_WARMUP,
            steps=steps,
            seed=0,
            digest=True,
        )
        log = folder.path / "output.log"
        with log.open("wb") as output:
            if profile(request, folder, output, output).interrupted:
                raise KeyboardInterrupt
        result = summary.build(folder)
        if result.warnings:
            lines = log.read_text(errors="replace").strip().splitlines()
            cause = lines[-1] if result.record.exit_status and lines else result.warnings[0]
            raise Error(f"The demo's job failed: {cause}. Its output is in {log}.")
        return result

    def steps_after(self, baseline: summary.Summary) -> int:
        steps = _MEASURED_S * experiment.throughput(baseline) / self.batch_size
        return min(max(round(steps), 10), 200)
