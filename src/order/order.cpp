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
  const Lanes lanes = part.lanes.value_or(Lanes{});
  return lanes.run > 0 && lanes.count > 0 && lanes.count <= lanes.columns &&
         lanes.columns <= kMostColumns;
}

}  // namespace

Order::Order(std::vector<Part> parts, uint64_t seed) : parts_(std::move(parts)), seed_(seed) {
  for (const Part& part : parts_) {
    if (!is_sound(part)) throw std::invalid_argument("a source's size or lanes are out of range");
    epoch_size_ += part.share;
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
  const __uint128_t drawn = (__uint128_t{epoch} * part.share) + position;
  const auto index = static_cast<uint64_t>(drawn % part.samples);
  if (!part.lanes) return {number, index};
  const auto pass = static_cast<uint64_t>(drawn / part.samples);
  const uint64_t key = derive(derive(derive(seed_, kShuffleStream), number), pass);
  return {number, shuffled(index, part.samples, *part.lanes, key)};
}

uint64_t Order::key(uint64_t epoch, uint64_t position) const {
  return derive(derive(derive(seed_, kSampleStream), epoch), position);
}

uint64_t Order::epoch_key(uint64_t epoch) const {
  return derive(derive(seed_, kEpochStream), epoch);
}

}  // namespace feedline::order
