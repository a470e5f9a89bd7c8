#include "loader/arena.h"

#include <algorithm>
#include <bit>

#include "base/buffer.h"
#include "base/geometry.h"

namespace feedline::loader {
namespace {

// Larger blocks would be copied no faster, and the last of a batch is half empty.
constexpr size_t kMostSharedBlockBytes = size_t{32} << 20;

}  // namespace

Room Arena::reserve(BlockPool& pool, size_t samples, size_t bytes) {
  bytes = round_up(bytes, Buffer::kAlignment);
  auto part = std::ranges::find_if(parts, [&](const Part& p) { return p.size - p.used >= bytes; });
  if (part == parts.end()) {
    // Powers of two, so that few sizes wait in the pool.
    const size_t shared = std::min(samples * kLeastSampleBytes, kMostSharedBlockBytes);
    const size_t size = std::bit_ceil(std::max(shared, bytes));
    part = parts.insert(part, {pool.take(size), size, 0});
  }
  const size_t offset = part->used;
  part->used += bytes;
  return {part->block.get() + offset, static_cast<size_t>(part - parts.begin()), offset};
}

}  // namespace feedline::loader
