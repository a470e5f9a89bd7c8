#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/taps.h"

namespace feedline::kernels {

// Short taps, arranged so that one byte shuffle of a row gives a pair of inputs to each of four
// neighbouring outputs.
struct Quads {
  static constexpr int kMostPairs = 6;
  // Outputs come in multiples of this. Those past the taps have no weight.
  static constexpr int kMultiple = 32;

  struct Quad {
    // The first input that any of the four reads.
    int first = 0;
    // For each output, a shuffle that widens its first two inputs, counted from `first`.
    std::array<uint32_t, 4> shuffle{};
    std::array<std::array<uint32_t, 4>, kMostPairs> weights{};
  };

  int short_bits = 0;
  int pairs = 0;
  std::vector<Quad> quads;
};

// Empty unless the weights are short, and the taps few and near enough: a shrinking by 4 at most.
std::optional<Quads> make_quads(const Taps& taps);

}  // namespace feedline::kernels
