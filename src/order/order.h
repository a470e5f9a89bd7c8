#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "order/by_shard.h"
#include "order/shuffle.h"

namespace feedline::order {

struct SampleId {
  uint32_t part = 0;
  uint64_t index = 0;

  bool operator==(const SampleId&) const = default;
};

// One source of a mixture, or the only one.
struct Part {
  uint64_t samples = 0;
  // How many of an epoch's positions are its own. It carries on in the next epoch where it stopped,
  // so no sample comes twice before all have come once.
  uint64_t share = 0;
  std::optional<Lanes> lanes;  // None keeps the stored order.
  // With this, the lanes take whole shards.
  std::shared_ptr<const dataset::Sharding> sharding = nullptr;
};

// Which sample comes where, and what it draws: pure functions of the seed, epoch and position.
class Order {
 public:
  // Throws std::invalid_argument for numbers that make no order.
  Order(std::vector<Part> parts, uint64_t seed);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] uint64_t epoch_size() const { return epoch_size_; }
  // Requires position < epoch_size().
  [[nodiscard]] SampleId at(uint64_t epoch, uint64_t position) const;
  // What every random draw for that position is derived from.
  [[nodiscard]] uint64_t key(uint64_t epoch, uint64_t position) const;
  // For a draw that belongs to the epoch as a whole.
  [[nodiscard]] uint64_t epoch_key(uint64_t epoch) const;
  // Requires a part that is streamed.
  [[nodiscard]] dataset::ShardOfTurn stream(uint32_t part) const;

 private:
  [[nodiscard]] uint64_t shuffle_key(uint32_t part, uint64_t pass) const;

  std::vector<Part> parts_;
  // For each part. Null unless it shuffles counted shards.
  std::vector<std::shared_ptr<const ShardShuffle>> shard_shuffles_;
  uint64_t seed_;
  uint64_t epoch_size_ = 0;
};

}  // namespace feedline::order
