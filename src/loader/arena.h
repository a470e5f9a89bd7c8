#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "loader/block_pool.h"

namespace feedline::loader {

// Where a sample's part of an arena lies.
struct Room {
  uint8_t* data = nullptr;
  size_t block = 0;
  size_t offset = 0;
};

// One batch's memory for an output whose samples differ in size. They lie end to end in a few
// blocks, so that a few copies take them all to a device. Not thread-safe.
struct Arena {
  // Blocks are sized for samples of this many bytes, so a smaller one counts as that.
  static constexpr size_t kLeastSampleBytes = size_t{128} << 10;

  struct Part {
    std::shared_ptr<uint8_t> block;
    size_t size = 0;
    size_t used = 0;
  };

  // Aligned as a Buffer is. `samples` is the batch's number of them.
  Room reserve(BlockPool& pool, size_t samples, size_t bytes);

  std::vector<Part> parts;
};

}  // namespace feedline::loader
