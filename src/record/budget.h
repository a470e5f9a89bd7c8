#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "base/descriptor.h"
#include "record/event.h"

namespace feedline::record {

// What a long run gives up as its disk space runs out, in this order.
enum class Tier : uint8_t { kSamples, kBatches, kProcesses };

Tier tier_of(Kind kind);

// The disk space that all the logs of a folder share, in one mapped file. A tier ends for every
// process at one moment, so whatever came before it is complete. Thread-safe, and free of locks.
class Budget {
 public:
  static void create(const std::filesystem::path& folder, uint64_t limit_bytes);
  // Null if the folder has none. Throws Error if it is damaged.
  static std::unique_ptr<Budget> open(const std::filesystem::path& folder, bool writable);

  // For a log that will then be `log_fullness` of its own limit. False if there is no room.
  bool claim(uint64_t bytes, double log_fullness);
  // For a disk that is full.
  void end_all();

  [[nodiscard]] std::optional<int64_t> ended_ns(Tier tier) const;
  [[nodiscard]] int64_t created_ns() const { return state_->created_ns; }

 private:
  // Format 1.
  struct State {
    uint64_t format = 1;
    int64_t created_ns = 0;
    uint64_t limit_bytes = 0;
    uint64_t used_bytes = 0;
    std::array<int64_t, 3> ended_ns{};  // By Tier. Zero while it goes on.
  };

  void end_tiers(double fullness);

  std::unique_ptr<Mapping> mapping_;
  State* state_ = nullptr;
};

}  // namespace feedline::record
