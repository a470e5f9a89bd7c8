#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "dataset/shard_index.h"
#include "dataset/shard_set.h"

namespace feedline::dataset {

// Where a sample lies in a plain tar, with its headers.
struct Placement {
  uint32_t shard = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  // Shows whether the index is really that of the shard.
  uint32_t key_check = 0;
  std::span<const ShardLink> links;
};

uint32_t key_check(std::string_view key);

// Thread-safe. It may use the source, which the reader keeps alive.
using Placer = std::function<Placement(const store::Access&, uint64_t sample)>;

// Fetches exactly the samples' bytes, neighbours in one request, and caches each sample by itself.
std::unique_ptr<Reader> make_range_reader(std::shared_ptr<const ShardSet> source,
                                          std::vector<Selector> selectors, Placer placer);

}  // namespace feedline::dataset
