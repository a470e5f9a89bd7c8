#pragma once

#include <unistd.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dataset/parquet_group.h"

namespace feedline::dataset {

// Decoded row groups, between the threads that read rows and those that decode. The first kind only
// leave a request and wait, so they never run a decoder's code. Thread-safe.
class ParquetCache {
 public:
  // It holds a group of the largest size yet seen for each place, and two more, or `least_bytes`.
  struct Room {
    uint64_t places = 1;
    uint64_t least_bytes = 0;
    // Whether a group stays after its last row, for the next epoch.
    bool keep = false;
  };

  // A forked child never destroys it: threads that are not there may hold its lock, or wait in it.
  static std::shared_ptr<ParquetCache> make(Room room);

  // Waits for the group, which has `rows` rows, in order to read `row`. Throws its failure.
  std::shared_ptr<const ParquetGroup> get(uint64_t group, uint64_t row, uint64_t rows);
  void read_ahead(uint64_t group);

  // Waits for a group to decode, which must then be delivered or failed. Empty once closed.
  std::optional<uint64_t> next_request();
  void deliver(uint64_t group, ParquetGroup decoded);
  // Damage is BadData, and is remembered. Anything else is a StorageError, and is tried again.
  void fail(uint64_t group, std::string message, bool damage);

  // Wakes all who wait, now and from now on.
  void close();
  [[nodiscard]] bool closed();

 private:
  struct Entry {
    std::shared_ptr<const ParquetGroup> decoded;
    std::string failure;
    bool damage = false;
    bool settled = false;
    uint64_t bytes = 0;
    uint64_t waiters = 0;
    uint64_t reads = 0;
    uint64_t used_at = 0;
    bool last_row_read = false;
    // The next group has been read since this one was, so its place has probably moved on.
    bool passed = false;
  };
  struct Spent {
    uint64_t group;
    uint64_t at;
    std::weak_ptr<Entry> entry;
  };
  // Freeing a group takes a while, so it is left until the lock is released.
  using Dropped = std::vector<std::shared_ptr<Entry>>;

  explicit ParquetCache(Room room) : room_(room) {}

  std::shared_ptr<Entry> request(uint64_t group);
  void settle(uint64_t group, uint64_t bytes, Dropped& dropped);
  void drop_spent(Dropped& dropped);
  void drop(uint64_t group, const std::shared_ptr<Entry>& entry, Dropped& dropped);

  const Room room_;
  const pid_t process_ = ::getpid();
  std::mutex mutex_;
  std::condition_variable requested_;
  std::condition_variable settled_;
  std::unordered_map<uint64_t, std::shared_ptr<Entry>> entries_;
  std::deque<uint64_t> requests_;
  std::deque<Spent> spent_;
  // Counts reads.
  uint64_t now_ = 0;
  uint64_t held_bytes_ = 0;
  uint64_t largest_bytes_ = 0;
  bool closed_ = false;
};

}  // namespace feedline::dataset
