#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace feedline::dataset {

// The numbers of samples that a stream has found in its shards. They are also noted in a file that
// the node's processes share, so that a resume can pass those shards without reading them. A file
// that is lost or damaged only costs that time. Thread-safe.
class ShardCounts {
 public:
  explicit ShardCounts(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] std::optional<uint64_t> of(uint32_t shard);
  void note(uint32_t shard, uint64_t samples);

 private:
  std::string path_;
  std::mutex mutex_;
  std::map<uint32_t, uint64_t> known_;
};

}  // namespace feedline::dataset
