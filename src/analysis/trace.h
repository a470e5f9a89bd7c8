#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "analysis/run.h"

namespace feedline::analysis {

// Perfetto runs in a browser, and cannot open a trace of any size. So a long run's trace has about
// this many spans of single samples, and as many of batches, and as many readings: the first ones.
inline constexpr size_t kMostOfEach = 600'000;

// Seconds into the trace at which the spans of samples, and of batches, are cut off.
struct TraceCuts {
  std::optional<double> samples_s;
  std::optional<double> batches_s;
};

// Writes a group of tracks for each rank, arrows from each batch's making to its delivery, and
// counters. Time starts when the first node's command did. `hosts` names the nodes.
TraceCuts write_trace(const Run& run, std::span<const std::string> hosts,
                      const std::filesystem::path& path, size_t most_of_each = kMostOfEach);

}  // namespace feedline::analysis
