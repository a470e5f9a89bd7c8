#include "order/by_shard.h"

#include <algorithm>
#include <utility>

#include "base/geometry.h"
#include "base/random.h"
#include "order/permutation.h"

namespace feedline::order {
namespace {

// Each has a connection and a few blocks in memory.
constexpr uint64_t kLanesARank = 16;
// What the runs of a rank's lanes take together.
constexpr uint64_t kRunsBytes = uint64_t{128} << 20;
constexpr uint64_t kLongestRun = 1024;
constexpr uint64_t kLeastRunsARound = 8;

// `length` is that of the lane.
uint64_t shuffled_in_run(const LanePlace& at, uint64_t length, uint64_t run, uint64_t key) {
  const uint64_t start = at.place - (at.place % run);
  const Permutation shuffle(std::min(run, length - start), derive(derive(key, at.lane), start));
  return start + shuffle(at.place - start);
}

// A stream's last turn of a round may have fewer shards than lanes, and the others then start the
// next round early. Down to a quarter of `most`, this gives the lanes a rank that leave the fewest.
uint64_t least_wasteful(uint64_t most, uint64_t shards, uint64_t ranks) {
  constexpr uint64_t kHarmlessOneIn = 50;
  const auto early = [&](uint64_t own) { return round_up(shards, own * ranks) - shards; };
  uint64_t best = most;
  for (uint64_t own = most; own > most / 4 && early(best) * kHarmlessOneIn > shards; --own) {
    if (early(own) < early(best)) best = own;
  }
  return best;
}

}  // namespace

Lanes choose_shard_lanes(const dataset::Sharding& sharding, uint64_t batch_size, uint64_t ranks) {
  // A stream's lanes start at the starts of shards, and would repeat each other's if they were
  // more.
  uint64_t own = std::clamp<uint64_t>(sharding.shards() / ranks, 1, kLanesARank);
  // A small batch takes from its lanes in turn, which only a single rank can.
  if (ranks > 1) own = std::min(own, batch_size);
  if (sharding.streamed) own = least_wasteful(own, sharding.shards(), ranks);
  const uint64_t columns = ranks > 1 || batch_size >= own ? batch_size * ranks : own;
  const uint64_t count = sharding.streamed ? std::min(own * ranks, sharding.shards()) : own * ranks;
  uint64_t run = std::min(kRunsBytes / own / sharding.sample_bytes, kLongestRun);
  // A run across the end of a stream's round mixes it with the next, so that part is kept small.
  if (sharding.streamed) run = std::min(run, sharding.starts.back() / count / kLeastRunsARound);
  return {std::max<uint64_t>(run, 1), columns, count};
}

uint64_t ShardShuffle::at(uint64_t position, uint64_t key) const {
  const std::vector<uint64_t>& starts = sharding_->starts;
  const LanePlace place = lane_place(position, lanes_);
  const uint64_t before = samples_before(place.lane, starts.back(), lanes_);
  const uint64_t length = samples_before(place.lane + 1, starts.back(), lanes_) - before;
  const uint64_t along = before + shuffled_in_run(place, length, lanes_.run, key);

  const Permutation shard_at(sharding_->shards(), key);
  const std::scoped_lock lock(mutex_);
  const auto is_missing = [&] { return tables_[0].key != key || tables_[0].ends.empty(); };
  if (is_missing()) std::swap(tables_[0], tables_[1]);
  if (is_missing()) {
    tables_[0] = {key, {}};
    for (uint64_t turn = 0, end = 0; turn < sharding_->shards(); ++turn) {
      const uint64_t shard = shard_at(turn);
      tables_[0].ends.push_back(end += starts[shard + 1] - starts[shard]);
    }
  }
  const auto end = std::ranges::upper_bound(tables_[0].ends, along);
  return starts[shard_at(end - tables_[0].ends.begin()) + 1] - (*end - along);
}

uint64_t streamed_sample(uint64_t position, const Lanes& lanes, uint64_t key) {
  const LanePlace place = lane_place(position, lanes);
  return ((shuffled_in_run(place, UINT64_MAX, lanes.run, key) * lanes.count) + place.lane) %
         dataset::kSpareSample;
}

dataset::ShardOfTurn streamed_shards(uint64_t shards, const Lanes& lanes, uint64_t key) {
  return [shards, count = lanes.count, key](uint64_t lane, uint64_t turn) {
    const uint64_t dealt = (turn * count) + lane;
    return static_cast<uint32_t>(Permutation(shards, derive(~key, dealt / shards))(dealt % shards));
  };
}

uint64_t spare_sample(const dataset::Sharding& sharding, uint64_t key) {
  Random random(key);
  const auto end = std::ranges::upper_bound(sharding.starts, random.below(sharding.starts.back()));
  const uint64_t place = random.below(std::min(dataset::kSparesAShard, end[0] - end[-1]));
  const uint64_t shard = end - sharding.starts.begin() - 1;
  return sharding.streamed ? dataset::kSpareSample + (shard * dataset::kSparesAShard) + place
                           : end[-1] + place;
}

}  // namespace feedline::order
