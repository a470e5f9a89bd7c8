#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "pack/spool.h"

namespace feedline::pack {

// The second pass: copies the spool's samples into their shards. Thread-safe.
class Assembly {
 public:
  // `shards` and `seed` are as for deal().
  Assembly(std::shared_ptr<Spool> spool, uint64_t shards, std::optional<uint64_t> seed);

  [[nodiscard]] uint64_t samples_of(uint64_t shard) const { return dealt_.at(shard).size(); }
  // Writes a shard through to the disk. False if it was stopped first. Throws BadData if the spool
  // is damaged.
  [[nodiscard]] bool write(uint64_t shard, const std::filesystem::path& path) const;
  // Once a shard is safe, its samples are no longer needed.
  void release(uint64_t shard) const;
  void stop() { stopped_ = true; }

 private:
  std::shared_ptr<Spool> spool_;
  std::vector<std::vector<uint64_t>> dealt_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace feedline::pack
