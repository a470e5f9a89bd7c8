#include "dataset/walked_shards.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/text.h"
#include "dataset/manifest_index.h"
#include "dataset/shard_walk.h"
#include "dataset/walking_reader.h"

namespace feedline::dataset {
namespace {

// A streamed source's size, and so the states that users store, follow from these.
constexpr size_t kProbedShards = 8;
constexpr uint64_t kProbedBytes = uint64_t{4} << 20;
constexpr uint64_t kLeastProbedSamples = 4;

struct ShardProbe {
  uint64_t samples = 0;
  uint64_t stored_bytes = 0;
  uint64_t digest = 0;
  std::vector<std::string> extensions;
};

ShardProbe probe_shard(const store::Access& access, const store::Stamped& shard) {
  ShardProbe probe;
  ShardWalk walk(access.open(shard, {.blocks_ahead = 1}), access.check());
  while (!walk.at_end() &&
         (walk.stored_offset() < kProbedBytes || probe.samples < kLeastProbedSamples)) {
    for (const SampleMember& member : walk.next([](auto&) { return false; }).headers.members) {
      note_column(member.extension, probe.extensions);
      probe.digest = digest(bytes_of(member.name), probe.digest + member.size);
    }
    ++probe.samples;
  }
  probe.stored_bytes = walk.stored_offset();
  return probe;
}

ShardProbe probe_shards(const ShardList& list, Crew& crew) {
  const auto access = indexing_access(list.store, crew);
  std::vector<ShardProbe> probes(std::min(kProbedShards, list.objects.size()));
  const auto probe = [&](size_t number) {
    probes[number] =
        probe_shard(*access, list.objects[number * list.objects.size() / probes.size()]);
  };
  crew.run(probes.size(), probe, probes.size());
  ShardProbe all;
  for (const ShardProbe& each : probes) {
    all.samples += each.samples;
    all.stored_bytes += each.stored_bytes;
    all.digest = digest(bytes_of_value(each.digest), all.digest);
    for (const std::string& extension : each.extensions) note_column(extension, all.extensions);
  }
  if (all.samples == 0) {
    throw BadData(store::shown(list.objects[0].location) +
                  " and the other shards that were tried hold no sample. A sample is a run of "
                  "files such as 0001.jpg and 0001.txt");
  }
  return all;
}

// Rounded as running totals, so that the errors do not add up.
std::vector<uint64_t> estimated_counts(const ShardList& list, const ShardProbe& probe) {
  std::vector<uint64_t> counts;
  __uint128_t bytes = 0;
  uint64_t before = 0;
  for (const store::Stamped& each : list.objects) {
    bytes += each.stamp.size;
    const auto total =
        static_cast<uint64_t>(bytes * probe.samples / std::max<uint64_t>(probe.stored_bytes, 1));
    counts.push_back(total - std::exchange(before, total));
  }
  return counts;
}

class WalkedShards final : public ShardSet {
 public:
  WalkedShards(ShardList list, const std::vector<uint64_t>& counts,
               std::vector<std::string> extensions, bool streamed, const std::string& cache)
      : ShardSet(std::move(list), counts, std::move(extensions), streamed),
        notes_(streamed ? cache + "/counts-1-" + hexadecimal(stamp()) : "") {}

  [[nodiscard]] std::string describe(uint64_t sample) const override {
    if (!sharding()->streamed) return ShardSet::describe(sample);
    return "sample " + std::to_string(sample & ~kSpareSample) + " of the stream from " + name(0) +
           (shard_count() > 1 ? " and the other shards" : "");
  }

 private:
  [[nodiscard]] bool guesses_columns() const override { return true; }
  [[nodiscard]] std::unique_ptr<Reader> read_with(std::vector<Selector> selectors,
                                                  uint64_t places) const override {
    return make_walking_reader(std::static_pointer_cast<const ShardSet>(shared_from_this()),
                               std::move(selectors), places, notes_);
  }

  std::string notes_;
};

}  // namespace

IndexedSource open_walked(ShardList list, std::vector<uint64_t> counts, const std::string& cache,
                          Crew& crew) {
  ShardProbe probe = probe_shards(list, crew);
  const bool streamed = counts.empty();
  if (streamed) counts = estimated_counts(list, probe);
  uint64_t all = digest(bytes_of_values<uint64_t>(counts), probe.digest);
  for (const store::Stamped& each : list.objects)
    all = digest(bytes_of_value(each.stamp.size), all);
  list.by_shard = true;
  const auto source = std::make_shared<WalkedShards>(std::move(list), counts,
                                                     std::move(probe.extensions), streamed, cache);
  return {source, all, source->columns(), {}, {}};
}

}  // namespace feedline::dataset
