"""Fuses the conversion to a tensor with the scaling, casts and normalisation that follow it.

Each of these maps a sample to a value by its channel alone. So the user's own objects are run once
on a ramp of all 256 samples, and the engine looks the results up. That is exact in every type and
every torchvision release, with no arithmetic to keep in step.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

from feedline import _core
from feedline.loader.pillow_bridge import MODES

TO_TENSOR = frozenset(
    ("v1.ToTensor", "v1.PILToTensor", "v2.ToTensor", "v2.PILToTensor", "v2.ToImage")
)
_DTYPES = (torch.uint8, torch.float32, torch.float16, torch.bfloat16)
_MOST_CACHED = 64


@dataclass(frozen=True, slots=True)
class Conversion:
    """From 8-bit pixels to the tensor that some steps would make."""

    table: _core.Table | None = None
    tensor_type: type[torch.Tensor] = torch.Tensor
    # The memory layout that the steps themselves give.
    channels_last: bool = False
    # For each channel, the mean and the deviation of the last Normalize. They let the engine
    # compute the table's values, where that gives the same bits.
    normals: tuple[tuple[float, float], ...] = ()

    def render(
        self, source: _core.Source, plan: _core.Plan, fast: bool, channels_last: bool
    ) -> torch.Tensor:
        tensor = torch.from_dlpack(_core.render(source, plan, fast, channels_last, self.table))  # type: ignore[attr-defined]
        return tensor if self.tensor_type is torch.Tensor else tensor.as_subclass(self.tensor_type)


def _channel_values(values: Any) -> Hashable:
    """None unless there is one plain number for each channel."""
    if type(values) is torch.Tensor:
        plain = values.ndim == 1 and values.is_cpu and not values.requires_grad
        return (values.dtype, *values.tolist()) if plain else None
    if isinstance(values, list | tuple) and all(isinstance(v, float | int) for v in values):
        return tuple(values)
    if getattr(values, "ndim", None) == 1:
        return (str(values.dtype), *values.tolist())
    return values if isinstance(values, float | int) else None


def _normalize_settings(step: Any) -> Hashable:
    mean, std = _channel_values(step.mean), _channel_values(step.std)
    return None if mean is None or std is None else (mean, std, step.inplace)


# Each gives all that a step's result depends on, or None if this instance is not pointwise.
_SETTINGS: dict[str, Callable[[Any], Hashable]] = {
    "v1.Normalize": _normalize_settings,
    "v2.Normalize": _normalize_settings,
    "v1.ConvertImageDtype": lambda step: step.dtype,
    "v2.ConvertImageDtype": lambda step: step.dtype,
    "v2.ToDtype": lambda step: None if isinstance(step.dtype, dict) else (step.dtype, step.scale),
    "v2.ToImage": lambda step: (),
    "v2.ToPureTensor": lambda step: (),
}

_cache: dict[Hashable, Conversion | None] = {}


def settings_of(name: str, step: Any) -> Hashable:
    read = _SETTINGS.get(name)
    return read(step) if read else None


def _normals(steps: list[Any], channels: int) -> tuple[tuple[float, float], ...]:
    last = next((step for step in reversed(steps) if hasattr(step, "std")), None)
    means, deviations = (
        torch.as_tensor(values, device="cpu").flatten().expand(channels).tolist()
        for values in ((0, 1) if last is None else (last.mean, last.std))
    )
    return tuple(zip(means, deviations, strict=True))


def _tabulate(run: "Run", channels: int) -> Conversion | None:
    row = bytes(sample for sample in range(256) for _ in range(channels))
    try:
        value = run.apply(Image.frombytes(MODES[channels], (256, 2), row * 2))
    except Exception:  # Left unfused, the step raises again where the user expects it.
        return None
    if value.shape != (channels, 2, 256) or value.dtype not in _DTYPES:
        return None
    table = value.as_subclass(torch.Tensor)[:, 0].contiguous()
    unchanged = table.dtype == torch.uint8 and table.tolist() == [list(range(256))] * channels
    return Conversion(
        None if unchanged else _core.Table(table),
        type(value),
        value.stride(0) == 1,
        _normals(run.steps, channels),
    )


class Run:
    """A step of TO_TENSOR, and the pointwise steps gathered behind it."""

    __slots__ = ("_channels", "_key", "steps")

    def __init__(self, name: str, step: Any, channels: int) -> None:
        self.steps = [step]
        self._channels = channels
        self._key: list[Hashable] = [name, channels, torch.get_default_dtype()]

    def add(self, name: str, step: Any) -> bool:
        """False if the step is not pointwise."""
        settings = settings_of(name, step)
        if settings is None:
            return False
        self.steps.append(step)
        self._key += name, settings
        return True

    def apply(self, image: Image.Image) -> Any:
        """Runs the steps as Python."""
        value = image
        for step in self.steps:
            value = step(value)
        return value

    def keeps_samples(self) -> bool:
        conversion = self.conversion()
        return conversion is not None and conversion.table is None

    def conversion(self) -> Conversion | None:
        """None if the steps fail, or give a shape or type that the engine does not write."""
        key = tuple(self._key)
        try:
            return _cache[key]
        except KeyError:
            if len(_cache) >= _MOST_CACHED:
                _cache.clear()
            conversion = _cache[key] = _tabulate(self, self._channels)
            return conversion
