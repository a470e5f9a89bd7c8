#include "dataset/webdataset.h"

#include <algorithm>

#include "dataset/columns.h"
#include "dataset/shard_reader.h"
#include "dataset/text.h"
#include "io/inflater.h"

namespace feedline::dataset {

WebDataset::WebDataset(std::vector<std::string> paths, const CachedIndex& cached)
    : paths_(std::move(paths)),
      index_(cached.index),
      root_(index_->value<ShardsRoot>(cached.root)),
      samples_(*index_, root_.samples),
      shards_(index_->array<Shard>(root_.shards)) {}

Locality WebDataset::locality() const {
  constexpr uint64_t kRunSamples = 64;
  constexpr uint64_t kRunBytes = uint64_t{8} << 20;
  // An epoch of so little takes seconds even if every sample is sought.
  constexpr uint64_t kCheaplySoughtBytes = uint64_t{16} << 20;

  Locality result;
  result.run = std::clamp<uint64_t>(kRunBytes / mean_sample_bytes(), 1, kRunSamples);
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
  if (found.tag >= std::min(paths_.size(), shards_.size())) fail_as_damaged_index();
  return found;
}

std::string WebDataset::describe(uint64_t sample) const {
  try {
    const Entry found = entry(sample);
    return paths_[found.tag] + ", sample " + std::string(found.text);
  } catch (const BadData&) {
    return "sample " + std::to_string(sample);
  }
}

std::vector<std::string> WebDataset::columns() const {
  std::vector<std::string> names = Entries(*index_, root_.extensions).texts();
  names.emplace_back(kKeyColumn);
  return names;
}

std::unique_ptr<Reader> WebDataset::select(const std::vector<Column>& wanted,
                                           uint64_t places) const {
  const std::vector<std::string> names = columns();
  const std::string holder = paths_[0] + (paths_.size() > 1 ? ", like the other shards," : "");
  std::vector<Selector> selectors(wanted.begin(), wanted.end());
  for (const Selector& selector : selectors) {
    if (selector.is_key() && selector.media()) {
      throw BadData("The column '__key__' holds no media. Use one of " + listed(names));
    }
    if (names.size() <= kMostColumns && !selector.matches_any(names)) {
      throw BadData(no_such_member(holder, selector, names));
    }
  }
  return make_shard_reader(std::static_pointer_cast<const WebDataset>(shared_from_this()),
                           std::move(selectors), places);
}

IndexedSource open_webdataset(const std::vector<std::string>& paths, const std::string& cache,
                              Crew& crew) {
  const auto source = std::make_shared<WebDataset>(
      paths, cached_index(cache, "webdataset", paths, crew, [&](IndexBuild& build) {
        return build.out().append_value(index_shards(paths, build));
      }));
  return {source, source->root().digest, source->columns(), {}, {}};
}

}  // namespace feedline::dataset
