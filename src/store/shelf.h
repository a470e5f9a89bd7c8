#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "base/descriptor.h"

namespace feedline::store {

// Names a piece of an object in one state. `check` is a second digest of the same facts.
struct PieceKey {
  uint64_t name = 0;
  uint64_t check = 0;
};

// One data set's part of the local cache: a file with a hash table, and then the pieces.
//
// A piece is never dropped for another, since under a shuffle whatever was read last is no more
// likely to come next. So a cache that holds a third of the data serves a third of each epoch. Room
// is made only by removing whole shelves that no process has open.
//
// A piece counts only if its checksum holds, so a writer may die at any moment. Thread-safe, and
// shared between processes. Nothing here throws for a fault of the disk.
class Shelf {
 public:
  // Null if the folder cannot be used, and then `fault` says why.
  static std::shared_ptr<Shelf> open(const std::string& folder, uint64_t limit_bytes,
                                     uint64_t data_set, std::string& fault);
  Shelf(std::string folder, uint64_t limit_bytes, std::unique_ptr<Descriptor> file,
        uint64_t buckets);

  [[nodiscard]] std::optional<Buffer> get(const PieceKey& key) const;
  // False if it was not kept.
  bool put(const PieceKey& key, Bytes bytes);
  // The system's error that has ended all writing, or 0.
  [[nodiscard]] int fault() const { return fault_; }

 private:
  [[nodiscard]] uint64_t bucket_offset(const PieceKey& key) const;
  // Where the piece goes.
  std::optional<uint64_t> claim(const PieceKey& key, uint64_t size);

  std::string folder_;
  uint64_t limit_bytes_;
  // It holds a shared lock, which tells others that the shelf is in use.
  std::unique_ptr<Descriptor> file_;
  uint64_t buckets_;
  std::atomic<int> fault_ = 0;
  // In a full cache, it does not look for room again before this second of the steady clock.
  std::atomic<int64_t> full_until_s_ = 0;
};

}  // namespace feedline::store
