"""Where preprocessing runs: what a machine allows, and how far a transform can move."""

import importlib.util
import os
import shutil
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import torch

from feedline import arguments
from feedline.loader import pointwise
from feedline.loader.devices.transfer import DeviceLike, as_device
from feedline.loader.recipes import names
from feedline.loader.recipes.ending import TO_TENSOR, Ending
from feedline.loader.recipes.names import Step

Placement = Literal["cpu", "normalize", "transform", "decode"]
# Each leaves more to the device than the one before it.
PLACEMENTS: tuple[Placement, ...] = get_args(Placement)

_GEOMETRY = {
    *(
        f"{version}.{name}"
        for version in ("v1", "v2")
        for name in (
            *("Resize", "RandomResizedCrop", "CenterCrop", "RandomCrop", "Pad"),
            *("RandomHorizontalFlip", "RandomVerticalFlip"),
        )
    ),
    *("timm.RandomResizedCropAndInterpolation", "timm.ResizeKeepRatio"),
    *("timm.CenterCropOrPad", "timm.RandomCropOrPad"),
    *("fl.PatchBudget", "v2.RGB", "v2.Identity", "nn.Identity", names.TO_RGB),
}
_CONTAINERS = (".RandomApply", ".RandomChoice", ".RandomOrder")


def why_not(placement: str, device: DeviceLike) -> str | None:
    """The reason that `placement` cannot run on `device` here, if there is one. Starts no CUDA."""
    arguments.one_of("placement", placement, *PLACEMENTS)
    found = as_device(device)
    # Counting devices, unlike using one, leaves CUDA free to start after a fork.
    if found.type == "cuda" and (found.index or 0) >= (count := torch.cuda.device_count()):
        return f"PyTorch sees {count} CUDA devices"
    if placement in ("cpu", "normalize") or found.type == "cpu":
        return None
    if found.type != "cuda":
        return f"it runs on CUDA devices and on the CPU, and not on {found.type}"
    if placement == "decode" and torch.version.hip:
        return "nvJPEG and NVDEC need an NVIDIA GPU"
    return why_no_triton()


def why_no_triton() -> str | None:
    if importlib.util.find_spec("triton") is None:
        return "its kernel needs Triton, which is not installed"
    if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
        return "Triton needs a C compiler, and there is no gcc, clang or $CC"
    # Triton looks there too. Debian's own scheme names a folder under /usr/local.
    scheme = sysconfig.get_default_scheme().replace("posix_local", "posix_prefix")
    if not os.path.exists(
        header := os.path.join(sysconfig.get_path("include", scheme), "Python.h")
    ):
        return f"Triton needs {header}, which comes with a package such as python3-dev"
    return None


@dataclass(frozen=True)
class Placed:
    """The placement that a field gets, and why it is not the one that was asked for."""

    placement: Placement
    reason: str = ""


def least_of(most: Placed, limits: Iterable[Placed]) -> Placed:
    return min([most, *limits], key=lambda each: PLACEMENTS.index(each.placement))


def _computes(step: Step) -> bool:
    """Whether the step does more to pixels than the kernel can."""
    if step.name.endswith(_CONTAINERS):
        children = (each for child in step.transform.transforms for each in names.flatten(child))
        return any(map(_computes, children))
    return step.name not in _GEOMETRY | TO_TENSOR and pointwise.settings_of(*step) is None


def limit_of(steps: Sequence[Step], ending: Ending | None) -> Placed:
    """The most that a device can do of a transform. `ending` is None unless all of it is native."""
    if ending is None:
        return Placed("cpu", "a step runs as Python, or the transform makes no tensor")
    if ending.erasings:
        return Placed("cpu", "RandomErasing paints finished values")
    if other := next(filter(_computes, steps), None):
        return Placed("normalize", f"the device's kernel cannot do {other.label}")
    return Placed("decode")
