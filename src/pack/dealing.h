#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace feedline::pack {

// For each shard, its samples in order. A sample of size 0 is left out. The shards' counts differ
// by one at most. Requires from 1 to as many shards as there are samples.
//
// With a seed, the shuffled samples are dealt in rounds of one for each shard, and in a round the
// largest goes to the lightest shard. So no two shards differ by more than the largest sample.
// With none, the order is kept, and bytes fall as they may.
std::vector<std::vector<uint64_t>> deal(std::span<const uint64_t> sizes, uint64_t shards,
                                        std::optional<uint64_t> seed);

}  // namespace feedline::pack
