#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/random.h"
#include "order/permutation.h"
#include "order/schedule.h"

namespace feedline::order {
namespace {

using Indices = std::vector<uint64_t>;

bool has_each_once(Indices indices) {
  std::ranges::sort(indices);
  Indices all(indices.size());
  std::iota(all.begin(), all.end(), 0);
  return indices == all;
}

// Each global batch of an epoch, without padding, and with a mark after each row.
std::vector<Indices> joined(const Order& order, const std::shared_ptr<const Batching>& batching,
                            Split split, Cursor from) {
  std::vector<Indices> batches;
  for (split.rank = 0; split.rank < split.world_size; ++split.rank) {
    const Schedule schedule(order, batching, split);
    Schedule::Walk walk(schedule, from);
    size_t count = 0;
    for (auto share = walk.next(); share; share = walk.next()) {
      if (split.rank == 0) batches.emplace_back();
      EXPECT_FALSE(share->entries.empty());
      EXPECT_TRUE(!share->padding || schedule.may_pad_from(from));
      Indices& batch = batches.at(count++);
      for (const Entry& entry : share->entries) {
        if (!share->padding) batch.push_back(entry.sample.index);
      }
    }
    EXPECT_EQ(count, batches.size());
    EXPECT_EQ(count, schedule.batches_from(from));
  }
  return batches;
}

TEST(Shuffle, GivesEverySampleOnceForAnyLanes) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const uint64_t samples = 1 + random.below(700);
    const uint64_t columns = 1 + random.below(90);
    const Lanes lanes{1 + random.below(40), columns, 1 + random.below(columns)};
    const uint64_t key = random.next();
    Indices indices;
    for (uint64_t at = 0; at < samples; ++at) indices.push_back(shuffled(at, samples, lanes, key));
    ASSERT_TRUE(has_each_once(indices)) << samples << " " << lanes.run << " " << columns;
  }
}

TEST(Shuffle, FavoursNoOrderOfASmallSet) {
  constexpr int kTries = 12000;
  std::map<Indices, double> counts;
  for (uint64_t key = 0; key < kTries; ++key) {
    const Permutation permutation(4, derive(0, key));
    ++counts[{permutation(0), permutation(1), permutation(2), permutation(3)}];
  }
  double chi_squared = 0;
  for (const auto& [order, count] : counts) chi_squared += (count - 500) * (count - 500) / 500;
  EXPECT_EQ(counts.size(), 24);
  EXPECT_LT(chi_squared, 49.7);  // The 99.9th percentile for 23 degrees of freedom.
}

TEST(Shuffle, GivesEachRankRunsOfItsOwn) {
  constexpr uint64_t kSamples = 100'000;
  for (const uint64_t world_size : {1, 2, 6}) {
    const Lanes lanes = choose_lanes(kSamples, {.run = 64}, 48);
    const Schedule schedule(Order({{kSamples, kSamples, lanes}}, 3), std::make_shared<Batching>(),
                            {48 / world_size, world_size - 1, world_size, true});
    std::set<uint64_t> seen;
    size_t continued = 0;
    Schedule::Walk walk(schedule, {});
    for (auto share = walk.next(); share; share = walk.next()) {
      for (const Entry& entry : share->entries) {
        continued += seen.count(entry.sample.index - 1);
        seen.insert(entry.sample.index);
      }
    }
    EXPECT_GT(continued, seen.size() * 96 / 100);
  }
}

TEST(Order, MixesExactlyAndGoesThroughEachSourceBeforeRepeating) {
  const Order order({{10, 25, Lanes{}}, {70, 7, Lanes{}}, {5, 0, Lanes{}}, {40, 68, std::nullopt}},
                    9);
  std::vector<Indices> drawn(4);
  for (uint64_t epoch = 0; epoch < 10; ++epoch) {
    for (uint64_t at = 0; at < 100; ++at) {
      const auto [part, index] = order.at(epoch, at);
      drawn[part].push_back(index);
      EXPECT_NEAR(static_cast<double>(drawn[3].size()),
                  0.68 * static_cast<double>((epoch * 100) + at + 1), 2);
    }
  }
  for (size_t part = 0; part < 4; ++part) {
    const auto samples = static_cast<ptrdiff_t>(order.parts()[part].samples);
    ASSERT_EQ(drawn[part].size(), 10 * order.parts()[part].share);
    for (auto each = drawn[part].begin(); each != drawn[part].end(); each += samples) {
      EXPECT_TRUE(has_each_once({each, each + samples}));
    }
  }
}

