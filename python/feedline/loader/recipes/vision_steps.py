"""Translates torchvision's single transforms of a Pillow image, v1 and v2."""

import functools
from collections.abc import Callable
from typing import Any

from feedline._core import AffineRanges, Amount, Op, Range, Resampling, Size
from feedline.loader.recipes import settings
from feedline.loader.recipes.settings import effect, exactly, interval, number, require, whole


def _resize(step: Any, resampling: Resampling) -> Op:
    wanted = step.size
    if isinstance(wanted, list | tuple) and len(wanted) == 2:
        require(step.max_size is None, "both two sides and a max_size")
        return Op.resize(settings.size(wanted), resampling)
    if isinstance(wanted, list | tuple):
        (wanted,) = wanted
    if wanted is None:
        return Op.resize_shorter(None, whole(step.max_size), resampling)
    longest = None if step.max_size is None else whole(step.max_size, least=wanted + 1)
    return Op.resize_shorter(whole(wanted), longest, resampling)


def random_region(step: Any) -> Op:
    return Op.random_region(interval(step.scale, least=0), settings.ratios(step.ratio))


def random_resized_crop(step: Any, resampling: Resampling) -> Op:
    return Op.sequence([random_region(step), Op.resize(settings.size(step.size), resampling)])


def _pad(step: Any) -> Op:
    return Op.pad(settings.border(step, settings.margins(step.padding)))


def _random_crop(step: Any, v2: bool) -> Op:
    size, needed = settings.size(step.size), bool(step.pad_if_needed)
    if step.padding is None and not needed:
        return Op.random_crop(size, settings.BLACK, False)
    if not v2:  # It pads twice, which shows in a reflection.
        crop = Op.random_crop(size, settings.border(step, [0, 0, 0, 0]), needed)
        return Op.sequence([_pad(step), crop])
    left, right, top, bottom = settings.margins(step.padding)
    return Op.random_crop(size, settings.border(step, [left, top, right, bottom]), needed)


def _colour_jitter(step: Any) -> Op:
    limits = {"brightness": (0, 1e6), "contrast": (0, 1e6), "saturation": (0, 1e6)}
    ops = [
        effect(name, Amount.uniform(interval(ends, *limits.get(name, (-0.5, 0.5)))))
        for name in (*limits, "hue")
        if (ends := getattr(step, name)) is not None
    ]
    return settings.in_any_order(ops)


def _grayscale(step: Any) -> Op:
    require(step.num_output_channels in (1, 3), "this number of channels")
    return Op.gray(step.num_output_channels)


def _gaussian_blur(step: Any) -> Op:
    width, height = map(whole, step.kernel_size)
    return Op.kernel_blur(Size(width, height), interval(step.sigma, least=1e-5))


def _random_rotation(step: Any) -> Op:
    require(not step.expand and step.center is None, "expand or center")
    sampling = settings.sampling(step.interpolation, settings.fill_of(step))
    return Op.warp("rotate", Amount.uniform(interval(step.degrees)), sampling)


def _random_affine(step: Any, v2: bool) -> Op:
    shear = [*(step.shear or ()), 0, 0, 0, 0]
    ranges = AffineRanges(
        interval(step.degrees),
        [number(share, 0, 1) for share in step.translate or (0, 0)],
        Range(1, 1) if step.scale is None else settings.ratios(step.scale),
        interval(shear[:2]),
        interval(shear[2:4]),
        None if step.center is None else [number(each) for each in step.center],
        v2,
    )
    return Op.random_affine(ranges, settings.sampling(step.interpolation, settings.fill_of(step)))


Translator = Callable[[Any], Op]


def _sometimes(translate: Translator) -> Translator:
    return lambda step: Op.maybe(number(step.p), translate(step))


def as_pillow(resizer: Callable[[Any, Resampling], Op]) -> Translator:
    return lambda step: resizer(step, settings.resampling(step.interpolation))


RESIZERS: dict[str, Callable[[Any, Resampling], Op]] = {
    **dict.fromkeys(("v1.Resize", "v2.Resize"), _resize),
    **dict.fromkeys(("v1.RandomResizedCrop", "v2.RandomResizedCrop"), random_resized_crop),
    "fl.PatchBudget": lambda step, resampling: Op.resize_to_budget(step.rule(), resampling),
}
_IN_BOTH_VERSIONS: dict[str, Translator] = {
    "CenterCrop": lambda step: Op.center_crop(settings.size(step.size), settings.BLACK),
    "Pad": _pad,
    "RandomHorizontalFlip": _sometimes(lambda _: Op.flip(vertically=False)),
    "RandomVerticalFlip": _sometimes(lambda _: Op.flip(vertically=True)),
    "RandomRotation": _random_rotation,
    "ColorJitter": _colour_jitter,
    "Grayscale": _grayscale,
    "RandomGrayscale": _sometimes(lambda _: Op.gray(0)),
    "GaussianBlur": _gaussian_blur,
    "RandomSolarize": _sometimes(lambda step: effect("solarize", exactly(step.threshold))),
    "RandomPosterize": _sometimes(lambda step: effect("posterize", exactly(step.bits, 1, 8))),
    "RandomInvert": _sometimes(lambda _: effect("invert")),
    "RandomAutocontrast": _sometimes(lambda _: effect("autocontrast")),
    "RandomEqualize": _sometimes(lambda _: effect("equalize")),
    "RandomAdjustSharpness": _sometimes(
        lambda step: effect("sharpness", exactly(step.sharpness_factor))
    ),
}
TRANSLATORS: dict[str, Translator] = {
    **{f"{v}.{name}": each for v in ("v1", "v2") for name, each in _IN_BOTH_VERSIONS.items()},
    **{name: as_pillow(resizer) for name, resizer in RESIZERS.items()},
    "v1.RandomCrop": functools.partial(_random_crop, v2=False),
    "v2.RandomCrop": functools.partial(_random_crop, v2=True),
    "v1.RandomAffine": functools.partial(_random_affine, v2=False),
    "v2.RandomAffine": functools.partial(_random_affine, v2=True),
    "v2.RGB": lambda _: Op.to_rgb(),
    "v2.Identity": lambda _: settings.NOTHING,
    "nn.Identity": lambda _: settings.NOTHING,
}
