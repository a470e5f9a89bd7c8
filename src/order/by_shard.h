#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "dataset/source.h"
#include "order/shuffle.h"

namespace feedline::order {

// A shuffle for shards that can only be read forwards. The shards are shuffled and laid end to end,
// and each lane takes one stretch of that. Within a lane, each `run` samples in a row are shuffled.
// Loader states rely on none of this changing, but for choose_shard_lanes.

// Lanes that each belong to one of `ranks`, which all have `batch_size`.
Lanes choose_shard_lanes(const dataset::Sharding& sharding, uint64_t batch_size, uint64_t ranks);

// Thread-safe.
class ShardShuffle {
 public:
  ShardShuffle(std::shared_ptr<const dataset::Sharding> sharding, const Lanes& lanes)
      : sharding_(std::move(sharding)), lanes_(lanes) {}

  // Requires a position below the number of samples.
  [[nodiscard]] uint64_t at(uint64_t position, uint64_t key) const;

 private:
  struct Table {
    uint64_t key = 0;
    // Where each shard ends, in their shuffled order.
    std::vector<uint64_t> ends;
  };

  std::shared_ptr<const dataset::Sharding> sharding_;
  Lanes lanes_;
  mutable std::mutex mutex_;
  // Of the last two passes, the latest first.
  mutable std::array<Table, 2> tables_;
};

// With no counts, a lane takes whole shards in turn, without end. Every shard is dealt once before
// any is dealt again. The position runs on through the epochs.
uint64_t streamed_sample(uint64_t position, const Lanes& lanes, uint64_t key);
dataset::ShardOfTurn streamed_shards(uint64_t shards, const Lanes& lanes, uint64_t key);

// A sample that is cheap to reach without an index: one of the first of any shard.
uint64_t spare_sample(const dataset::Sharding& sharding, uint64_t key);

}  // namespace feedline::order
