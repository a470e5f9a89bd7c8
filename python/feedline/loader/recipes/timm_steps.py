"""Translates timm's transforms of a Pillow image."""

import dataclasses
import functools
import math
from typing import Any

from feedline import _core
from feedline._core import Amount, Op
from feedline.loader import recognise
from feedline.loader.recipes import names, settings
from feedline.loader.recipes.settings import Unsupported, effect, number, require, whole
from feedline.loader.recipes.vision_steps import Translator, as_pillow, random_resized_crop


@dataclasses.dataclass(frozen=True, slots=True)
class _Level:
    """See recipe::Level."""

    scale: float
    offset: float = 0
    truncates: bool = False
    either_sign: bool = False
    limits: tuple[float, float] = (-1e6, 1e6)

    def mapped(self, factor: float, offset: float) -> "_Level":
        """This level's value, times `factor`, plus `offset`."""
        low, high = sorted(limit * factor + offset for limit in self.limits)
        scale, start = self.scale * factor, self.offset * factor + offset
        return dataclasses.replace(self, scale=scale, offset=start, limits=(low, high))

    def within(self, low: float, high: float) -> "_Level":
        least, most = (min(max(limit, low), high) for limit in self.limits)
        return dataclasses.replace(self, limits=(least, most))


# By the names of timm's functions.
_LEVELS = {
    "rotate": _Level(30, either_sign=True),
    "shear": _Level(0.3, either_sign=True),
    "enhance": _Level(1.8, 0.1),
    "enhance_increasing": _Level(0.9, 1, either_sign=True, limits=(0.1, 1e6)),
    "posterize": _Level(4, truncates=True),
    "posterize_increasing": _Level(-4, 4, truncates=True),
    "posterize_original": _Level(4, 4, truncates=True),
    "solarize": _Level(256, truncates=True, limits=(0, 256)),
    "solarize_increasing": _Level(-256, 256, truncates=True, limits=(0, 256)),
    "solarize_add": _Level(110, truncates=True, limits=(0, 128)),
}
_PLAIN_EFFECTS = {"auto_contrast": "autocontrast", "equalize": "equalize", "invert": "invert"}
_EFFECTS = {
    **{name: name for name in ("solarize", "solarize_add", "contrast", "brightness", "sharpness")},
    "color": "saturation",
    "gaussian_blur": "blur",
}
_WARPS = {
    **{name: name for name in ("rotate", "shear_x", "shear_y")},
    **{f"translate_{axis}_abs": f"shift_{axis}" for axis in "xy"},
    **{f"translate_{axis}_rel": f"shift_{axis}_share" for axis in "xy"},
}


def _stock_name(function: Any) -> str:
    if not recognise.is_stock(function):
        raise Unsupported("one of its operations is Python code that Feedline does not know")
    return str(function.__name__)


def _level_of(step: Any) -> _Level:
    function, options = step.level_fn, {}
    if isinstance(function, functools.partial) and not function.args:
        options, function = function.keywords, function.func
    name = _stock_name(function).removeprefix("_").removesuffix("_level_to_arg")
    if name == "translate_abs":
        return _Level(number(step.hparams["translate_const"]), either_sign=True)
    if name == "translate_rel":
        return _Level(number(step.hparams.get("translate_pct", 0.45)), either_sign=True)
    if name == "minmax":
        low, high = number(options.get("min_val", 0)), number(options.get("max_val", 1))
        level = _Level(high - low, low)
        return level.within(low, high) if options.get("clamp", True) else level
    return _LEVELS[name]


def _amount(step: Any, level: _Level) -> Amount:
    centre, deviation = number(step.magnitude), number(step.magnitude_std, most=math.inf)
    if deviation == math.inf:
        magnitude = Amount.uniform(_core.Range(0, centre))
    else:
        magnitude = Amount.normal(centre, max(deviation, 0))
    rule = _core.Level(
        number(step.magnitude_max or 10),
        level.scale,
        level.truncates,
        level.either_sign,
        level.offset,
        _core.Range(*level.limits),
    )
    return Amount.levelled(magnitude, rule)


def _operation(step: Any) -> Op:
    name = _stock_name(step.aug_fn)
    if name in _PLAIN_EFFECTS:
        return effect(_PLAIN_EFFECTS[name])
    level = _level_of(step)
    if name == "posterize":
        return effect("posterize", _amount(step, level.within(0, 8)))
    if name == "desaturate":
        return effect("saturation", _amount(step, level.mapped(-1, 1).within(0, 1)))
    if name == "gaussian_blur_rand":
        return effect("blur", Amount.up_to(0.1, _amount(step, level.mapped(2, 0))))
    if name in _EFFECTS:
        return effect(_EFFECTS[name], _amount(step, level))
    require(step.kwargs.keys() == {"fillcolor", "resample"}, f"the arguments {step.kwargs}")
    fill = step.kwargs["fillcolor"]
    # Pillow reads one number as packed channels.
    require(isinstance(fill, tuple) and len(fill) == 3, f"the fill {fill!r}")
    sampling = settings.sampling(step.kwargs["resample"], settings.colour(fill))
    return Op.warp(_WARPS[name], _amount(step, level), sampling)


def _augment_op(step: Any) -> Op:
    if names.named(step).name != "timm.AugmentOp":
        raise Unsupported("one of its operations is Python code that Feedline does not know")
    return Op.maybe(number(step.prob), _operation(step))


def _rand_augment(step: Any) -> Op:
    ops, count = list(map(_augment_op, step.ops)), whole(step.num_layers, 0, 256)
    if step.choice_weights is None:
        return settings.any_of(ops, count)
    return Op.pick(ops, [number(each, 0) for each in step.choice_weights], count, repeats=False)


def _auto_augment(step: Any) -> Op:
    return settings.any_of([Op.sequence(list(map(_augment_op, ops))) for ops in step.policy])


def _resize_keep_ratio(step: Any) -> Op:
    rule = _core.KeptRatio(
        settings.size(step.size),
        number(step.longest, 0, 1),
        number(step.random_scale_prob),
        settings.ratios(step.random_scale_range),
        bool(step.random_scale_area),
        number(step.random_aspect_prob),
        settings.ratios(step.random_aspect_range),
    )
    return Op.resize_keeping_ratio(rule, settings.resampling(step.interpolation))


def _frame(step: Any) -> tuple[_core.Size, _core.Border]:
    return settings.size(step.size), settings.border(step, [0, 0, 0, 0])


TRANSLATORS: dict[str, Translator] = {
    "timm.RandomResizedCropAndInterpolation": as_pillow(random_resized_crop),
    "timm.ResizeKeepRatio": _resize_keep_ratio,
    "timm.CenterCropOrPad": lambda step: Op.center_crop(*_frame(step)),
    "timm.RandomCropOrPad": lambda step: Op.random_crop_or_pad(*_frame(step)),
    "timm.AugmentOp": _augment_op,
    "timm.RandAugment": _rand_augment,
    "timm.AutoAugment": _auto_augment,
}
