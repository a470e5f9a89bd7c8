#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/buffer.h"

namespace feedline::io {

// Reads as Object::read_at does.
using Fetch = std::function<size_t(uint64_t offset, std::span<uint8_t> into)>;

// Serves many small reads from few fetches. It reads further ahead while the reads are close, and
// little after a jump. If reads only go forwards, no byte is fetched twice.
class Window {
 public:
  // It reads ahead no further than `end`.
  explicit Window(Fetch fetch, uint64_t end = UINT64_MAX) : fetch_(std::move(fetch)), end_(end) {}

  // Shorter only at the end of the data. Valid until the next call.
  Bytes view(uint64_t offset, size_t size);
  // The same bytes, to keep. What the window lacks goes straight into the result.
  Buffer copy(uint64_t offset, size_t size);

 private:
  static constexpr size_t kLeastAheadBytes = size_t{4} << 10;
  static constexpr size_t kMostAheadBytes = size_t{256} << 10;

  [[nodiscard]] Bytes held_from(uint64_t offset) const;

  Fetch fetch_;
  uint64_t end_;
  uint64_t start_ = 0;
  Buffer held_;
  size_t ahead_bytes_ = kLeastAheadBytes;
};

}  // namespace feedline::io
