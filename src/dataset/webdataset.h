#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dataset/index_cache.h"
#include "dataset/shard_index.h"
#include "dataset/shard_set.h"

namespace feedline::dataset {

// The samples of some tar files, plain or gzipped, whose every header has been read into an index.
class WebDataset final : public ShardSet {
 public:
  WebDataset(ShardList list, std::shared_ptr<const Index> index, const ShardsRoot& root);

  [[nodiscard]] Locality locality() const override;
  [[nodiscard]] std::string describe(uint64_t sample) const override;
  [[nodiscard]] uint64_t mean_sample_bytes() const override { return root_.bytes / size(); }

  [[nodiscard]] const Index& index() const { return *index_; }
  [[nodiscard]] const ShardsRoot& root() const { return root_; }
  // Its tag is a valid number for a shard.
  [[nodiscard]] Entry entry(uint64_t sample) const;
  [[nodiscard]] const Shard& shard(uint32_t number) const { return shards_[number]; }
  [[nodiscard]] std::span<const ShardLink> links(uint32_t number) const {
    return index_->array<ShardLink>(shards_[number].links);
  }

 private:
  [[nodiscard]] std::unique_ptr<Reader> read_with(std::vector<Selector> selectors,
                                                  uint64_t places) const override;

  std::shared_ptr<const Index> index_;
  ShardsRoot root_;
  Entries samples_;
  std::span<const Shard> shards_;
};

// Paths are absolute.
IndexedSource open_webdataset(ShardList list, const std::string& cache, Crew& crew);

}  // namespace feedline::dataset
