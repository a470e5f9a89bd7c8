"""Replays what a recipe drew with the libraries' own functions, which are the oracle."""

import torch
from PIL import Image
from timm.data import auto_augment
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as v1_functional

from feedline.loader.image import MAX_PIXELS
from feedline.loader.recipes.program import ImageProgram
from feedline.loader.recipes.stages import tensor_of
from pictures import pillow_rgb


def program_of(*transforms, precision="exact", exif=False, max_pixels=MAX_PIXELS):
    return ImageProgram(transforms, precision, exif, max_pixels, "image")


def make(program, data, *keys):
    """As the loader's native threads do."""
    made = program.native.make(data, keys)
    return [
        tensor_of(values, dtype, shape)
        for (values, shape), dtype in zip(made, program.dtypes, strict=True)
    ]


def python_steps(program):
    return {line.step: line.reason for line in program.explain()[0] if not line.native}


def _mode(number):
    return InterpolationMode(Image.Resampling(number).name.lower())


_TIMM_WARPS = {
    "shear_x": auto_augment.shear_x,
    "shear_y": auto_augment.shear_y,
    "shift_x": auto_augment.translate_x_abs,
    "shift_y": auto_augment.translate_y_abs,
    "shift_x_share": auto_augment.translate_x_rel,
    "shift_y_share": auto_augment.translate_y_rel,
}


def _call(image, name, values, functional, fill, padding_mode, kernel, affine):
    whole = [int(value) for value in values]
    match name:
        case "crop":
            return functional.crop(image, *whole)
        case "pad":
            return functional.pad(image, whole, fill, padding_mode)
        case "resize":
            return functional.resize(image, whole[:2], _mode(whole[2]))
        case "transpose":
            return functional.vflip(image) if whole[0] else functional.hflip(image)
        case "brightness" | "contrast" | "saturation" | "sharpness" | "hue":
            return getattr(functional, f"adjust_{name}")(image, *values)
        case "invert" | "autocontrast" | "equalize":
            return getattr(functional, name)(image)
        case "solarize":
            return functional.solarize(image, *values)
        case "posterize" | "solarize_add":
            return getattr(auto_augment, name)(image, *whole)
        case "blur":
            return auto_augment.gaussian_blur(image, *values)
        case "gaussian_blur":
            return functional.gaussian_blur(image, kernel, values * 2)
        case "gray":
            return functional.rgb_to_grayscale(image, *whole)
        case "rgb":
            return image.convert("RGB")
        case "rotate":
            return functional.rotate(image, values[0], _mode(whole[1]), fill=fill)
        case "affine":
            return functional.affine(
                image, values[0], whole[1:3], values[3], values[4:], fill=fill, **affine
            )
    return _TIMM_WARPS[name](image, values[0], resample=whole[1], fillcolor=fill)


def replay(
    program,
    data,
    key,
    view=0,
    functional=v1_functional,
    fill=0,
    padding_mode="constant",
    kernel=None,
    affine=None,
):
    """The Pillow image that the drawn calls give, and the erased boxes."""
    image, boxes = pillow_rgb(data), []
    for name, values in program.choices(view, *image.size, key):
        if name == "erase":
            boxes.append([int(value) for value in values])
        else:
            image = _call(image, name, values, functional, fill, padding_mode, kernel, affine)
    return image, boxes


def outside(tensor, boxes):
    """With zeros in the boxes."""
    for box in boxes:
        tensor = v1_functional.erase(tensor, *box, torch.zeros(()))
    return tensor
