"""Translates torchvision's RandAugment, TrivialAugmentWide and AutoAugment.

The magnitudes are read from the object's own table, so they are those of the installed release.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from feedline._core import Amount, Op
from feedline.loader.recipes import settings
from feedline.loader.recipes.settings import Unsupported, effect, number, require, whole
from feedline.loader.recipes.vision_steps import Translator

_ENHANCEMENTS = {
    "Brightness": "brightness",
    "Color": "saturation",
    "Contrast": "contrast",
    "Sharpness": "sharpness",
}
# The table is read for an image of this side. No fixed shift comes near its share of that.
_SIDE = 1 << 20
_MOST_SHIFT_SHARE = 150 / 331


class _Row(NamedTuple):
    magnitudes: list[float]
    signed: bool


def _is_v2(step: Any) -> bool:
    return hasattr(step, "_AUGMENTATION_SPACE")


def _table(step: Any, bins: int) -> dict[str, _Row]:
    if _is_v2(step):
        rows = step._AUGMENTATION_SPACE.items()
        space = {name: (make(bins, _SIDE, _SIDE), signed) for name, (make, signed) in rows}
    elif type(step).__name__ == "TrivialAugmentWide":
        space = step._augmentation_space(bins)
    else:
        space = step._augmentation_space(bins, (_SIDE, _SIDE))
    return {
        name: _Row([] if values is None or values.ndim == 0 else values.tolist(), signed)
        for name, (values, signed) in space.items()
    }


def _shear(name: str, magnitude: float) -> float:
    """The entry of the matrix, after torchvision's detour through degrees."""
    angle = math.radians(math.degrees(math.atan(magnitude)))
    return math.tan(angle) if name == "ShearX" else math.sin(angle) / math.cos(angle)


def _warp(step: Any, name: str, row: _Row, values: list[float]) -> Op:
    axis = name[-1].lower()
    if name == "Rotate":
        kind = "rotate"
    elif name.startswith("Shear"):
        kind, values = f"shear_{axis}", [_shear(name, value) for value in values]
    elif math.isclose(row.magnitudes[-1], _MOST_SHIFT_SHARE * _SIDE, rel_tol=1e-6):
        # By bin, which undoes the table's rounding.
        last = len(row.magnitudes) - 1
        bins = [round(value / row.magnitudes[-1] * last) for value in values]
        kind, values = f"shift_{axis}_whole", [-_MOST_SHIFT_SHARE * each / last for each in bins]
    else:
        require(row.magnitudes[-1] <= 1024, "this range of shifts")
        kind, values = f"shift_{axis}", [-math.trunc(value) for value in values]
    sampling = settings.sampling(step.interpolation, settings.fill_of(step))
    return Op.warp(kind, Amount.listed(values), sampling)


def _operation(step: Any, name: str, row: _Row, bins: Sequence[int]) -> Op:
    """One row of the table, at any one of `bins`."""
    if name == "Identity":
        return settings.NOTHING
    if name in ("AutoContrast", "Equalize", "Invert"):
        return effect(name.lower())
    signs = (1, -1) if row.signed else (1,)
    values = [sign * number(row.magnitudes[each]) for each in bins for sign in signs]
    if name in _ENHANCEMENTS:
        return effect(_ENHANCEMENTS[name], Amount.listed([1.0 + value for value in values]))
    if name == "Posterize":
        return effect("posterize", Amount.listed([number(value, 1, 8) for value in values]))
    if name == "Solarize":
        top = 255.0 if _is_v2(step) else 1.0
        return effect("solarize", Amount.listed([top * value for value in values]))
    if name in ("Rotate", "ShearX", "ShearY", "TranslateX", "TranslateY"):
        return _warp(step, name, row, values)
    raise Unsupported(f"Feedline has no native version of its operation {name}")


def _rand_augment(step: Any) -> Op:
    table = _table(step, whole(step.num_magnitude_bins, least=2))
    ops = [_operation(step, name, row, [step.magnitude]) for name, row in table.items()]
    return settings.any_of(ops, whole(step.num_ops, 0, 256))


def _trivial_augment(step: Any) -> Op:
    bins = whole(step.num_magnitude_bins, least=2)
    table = _table(step, bins)
    return settings.any_of([_operation(step, *entry, range(bins)) for entry in table.items()])


def _auto_augment(step: Any) -> Op:
    table = _table(step, 10)

    def entry(name: str, probability: float, magnitude: int) -> Op:
        return Op.maybe(number(probability), _operation(step, name, table[name], [magnitude]))

    policies = step._policies if _is_v2(step) else step.policies
    return settings.any_of([Op.sequence([entry(*each) for each in policy]) for policy in policies])


TRANSLATORS: dict[str, Translator] = {
    f"{version}.{name}": translate
    for version in ("v1", "v2")
    for name, translate in (
        ("RandAugment", _rand_augment),
        ("TrivialAugmentWide", _trivial_augment),
        ("AutoAugment", _auto_augment),
    )
}
