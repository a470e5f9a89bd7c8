#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/pixels.h"

// Moves samples without mixing them. Every PixelView here is planar.
namespace feedline::kernels {

// Red, green and blue. A gray image takes the first.
using Colour = std::array<uint8_t, 3>;

// What lies beyond an image's edge, as NumPy's pad names it.
enum class Border : uint8_t { kConstant, kEdge, kReflect, kSymmetric };

// For each column of a result, or each row, the one of the input that it shows.
using AxisMap = std::vector<int>;
inline constexpr int kOutside = -1;

// The same pixels, which are copied only if their rows are not runs of one channel.
Pixels as_planar(Pixels in);

// The map of the positions [begin, end) along an axis of `side` samples.
AxisMap extended_axis(int begin, int end, int side, Border border);

Pixels remap(const PixelView& in, const AxisMap& columns, const AxisMap& rows, const Colour& fill);

// With `margin` more columns and rows on each side.
Pixels with_border(const PixelView& in, Size margin, Border border);

Pixels transpose(const PixelView& in);

}  // namespace feedline::kernels
