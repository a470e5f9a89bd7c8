#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/index_cache.h"
#include "dataset/shard_index.h"

namespace feedline::dataset {

// The samples of some tar files, plain or gzipped.
class WebDataset final : public Source {
 public:
  WebDataset(std::vector<std::string> paths, const CachedIndex& cached);

  [[nodiscard]] uint64_t size() const override { return samples_.size(); }
  [[nodiscard]] Locality locality() const override;
  [[nodiscard]] std::string describe(uint64_t sample) const override;
  [[nodiscard]] std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                               uint64_t places) const override;

  [[nodiscard]] const Index& index() const { return *index_; }
  [[nodiscard]] const ShardsRoot& root() const { return root_; }
  // Its tag is a valid number for `path` and `shard`.
  [[nodiscard]] Entry entry(uint64_t sample) const;
  [[nodiscard]] const std::string& path(uint32_t number) const { return paths_[number]; }
  [[nodiscard]] const Shard& shard(uint32_t number) const { return shards_[number]; }
  [[nodiscard]] uint64_t mean_sample_bytes() const { return root_.bytes / size(); }
  [[nodiscard]] std::vector<std::string> columns() const;

 private:
  std::vector<std::string> paths_;
  std::shared_ptr<const Index> index_;
  ShardsRoot root_;
  Entries samples_;
  std::span<const Shard> shards_;
};

// `paths` are absolute, and there is at least one.
IndexedSource open_webdataset(const std::vector<std::string>& paths, const std::string& cache,
                              Crew& crew);

}  // namespace feedline::dataset
