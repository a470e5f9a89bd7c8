#pragma once

#include "recipe/op.h"

// Ops that choose, add or rearrange pixels and compute none.
namespace feedline::recipe {

Op pad(const image::Pad& margins);

// A smaller image is first padded evenly, in the mode and the fill of `border`.
Op center_crop(Size size, const image::Pad& border);

// From the image with `margins`. With `pad_if_needed`, what still lacks is added on both sides.
Op random_crop(Size size, const image::Pad& margins, bool pad_if_needed);

// timm's RandomCropOrPad: a smaller image lands at a random place.
Op random_crop_or_pad(Size size, const image::Pad& border);

// The crop of a RandomResizedCrop: ten random tries, then the centre.
Op random_region(Range area, Range aspect);

// Declines an image that does not cover `size`.
Op require_size(Size size);

Op transpose(image::Transposition method);

}  // namespace feedline::recipe
