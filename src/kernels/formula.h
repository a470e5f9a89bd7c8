#pragma once

#include <optional>
#include <span>

namespace feedline::kernels {

// (sample * scale - mean) * reciprocal, where a factor has two parts so that it can stand for a
// division. It takes less time than a look-up of floats does.
struct Formula {
  struct Factor {
    float high = 1;
    float low = 0;
  };

  Factor scale;
  float mean = 0;
  Factor reciprocal;
};

// A formula that gives every one of `values` to the bit, if they are samples that were perhaps
// scaled to [0, 1], and then normalised so.
std::optional<Formula> find_formula(std::span<const float, 256> values, float mean,
                                    float deviation);

}  // namespace feedline::kernels
