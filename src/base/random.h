#pragma once

#include <cstdint>

namespace feedline {

// SplitMix64's finaliser: a bijection in which every input bit moves every output bit. Stored
// loader states rely on the numbers of this file, so they must never change.
constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

inline constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// The key of an independent stream, for a part of what `key` stands for.
constexpr uint64_t derive(uint64_t key, uint64_t part) {
  return scramble(scramble(key + kGoldenRatio) ^ part);
}

// a * b / c, rounded down, without overflow in between.
constexpr uint64_t scaled(uint64_t a, uint64_t b, uint64_t c) {
  return static_cast<uint64_t>(__uint128_t{a} * b / c);
}

// Counter-based: the n-th number depends on the key and n alone.
class Random {
 public:
  explicit constexpr Random(uint64_t key) : key_(key) {}

  constexpr uint64_t next() { return scramble(key_ + (++count_ * kGoldenRatio)); }
  // Requires bound > 0.
  constexpr uint64_t below(uint64_t bound) {
    return static_cast<uint64_t>(__uint128_t{next()} * bound >> 64);
  }
  // In [0, 1).
  constexpr double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  constexpr double uniform(double low, double high) { return low + ((high - low) * uniform()); }

 private:
  uint64_t key_;
  uint64_t count_ = 0;
};

}  // namespace feedline
