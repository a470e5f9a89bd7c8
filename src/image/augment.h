#pragma once

#include "base/pixels.h"
#include "image/steps.h"

// The steps of augmentation, on pixels. Gray may arrive as one channel where the plan says three,
// and is widened only by a step that colours it. No step writes to its input, which may be shared.
namespace feedline::image {

// Each gives an image of the size of `in`, which is planar, and takes its edge for the image's.
Pixels filtered(const Lookup& step, Pixels in);
Pixels filtered(const Enhance& step, Pixels in);
Pixels filtered(const ShiftHue& step, Pixels in);
Pixels filtered(const AutoContrast& step, Pixels in);
Pixels filtered(const Equalize& step, Pixels in);
Pixels filtered(const GaussianBlur& step, Pixels in);
Pixels filtered(const KernelBlur& step, Pixels in);

// How far from a pixel of its result a step looks, along each axis.
inline constexpr Size kEverywhere{1 << 24, 1 << 24};
Size reach(const Lookup& step);
Size reach(const Enhance& step);
Size reach(const ShiftHue& step);
Size reach(const AutoContrast& step);
Size reach(const Equalize& step);
Size reach(const GaussianBlur& step);
Size reach(const KernelBlur& step);

// With the channels that `fill` needs.
Pixels widened_for(Pixels in, const Colour& fill);

}  // namespace feedline::image
