#include "dataset/webdataset.h"

#include <algorithm>
#include <utility>

#include "dataset/range_reader.h"
#include "dataset/shard_reader.h"
#include "io/inflater.h"

namespace feedline::dataset {
namespace {

// The samples are sorted by shard.
std::vector<uint64_t> samples_by_shard(const Entries& samples, size_t shards) {
  std::vector<uint64_t> counts;
  counts.reserve(shards);
  uint64_t start = 0;
  for (uint32_t shard = 0; shard < shards; ++shard) {
    uint64_t low = start;
    for (uint64_t high = samples.size(); low < high;) {
      const uint64_t middle = low + ((high - low) / 2);
      samples[middle].tag <= shard ? low = middle + 1 : high = middle;
    }
    counts.push_back(low - std::exchange(start, low));
  }
  return counts;
}

}  // namespace

WebDataset::WebDataset(ShardList list, std::shared_ptr<const Index> index, const ShardsRoot& root)
    : ShardSet(std::move(list),
               samples_by_shard(Entries(*index, root.samples), root.shards.size / sizeof(Shard)),
               Entries(*index, root.extensions).texts()),
      index_(std::move(index)),
      root_(root),
      samples_(*index_, root_.samples),
      shards_(index_->array<Shard>(root_.shards)) {}

Locality WebDataset::locality() const {
  // An epoch of so little takes seconds even if every sample is sought.
  constexpr uint64_t kCheaplySoughtBytes = uint64_t{16} << 20;

  Locality result = ShardSet::locality();
  if (root_.gzip_bytes > 0) result.place_bytes = io::Inflater::kMemoryBytes;
  if (root_.gzip_bytes > kCheaplySoughtBytes) {
    // A seek wastes half a span on average: a third of the work at the least run, a ninth at the
    // best.
    const uint64_t span_samples = root_.checkpoint_span_bytes / mean_sample_bytes();
    result.least_run = std::max<uint64_t>(span_samples, 1);
    result.run = std::max(result.run, 4 * span_samples);
  }
  return result;
}

Entry WebDataset::entry(uint64_t sample) const {
  const Entry found = samples_[sample];
  if (found.tag >= shard_count()) fail_as_damaged_index();
  return found;
}

std::string WebDataset::describe(uint64_t sample) const {
  try {
    const Entry found = entry(sample);
    return name(found.tag) + ", sample " + std::string(found.text);
  } catch (const BadData&) {
    return "sample " + std::to_string(sample);
  }
}

std::unique_ptr<Reader> WebDataset::read_with(std::vector<Selector> selectors,
                                              uint64_t places) const {
  const auto self = std::static_pointer_cast<const WebDataset>(shared_from_this());
  if (!is_remote() || root_.gzip_bytes > 0 || std::ranges::all_of(selectors, &Selector::is_key)) {
    return make_shard_reader(self, std::move(selectors), places);
  }
  return make_range_reader(self, std::move(selectors),
                           [this](const store::Access&, uint64_t sample) {
                             const Entry found = entry(sample);
                             return Placement{found.tag, found.offset, found.size * kTarBlockBytes,
                                              key_check(found.text), links(found.tag)};
                           });
}

IndexedSource open_webdataset(ShardList list, const std::string& cache, Crew& crew) {
  std::vector<std::string> key;
  Reuse reuse = Reuse::kWhileFresh;
  for (const store::Stamped& each : list.objects) {
    const bool is_remote = store::is_remote(each.location);
    key.push_back(is_remote ? store::identity_of(each) : each.location);
    if (is_remote && each.stamp.tag == 0) reuse = Reuse::kOnlyIfJustBuilt;
  }
  const auto index_anew = [&](IndexBuild& build) {
    return build.out().append_value(
        index_shards(list.objects, *indexing_access(list.store, crew), build));
  };
  const auto [index, extent] = cached_index(cache, "webdataset", key, crew, index_anew, reuse);
  const auto& root = index->value<ShardsRoot>(extent);
  const auto shards = index->array<Shard>(root.shards);
  if (shards.size() != list.objects.size()) fail_as_damaged_index();
  for (size_t number = 0; number < shards.size(); ++number) {
    list.objects[number].stamp.size = shards[number].version.size;
  }
  const auto source = std::make_shared<WebDataset>(std::move(list), index, root);
  return {source, root.digest, source->columns(), {}, {}};
}

}  // namespace feedline::dataset
