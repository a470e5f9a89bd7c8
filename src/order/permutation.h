#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/random.h"

namespace feedline::order {

// A random permutation of [0, size) that needs no table: a Feistel network over the next power of
// four, applied again until the result falls within the range.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t key)
      : size_(size),
        key_(key),
        half_bits_(std::max<int>(kLeastHalfBits, static_cast<int>(std::bit_width(size) + 1) / 2)) {}

  // Requires index < size.
  [[nodiscard]] uint64_t operator()(uint64_t index) const {
    const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
    do {
      uint64_t high = index >> half_bits_;
      uint64_t low = index & mask;
      for (uint64_t round = 1; round <= kRounds; ++round) {
        high ^= scramble(key_ + (round * kGoldenRatio) + low) & mask;
        std::swap(high, low);
      }
      index = high << half_bits_ | low;
    } while (index >= size_);
    return index;
  }

 private:
  // A narrower or shallower network favours some of the orders of a small set.
  static constexpr int kLeastHalfBits = 4;
  static constexpr uint64_t kRounds = 6;

  uint64_t size_;
  uint64_t key_;
  int half_bits_;
};

}  // namespace feedline::order
