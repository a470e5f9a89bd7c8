#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.h"

namespace feedline::record {

// Named counters in one mapped file of fixed size, shared by every process of a job without a
// lock. Unlike the event log it never grows, so it suits a run of weeks.
class Tally {
 public:
  static constexpr size_t kMostCounters = 256;
  static constexpr size_t kLabelBytes = 496;

  // Creates the file if need be. One that cannot be written, as in an archived run, is only read.
  explicit Tally(const std::filesystem::path& path);

  // False if the file is only read, or has no room for a new label. A long label is cut.
  bool add(std::string_view label);
  [[nodiscard]] uint64_t count(std::string_view label) const;
  [[nodiscard]] std::vector<std::pair<std::string, uint64_t>> counts() const;

 private:
  struct Counter;

  bool writable_;
  std::unique_ptr<Mapping> mapping_;
  Counter* counters_ = nullptr;
};

}  // namespace feedline::record
