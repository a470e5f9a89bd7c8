#include "order/order.h"

#include <stdexcept>
#include <utility>

#include "base/random.h"

namespace feedline::order {
namespace {

enum Stream : uint8_t { kShuffleStream = 1, kSampleStream = 2, kEpochStream = 3 };

// Within these, no product in this folder overflows.
constexpr uint64_t kMostSamples = uint64_t{1} << 48;
constexpr uint64_t kMostColumns = uint64_t{1} << 31;

bool is_sound(const Part& part) {
  if (part.samples == 0 || part.samples > kMostSamples || part.share > kMostSamples) return false;
  if (const auto& sharding = part.sharding) {
    if (sharding->starts.back() != part.samples || (sharding->streamed && !part.lanes))
      return false;
  }
  const Lanes lanes = part.lanes.value_or(Lanes{});
  return lanes.run > 0 && lanes.count > 0 && lanes.count <= lanes.columns &&
         lanes.columns <= kMostColumns;
}

}  // namespace

Order::Order(std::vector<Part> parts, uint64_t seed) : parts_(std::move(parts)), seed_(seed) {
  for (const Part& part : parts_) {
    if (!is_sound(part)) throw std::invalid_argument("a source's size or lanes are out of range");
    epoch_size_ += part.share;
    const bool counted = part.lanes && part.sharding && !part.sharding->streamed;
    shard_shuffles_.push_back(counted ? std::make_shared<ShardShuffle>(part.sharding, *part.lanes)
                                      : nullptr);
  }
  if (epoch_size_ == 0) throw std::invalid_argument("an epoch has no samples");
}

SampleId Order::at(uint64_t epoch, uint64_t position) const {
  // Each part takes its share, evenly spaced, of the positions that those before it have left.
  uint32_t number = 0;
  for (uint64_t left = epoch_size_; parts_[number].share < left; left -= parts_[number++].share) {
    const uint64_t taken = scaled(position, parts_[number].share, left);
    if (scaled(position + 1, parts_[number].share, left) > taken) {
      position = taken;
      break;
    }
    position -= taken;
  }
  const Part& part = parts_[number];
  if (part.lanes && part.sharding && part.sharding->streamed) {
    // Alone, it gives whole rows to each epoch, so that its lanes stay with their ranks.
    const bool in_rows = parts_.size() == 1 && part.share >= part.lanes->columns;
    const uint64_t given = part.share - (in_rows ? part.share % part.lanes->columns : 0);
    return {number,
            streamed_sample((epoch * given) + position, *part.lanes, shuffle_key(number, 0))};
  }
  const __uint128_t drawn = (__uint128_t{epoch} * part.share) + position;
  const auto index = static_cast<uint64_t>(drawn % part.samples);
  if (!part.lanes) return {number, index};
  const auto pass = static_cast<uint64_t>(drawn / part.samples);
  const uint64_t key = shuffle_key(number, pass);
  if (const auto& by_shard = shard_shuffles_[number]) return {number, by_shard->at(index, key)};
  return {number, shuffled(index, part.samples, *part.lanes, key)};
}

uint64_t Order::shuffle_key(uint32_t part, uint64_t pass) const {
  return derive(derive(derive(seed_, kShuffleStream), part), pass);
}

dataset::ShardOfTurn Order::stream(uint32_t part) const {
  const Part& own = parts_[part];
  return streamed_shards(own.sharding->shards(), own.lanes.value_or(Lanes{}), shuffle_key(part, 0));
}

uint64_t Order::key(uint64_t epoch, uint64_t position) const {
  return derive(derive(derive(seed_, kSampleStream), epoch), position);
}

uint64_t Order::epoch_key(uint64_t epoch) const {
  return derive(derive(seed_, kEpochStream), epoch);
}

}  // namespace feedline::order
