"""The jobs in `jobs/`, and what is true of each. benchmarks/compatibility.py runs them too."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Job:
    """Trains for one epoch. It prints a digest of each batch, and last one of its weights."""

    name: str
    script: str
    packages: tuple[str, ...]
    # Stages that its profile must have.
    stages: tuple[str, ...]
    media: Literal["images", "videos"] = "images"
    options: tuple[str, ...] = ()
    accumulation_steps: int = 1
    evaluates: bool = False

    def command(self, data: Path, batch_size: int, workers: int, size: int) -> list[str]:
        script = Path(__file__).with_name("jobs") / self.script
        sizes = [f"--batch-size={batch_size}", f"--workers={workers}", f"--size={size}"]
        return [sys.executable, str(script), str(data), *sizes, *self.options]

    def misreadings(self, summary: Mapping[str, Any], batch_size: int, steps: int) -> list[str]:
        """Where a profile departs from what the job did in the steps after its warm-up."""
        workload, metrics = summary["workload"], summary["metrics"]
        timed = {stage["name"] for stage in metrics["stages"] if stage["s_per_sample"]}
        roles = [loader["role"] for loader in metrics["other_loaders"]]
        found_and_true = {
            "step": (workload["step"], "optimizer step"),
            "steps": (metrics["steps"], steps),
            "batch size": (workload["batch_size_per_device"], batch_size),
            "accumulation": (workload["accumulation_steps"], self.accumulation_steps),
            "global batch": (workload["global_batch_size"], batch_size * self.accumulation_steps),
            "missing stages": (sorted({"collate", *self.stages} - timed), []),
            "other loaders": (roles, ["evaluation"] * self.evaluates),
        }
        return [
            f"{name}: {found}, not {true}"
            for name, (found, true) in found_and_true.items()
            if found != true
        ]


def native_counts(exit_report: str, media: str) -> tuple[int, int]:
    """How many files took the native path, and of how many, by the last words of `feedline run`."""
    found = re.search(rf"feedline: ([\d,]+) of ([\d,]+) {media} ", exit_report)
    if found is None:
        return 0, 0
    return int(found[1].replace(",", "")), int(found[2].replace(",", ""))


def _trainer(backend: str, processor: str) -> Job:
    return Job(
        f"Trainer, {backend} processor",
        "with_trainer.py",
        ("transformers", "datasets"),
        ("read", "decode", f"transform:{processor}"),
        options=(f"--processor={processor}",),
        accumulation_steps=2,
        evaluates=True,
    )


def _qwen_video(reader: str) -> Job:
    transforms = ("transform:fetch_video", "transform:Qwen2VLVideoProcessor")
    return Job(
        f"Qwen-VL, video by {reader}",
        "with_qwen.py",
        ("qwen-vl-utils", reader),
        (f"video_open:{reader}", f"video_decode:{reader}", *transforms),
        media="videos",
        options=(f"--reader={reader}",),
    )


JOBS = (
    Job(
        "timm, RandAugment",
        "with_timm.py",
        ("timm",),
        ("read", "decode", "transform:RandomResizedCropAndInterpolation", "transform:RandAugment"),
    ),
    _trainer("Pillow", "CLIPImageProcessorPil"),
    _trainer("torchvision", "CLIPImageProcessor"),
    Job(
        "Lightning",
        "with_lightning.py",
        ("lightning", "torchvision"),
        ("read", "decode", "transform:RandomResizedCrop", "transform:Normalize"),
        accumulation_steps=2,
        evaluates=True,
    ),
    Job(
        "Qwen-VL, images",
        "with_qwen.py",
        ("qwen-vl-utils",),
        ("read", "decode", "transform:fetch_image", "transform:Qwen2VLImageProcessor"),
    ),
    _qwen_video("torchcodec"),
    _qwen_video("decord"),
)
