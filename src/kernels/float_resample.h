#pragma once

#include <vector>

#include "base/pixels.h"

// Resampling in single precision, rounded at each operation as torch's antialiased resize is.
namespace feedline::kernels {

// The inputs along one axis that make one output.
struct FloatTaps {
  int first = 0;
  std::vector<float> weights;
  // Products from this one on are fused with their addition.
  int first_fused = 0;
};
using FloatAxis = std::vector<FloatTaps>;

// Runs `across` and then `down`, whose taps must lie inside `in`. Fills `out` with a dense plane
// for each channel, neither clamped nor rounded.
void resample_to_floats(Pixels in, const FloatAxis& across, const FloatAxis& down, float* out);

}  // namespace feedline::kernels
