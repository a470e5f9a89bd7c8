#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/columns.h"
#include "dataset/source.h"
#include "store/access.h"

namespace feedline::dataset {

// What is known of some shards before any is read.
struct ShardList {
  // There is at least one. A remote one's size is known.
  std::vector<store::Stamped> objects;
  std::shared_ptr<store::Store> store;
  // Whether a shuffle deals whole shards.
  bool by_shard = false;
};

// What the sources of tar shards share, however they find their samples.
class ShardSet : public Source {
 public:
  [[nodiscard]] uint64_t size() const final { return sharding_->starts.back(); }
  [[nodiscard]] Locality locality() const override;
  [[nodiscard]] std::shared_ptr<const Sharding> sharding() const final {
    return by_shard_ ? sharding_ : nullptr;
  }
  [[nodiscard]] std::string describe(uint64_t sample) const override;
  [[nodiscard]] std::unique_ptr<Reader> select(const std::vector<Column>& columns,
                                               uint64_t places) const final;

  [[nodiscard]] size_t shard_count() const { return objects_.size(); }
  [[nodiscard]] const store::Stamped& object(uint32_t shard) const { return objects_[shard]; }
  // As messages show it.
  [[nodiscard]] const std::string& name(uint32_t shard) const { return names_[shard]; }
  [[nodiscard]] uint32_t shard_of(uint64_t sample) const;
  [[nodiscard]] uint64_t first_sample(uint32_t shard) const { return sharding_->starts[shard]; }
  [[nodiscard]] const store::Home& home() const { return home_; }
  [[nodiscard]] bool is_remote() const { return is_remote_; }
  // Covers where the shards lie, and their states.
  [[nodiscard]] uint64_t stamp() const { return stamp_; }
  // In the tar, so after inflating.
  [[nodiscard]] virtual uint64_t mean_sample_bytes() const { return sharding_->sample_bytes; }
  [[nodiscard]] Distance distance() const;
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

 protected:
  // Every shard's size must be known. `counts` are their samples, and only estimates if `streamed`.
  ShardSet(ShardList list, const std::vector<uint64_t>& counts, std::vector<std::string> extensions,
           bool streamed = false);

  [[nodiscard]] virtual std::unique_ptr<Reader> read_with(std::vector<Selector> selectors,
                                                          uint64_t places) const = 0;
  // Whether the columns come from a few samples, so that others may have more.
  [[nodiscard]] virtual bool guesses_columns() const { return false; }

 private:
  std::vector<store::Stamped> objects_;
  std::vector<std::string> names_;
  std::vector<std::string> columns_;
  std::shared_ptr<const Sharding> sharding_;
  store::Home home_;
  uint64_t stamp_ = 0;
  bool by_shard_;
  bool is_remote_ = false;
};

}  // namespace feedline::dataset
