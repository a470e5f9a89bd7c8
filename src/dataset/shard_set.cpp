#include "dataset/shard_set.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/shard_sample.h"

namespace feedline::dataset {

ShardSet::ShardSet(ShardList list, const std::vector<uint64_t>& counts,
                   std::vector<std::string> extensions, bool streamed)
    : objects_(std::move(list.objects)), columns_(std::move(extensions)), by_shard_(list.by_shard) {
  if (counts.size() != objects_.size()) throw std::invalid_argument("each shard needs a count");
  columns_.emplace_back(kKeyColumn);
  Sharding sharding;
  sharding.starts = {0};
  sharding.streamed = streamed;
  uint64_t stored_bytes = 0;
  for (size_t shard = 0; shard < objects_.size(); ++shard) {
    const store::Stamped& each = objects_[shard];
    names_.push_back(store::shown(each.location));
    is_remote_ = is_remote_ || store::is_remote(each.location);
    stamp_ = digest(bytes_of(store::identity_of(each)), stamp_);
    stored_bytes += each.stamp.size;
    sharding.starts.push_back(sharding.starts.back() + counts[shard]);
  }
  if (sharding.starts.back() == 0)
    throw BadData(names_[0] + " and the other shards hold no sample");
  sharding.sample_bytes = std::max<uint64_t>(stored_bytes / sharding.starts.back(), 1);
  sharding_ = std::make_shared<Sharding>(std::move(sharding));
  home_ = is_remote_ ? store::Home::of(list.store, stamp_) : store::Home{list.store, nullptr};
}

Locality ShardSet::locality() const {
  constexpr uint64_t kRunSamples = 64;
  constexpr uint64_t kRunBytes = uint64_t{8} << 20;
  return {.run = std::clamp<uint64_t>(kRunBytes / mean_sample_bytes(), 1, kRunSamples)};
}

uint32_t ShardSet::shard_of(uint64_t sample) const {
  const std::vector<uint64_t>& starts = sharding_->starts;
  return static_cast<uint32_t>(std::ranges::upper_bound(starts, sample) - starts.begin() - 1);
}

std::string ShardSet::describe(uint64_t sample) const {
  const uint32_t shard = shard_of(sample);
  return name(shard) + ", sample number " + std::to_string(sample - first_sample(shard));
}

Distance ShardSet::distance() const {
  return {is_remote_ ? home_.store->settings().concurrency : 0, mean_sample_bytes()};
}

std::unique_ptr<Reader> ShardSet::select(const std::vector<Column>& wanted, uint64_t places) const {
  const std::string holder = names_[0] + (names_.size() > 1 ? ", like the other shards," : "");
  std::vector<Selector> selectors(wanted.begin(), wanted.end());
  for (const Selector& selector : selectors) {
    if (selector.is_key() && selector.media()) {
      throw BadData("The column '__key__' holds no media. Use one of " + listed(columns_));
    }
    if (columns_.size() <= kMostColumns && !selector.matches_any(columns_)) {
      throw BadData(
          no_such_member(holder, selector, columns_) +
          (guesses_columns() ? ". Only the first samples of a few shards were looked at" : ""));
    }
  }
  return read_with(std::move(selectors), std::min<uint64_t>(places, UINT32_MAX));
}

}  // namespace feedline::dataset
