#include "store/meter.h"

#include <algorithm>
#include <cmath>

namespace feedline::store {

void Latencies::add(Seconds time) {
  const double octaves = std::log2(std::max(time.count() * 1e6, 1.0));
  ++buckets_[std::min(static_cast<size_t>(octaves * kBucketsAnOctave), buckets_.size() - 1)];
  ++count_;
}

std::optional<Seconds> Latencies::quantile(double fraction) const {
  const double rank = std::ceil(fraction * static_cast<double>(count_));
  std::optional<size_t> last;
  uint64_t below = 0;
  for (size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    const uint64_t here = buckets_[bucket];
    if (here == 0) continue;
    last = bucket;
    below += here;
    if (static_cast<double>(below) >= rank) break;
  }
  if (!last) return std::nullopt;
  return Seconds(1e-6 * std::exp2((static_cast<double>(*last) + 0.5) / kBucketsAnOctave));
}

void Latencies::fade() {
  uint64_t left = 0;
  for (auto& bucket : buckets_) left += bucket = bucket / 2;
  count_ = left;
}

void Latencies::clear() {
  for (auto& bucket : buckets_) bucket = 0;
  count_ = 0;
}

void Meter::clear() {
  for (auto* counter : {&requests, &retries, &hedges, &connections, &network_bytes,
                        &cache_hit_bytes, &cache_written_bytes}) {
    *counter = 0;
  }
  latencies.clear();
}

}  // namespace feedline::store