TEST(Schedule, GivesTheSameGlobalBatchesOnAnyRanksAndFromAnyCursor) {
  Random random(2);
  for (int round = 0; round < 45; ++round) {
    const uint64_t samples = 1 + random.below(round < 42 ? 200 : 9000);
    auto batching = std::make_shared<Batching>(
        Batching{static_cast<Batching::Kind>(round % 3), 20, {std::vector<uint32_t>(samples)}});
    for (uint32_t& measure : batching->measures[0]) measure = random.below(round % 3 == 1 ? 4 : 21);
    const Order order({{samples, samples, Lanes{3, 24, 8}}}, round);
    const std::vector<Indices> whole = joined(order, batching, {12, 0, 1, false}, {5, 0});
    Indices all;
    for (const Indices& batch : whole) all.insert(all.end(), batch.begin(), batch.end());
    ASSERT_EQ(all.size(), samples);
    ASSERT_TRUE(has_each_once(all));

    const Schedule alone(order, batching, {12, 0, 1, false});
    Schedule::Walk walk(alone, {5, 0});
    Cursor from{5, 0};
    const auto done = static_cast<ptrdiff_t>(random.below(whole.size() + 1));
    for (ptrdiff_t batch = 0; batch < done; ++batch) from = walk.next().value_or(Share{}).after;
    for (const uint64_t world_size : {2, 3, 12}) {
      EXPECT_EQ(joined(order, batching, {12 / world_size, 0, world_size, false}, from),
                std::vector(whole.begin() + done, whole.end()));
    }
  }
}

TEST(ByShard, EachSampleComesOnceAndALaneGoesForwards) {
  Random random(5);
  for (int round = 0; round < 200; ++round) {
    const auto sharding = std::make_shared<dataset::Sharding>();
    sharding->starts = {0, 1 + random.below(50)};
    for (auto left = random.below(30); left > 0; --left)
      sharding->starts.push_back(sharding->starts.back() + random.below(50));
    sharding->sample_bytes = uint64_t{1} << (18 + random.below(10));
    const uint64_t samples = sharding->starts.back();
    const Lanes lanes = choose_shard_lanes(*sharding, 1 + random.below(20), 1 + random.below(4));
    const Order order({{samples, samples, lanes, sharding}}, round);
    Indices indices;
    std::map<std::pair<uint64_t, uint64_t>, uint64_t> furthest;
    for (uint64_t position = 0; position < samples; ++position) {
      const uint64_t index = indices.emplace_back(order.at(round % 3, position).index);
      const auto shard =
          std::ranges::upper_bound(sharding->starts, index) - sharding->starts.begin();
      uint64_t& known = furthest[{lane_place(position, lanes).lane, shard}];
      ASSERT_LT(known, index + lanes.run);
      known = std::max(known, index);
    }
    ASSERT_TRUE(has_each_once(indices)) << "round " << round;
    // Only the shards at the lanes' ends are shared.
    ASSERT_LT(furthest.size(), sharding->shards() + lanes.count);
  }
}

TEST(ByShard, AStreamDealsEveryShardOnceARound) {
  const dataset::ShardOfTurn shard_of = streamed_shards(10, {4, 8, 4}, 9);
  for (uint64_t round = 0; round < 5; ++round) {
    Indices shards;
    for (uint64_t dealt = 10 * round; shards.size() < 10; ++dealt)
      shards.push_back(shard_of(dealt % 4, dealt / 4));
    EXPECT_TRUE(has_each_once(shards));
  }
}

}  // namespace
}  // namespace feedline::order
