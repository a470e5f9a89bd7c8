#include "kernels/formula.h"

#include <bit>
#include <cmath>
#include <cstdint>

namespace feedline::kernels {
namespace {

Formula::Factor in_two_parts(double factor) {
  const auto high = static_cast<float>(factor);
  return {high, static_cast<float>(factor - high)};
}

// The store kernel computes the same.
float times(float value, const Formula::Factor& factor) {
  return std::fma(value, factor.high, value * factor.low);
}

bool gives(const Formula& formula, std::span<const float, 256> values) {
  for (int sample = 0; sample < 256; ++sample) {
    const float scaled = times(static_cast<float>(sample), formula.scale);
    const float value = times(scaled - formula.mean, formula.reciprocal);
    if (std::bit_cast<uint32_t>(value) != std::bit_cast<uint32_t>(values[sample])) return false;
  }
  return true;
}

}  // namespace

std::optional<Formula> find_formula(std::span<const float, 256> values, float mean,
                                    float deviation) {
  if (!std::isnormal(deviation)) return std::nullopt;
  // torchvision's v1 divides by 255, and v2 multiplies by the rounded reciprocal.
  for (const double scale : {1.0 / 255, double{1.0F / 255}, 1.0}) {
    const Formula formula{in_two_parts(scale), mean, in_two_parts(1.0 / deviation)};
    if (gives(formula, values)) return formula;
  }
  return std::nullopt;
}

}  // namespace feedline::kernels
