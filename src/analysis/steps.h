#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/log_reader.h"

namespace feedline::analysis {

// Which steps count.
struct Selection {
  size_t warmup = 0;
  std::optional<size_t> steps{};
  // What the user knows better: the main loader, and that a step is so many of its batches.
  std::optional<std::string> loader{};
  std::optional<size_t> batches_per_step{};
};

// A stretch of time, cut into the periods of a timeline.
struct Window {
  // The start of the first period, then the end of each.
  std::vector<int64_t> edges_ns{0, std::numeric_limits<int64_t>::max()};

  [[nodiscard]] int64_t from_ns() const { return edges_ns.front(); }
  [[nodiscard]] int64_t to_ns() const { return edges_ns.back(); }
  [[nodiscard]] size_t periods() const { return edges_ns.size() - 1; }
  [[nodiscard]] bool covers(int64_t time_ns) const {
    return time_ns > from_ns() && time_ns <= to_ns();
  }
  // Requires covers().
  [[nodiscard]] size_t period_of(int64_t time_ns) const;
  [[nodiscard]] int64_t overlap_ns(int64_t start_ns, int64_t end_ns) const;
  [[nodiscard]] Window cut_at(std::optional<int64_t> end_ns) const;
};

enum class Role : uint8_t { kTraining, kEvaluation, kOther };

// The measured steps of one training process.
struct Steps {
  // The loader that feeds the steps. Zero on a rank that has none.
  record::Name loader = 0;
  std::map<record::Name, Role> roles;
  uint32_t thread = 0;
  // True for optimizer steps. Otherwise batches are counted.
  bool optimizer = false;
  // All steps, with the warm-up.
  size_t seen = 0;
  // The start of the first measured step, then the end of each. Empty if there is none.
  std::vector<int64_t> edges_ns;

  // Each period has whole steps. Requires a measured step.
  [[nodiscard]] Window window() const;
  [[nodiscard]] bool evaluates(record::Name name) const;
};

Steps find_steps(const record::LogReader& log, const Selection& selection);

inline bool delivers(const record::Event& event) {
  return event.kind == record::Kind::kWait && event.value > 0;
}

}  // namespace feedline::analysis
