#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "store/meter.h"

namespace feedline::store {

// When a request has taken so long that a second one is likely to end sooner. Thread-safe.
class Hedging {
 public:
  // `bytes` is what was asked for, or 0 for an object of unknown size.
  void note(uint64_t bytes, Seconds time);
  [[nodiscard]] Seconds patience(uint64_t bytes) const;
  // Hedges add at most a tenth to the requests, so a store that is slow for all gets no storm.
  bool allow();

 private:
  static size_t size_class(uint64_t bytes);

  std::array<Latencies, 6> by_size_;
  // In tenths of a hedge.
  std::atomic<int64_t> credit_ = 40;
};

}  // namespace feedline::store
