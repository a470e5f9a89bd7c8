#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/log_reader.h"

namespace feedline::analysis {

// Which steps count.
struct Selection {
  size_t warmup = 0;
  std::optional<size_t> steps;
};

// The measured steps of one training process.
struct Steps {
  // The loader that feeds the steps. Others, such as an evaluation loader, are left out.
  record::Name loader = 0;
  uint32_t thread = 0;
  // True for optimizer steps. Otherwise a step is a batch.
  bool optimizer = false;
  // All steps, with the warm-up.
  size_t seen = 0;
  // The start of the first measured step, then the end of each. Empty if there is none.
  std::vector<int64_t> edges_ns;

  [[nodiscard]] bool covers(int64_t time_ns) const {
    return !edges_ns.empty() && time_ns > edges_ns.front() && time_ns <= edges_ns.back();
  }
};

Steps find_steps(const record::LogReader& log, const Selection& selection);

}  // namespace feedline::analysis
