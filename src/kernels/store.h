#pragma once

#include <cstddef>
#include <cstdint>

#include "base/pixels.h"
#include "kernels/formula.h"

namespace feedline::kernels {

// What each 8-bit sample becomes: `channels` runs of 256 values of 1, 2 or 4 bytes. Scaling,
// normalisation and the change of type are all one look-up, and so exact for any arithmetic.
struct ValueTable {
  const void* values = nullptr;  // Null keeps the samples as they are.
  size_t value_bytes = 1;
  // Null, or for each channel one that gives its values.
  const Formula* formulas = nullptr;
};

// Writes any view of 1 or 3 channels densely, as CHW or HWC. `out` must be aligned for its values.
// Nothing is written past the last value, so `out` may be one sample's part of a batch.
void store(const PixelView& in, Layout layout, const ValueTable& table, void* out);

// A copy of any view of 1 or 3 channels, which the resampling kernels can read.
Pixels packed(const PixelView& in, Layout layout);

}  // namespace feedline::kernels
