#pragma once

#include <cstdint>
#include <ctime>

namespace feedline {

inline constexpr int64_t kSecondNs = 1'000'000'000;

inline int64_t ns_of(const timespec& time) {
  // Unsigned, since a file may claim any year.
  return static_cast<int64_t>((static_cast<uint64_t>(time.tv_sec) * kSecondNs) + time.tv_nsec);
}

// For a clock that is always there.
inline int64_t clock_ns(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return ns_of(time);
}

inline uint64_t thread_cpu_ns() {
  return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace feedline
