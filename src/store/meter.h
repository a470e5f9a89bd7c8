#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

namespace feedline::store {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Durations, to within 5%. It takes no lock, so any thread may add and a fork does no harm.
class Latencies {
 public:
  void add(Seconds time);
  [[nodiscard]] uint64_t count() const { return count_; }
  // By nearest rank. None if there is no value.
  [[nodiscard]] std::optional<Seconds> quantile(double fraction) const;
  // Makes what has been added count half, so that it follows a store whose speed changes.
  void fade();
  void clear();

 private:
  // From a microsecond to over an hour.
  static constexpr size_t kBucketsAnOctave = 8;
  std::array<std::atomic<uint64_t>, 32 * kBucketsAnOctave> buckets_{};
  std::atomic<uint64_t> count_ = 0;
};

// What a store has done. Thread-safe.
struct Meter {
  // Every one that was sent, with retries and hedges.
  std::atomic<uint64_t> requests = 0;
  std::atomic<uint64_t> retries = 0;
  std::atomic<uint64_t> hedges = 0;
  std::atomic<uint64_t> connections = 0;
  std::atomic<uint64_t> network_bytes = 0;
  std::atomic<uint64_t> cache_hit_bytes = 0;
  std::atomic<uint64_t> cache_written_bytes = 0;
  // Of whole reads, as their caller waits for them: from the first request to the last byte.
  Latencies latencies;

  void clear();
};

}  // namespace feedline::store
