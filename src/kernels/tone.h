#pragma once

#include <array>
#include <cstdint>

#include "base/pixels.h"

// Changes of tone. Every view here is planar.
namespace feedline::kernels {

using Histogram = std::array<uint32_t, 256>;

// Each of one channel.
Histogram histogram(const PixelView& plane);
uint64_t sum(const PixelView& plane);

// `tables` has 256 values for all channels, or 256 for each.
Pixels look_up(const PixelView& in, Bytes tables);

// Pillow's blend(base, in, factor). `base` has the shape of `in`, or is one level of gray.
Pixels blend(const PixelView& base, const PixelView& in, float factor);
Pixels blend(uint8_t base, const PixelView& in, float factor);

}  // namespace feedline::kernels
