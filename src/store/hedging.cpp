#include "store/hedging.h"

#include <algorithm>
#include <bit>

namespace feedline::store {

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
