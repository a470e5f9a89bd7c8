#include "store/meter.h"

#include <algorithm>
#include <bit>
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

// Unknown, up to 256 KiB, and then four times as much for each.
size_t Hedging::size_class(uint64_t bytes) {
  return bytes == 0 ? 0 : std::min<size_t>(1 + ((std::bit_width(bytes >> 18) + 1) / 2), 5);
}

void Hedging::note(uint64_t bytes, Seconds time) {
  constexpr uint64_t kRemembered = 2048;
  constexpr int64_t kMostCredit = 640;
  Latencies& alike = by_size_[size_class(bytes)];
  alike.add(time);
  if (alike.count() > kRemembered) alike.fade();
  if (credit_ < kMostCredit) ++credit_;
}

Seconds Hedging::patience(uint64_t bytes) const {
  constexpr uint64_t kLeastKnown = 16;
  constexpr Seconds kWhileUnknown{2};
  constexpr Seconds kLeast{0.1};
  const Latencies& alike = by_size_[size_class(bytes)];
  if (alike.count() < kLeastKnown) return kWhileUnknown;
  return std::max(kLeast, 3 * alike.quantile(0.75).value_or(kWhileUnknown));
}

bool Hedging::allow() {
  if (credit_.fetch_sub(10) >= 10) return true;
  credit_ += 10;
  return false;
}

}  // namespace feedline::store
