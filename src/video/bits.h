#pragma once

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"

namespace feedline::video {

// Reads from the highest bit of each byte down. Past the end there are zeros.
class Bits {
 public:
  explicit Bits(Bytes bytes) : bytes_(bytes) {}

  bool flag() {
    const size_t at = next_++;
    return at / 8 < bytes_.size() && (bytes_[at / 8] >> (7 - (at % 8)) & 1) != 0;
  }
  // Requires count <= 32.
  uint32_t number(int count) {
    uint32_t value = 0;
    for (int bit = 0; bit < count; ++bit) value = value << 1 | (flag() ? 1 : 0);
    return value;
  }
  // Exponential Golomb.
  uint32_t golomb() {
    int zeros = 0;
    while (zeros < 31 && !flag()) ++zeros;
    return (1U << zeros) - 1 + number(zeros);
  }
  void skip(size_t count) { next_ += count; }
  [[nodiscard]] bool overran() const { return next_ > 8 * bytes_.size(); }

 private:
  Bytes bytes_;
  size_t next_ = 0;
};

}  // namespace feedline::video
