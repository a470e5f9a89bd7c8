#pragma once

#include <array>

#include "base/pixels.h"
#include "kernels/remap.h"
#include "kernels/taps.h"

namespace feedline::kernels {

// The arguments of Pillow's affine transform. The filter is nearest, bilinear or bicubic.
struct Warp {
  Size size;
  // The point (x, y) of the result shows (m0 x + m1 y + m2, m3 x + m4 y + m5) of the input.
  std::array<double, 6> matrix{1, 0, 0, 0, 1, 0};
  Filter filter = Filter::kNearest;
  Colour fill{};
};

// One window of the result, from any view of a whole image. Every point must fit an int.
Pixels warp(const PixelView& in, const Warp& how, const Rect& window);

}  // namespace feedline::kernels
